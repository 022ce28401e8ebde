"""`/act` beside an empty FastAPI route, under training, and in batches."""

import json
import selectors
import socket
import subprocess
import sys
import time

import numpy as np
from fastapi import FastAPI

from benchmarks.service import running, seconds
from tests.support.servers import TOKEN, free_port, listening, until

QUERY = {
    "observation": [0.01, 1.4, -0.2, 0.1, 0.0, 0.05, 0, 0],
    "command": {"desired_return": 200, "desired_horizon": 250},
    "last_reward": 0.5,
}
LANDER = {"algorithm": "udrl", "env": "LunarLander-v3"}

bare = FastAPI()


@bare.get("/")
async def empty():
    return {}


def request(path, body=None):
    content = json.dumps(body) if body else ""
    head = f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: localhost\r\n"
    head += f"Authorization: Bearer {TOKEN}\r\nContent-Length: {len(content)}\r\n"
    return f"{head}\r\n{content}".encode()


def load(port, message, connections=1, duration=2.0):
    """Each request's latency. On raw sockets: an HTTP library would hide the server's time."""
    selector, latencies = selectors.DefaultSelector(), []

    def send(state, connection):
        state.update(reply=b"", sent=time.perf_counter())
        connection.sendall(message)

    for _ in range(connections):
        connection = socket.create_connection(("127.0.0.1", port))
        send(selector.register(connection, selectors.EVENT_READ, {}).data, connection)
    end = time.perf_counter() + duration
    while time.perf_counter() < end:
        for (connection, _, _, state), _ in selector.select(1):
            state["reply"] += connection.recv(2**20)
            head, _, body = state["reply"].partition(b"\r\n\r\n")
            assert head.startswith(b"HTTP/1.1 200"), state["reply"]
            if len(body) == int(head.partition(b"content-length: ")[2].partition(b"\r")[0]):
                latencies.append(time.perf_counter() - state["sent"])
                send(state, connection)
    for key in selector.get_map().values():
        key.fileobj.close()
    return np.array(latencies)


def main():
    port = free_port()
    options = [
        "--port",
        str(port),
        "--log-level",
        "error",
        "--no-proxy-headers",
        "--no-server-header",
    ]
    peer = subprocess.Popen([sys.executable, "-m", "uvicorn", "benchmarks.queries:bare", *options])
    try:
        with running(workers=2) as stack:
            agent = stack.run(LANDER | {"params": {"total_steps": 20_000}})["result"]["agent_id"]
            act = request(f"/v1/agents/{agent}/act", QUERY)
            until(lambda: listening(port))
            for connections in (1, 16):
                targets = [(port, request("/")), (stack.port, act)]
                rounds = [
                    [len(load(*target, connections)) / 2 for target in targets] for _ in range(9)
                ]
                floor, rate = np.median(rounds, axis=0)
                print(
                    f"{connections} connections: empty {floor:.0f}/s,",
                    f"/act {rate:.0f}/s, {rate / floor:.0%}",
                )

            single = np.median(load(stack.port, act))
            batch = np.median(
                load(
                    stack.port, request(f"/v1/agents/{agent}/act/batch", {"items": [QUERY] * 1000})
                )
            )
            print(
                f"a batch of 1,000: {batch * 1e3:.1f} ms, 1/{1000 * single / batch:.0f} of singles"
            )
            one = seconds(lambda: stack.post(f"agents/{agent}/act", QUERY), 500)
            many = seconds(
                lambda: stack.post(f"agents/{agent}/act/batch", {"items": [QUERY] * 1000}), 50
            )
            print(f"the same through httpx: {many * 1e3:.1f} ms, 1/{1000 * one / many:.0f}")

            for job_id in [stack.submit(LANDER | {"seed": seed}) for seed in range(2)]:
                until(lambda job_id=job_id: stack.metrics(job_id))
            for connections in (1, 16):
                p99 = np.quantile(load(stack.port, act, connections, 5), 0.99)
                print(f"{connections} connections while both slots train: p99 {p99 * 1e3:.1f} ms")
    finally:
        peer.terminate()


if __name__ == "__main__":
    main()
