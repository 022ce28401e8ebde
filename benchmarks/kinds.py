"""Images and slow simulators, through HTTP. Give `doorkey`, `racing` or `cores`."""

import sys
import time
from pathlib import Path

import gymnasium as gym
import psutil

from benchmarks.service import running, seconds
from tests.support.servers import family, until

SEEDS = (401, 402, 403)
TASKS = {"REINS_ENV_MODULES": "tests.support.tasks", "PYTHONPATH": str(Path.cwd())}


def doorkey() -> None:
    job = {"env": "MiniGrid-DoorKey-5x5-v0"}
    jobs = {
        "udrl": job | {"params": {"total_steps": 100_000}},
        "cisr": job | {"params": {"students": 1}},
    }
    with running(REINS_ENV_MODULES="minigrid") as stack:
        for algorithm, body in jobs.items():
            for seed in SEEDS:
                started = time.perf_counter()
                done = stack.run(body | {"algorithm": algorithm, "seed": seed})
                took = time.perf_counter() - started
                [agent] = stack.get("agents", job_id=done["id"])["items"]
                asked = {"episodes": 100, "seed": 1000 * seed}
                score = stack.post(f"agents/{agent['id']}/rollouts", asked)["mean_return"]
                print(f"{algorithm}, seed {seed}: {score:.3f} in {took:.0f} s", flush=True)


def racing() -> None:
    """A job whose process is killed half-way, and the memory of all of Reins's processes."""
    body = {"algorithm": "udrl", "env": "CarRacing-v3"}
    body["params"] = {"total_steps": 16_000, "steps_per_round": 2_048, "episode_limit": 200}
    with running(REINS_LEASE_SECONDS="5") as stack:
        job_id, peak, started = stack.submit(body), 0, time.perf_counter()

        def watch() -> dict:
            nonlocal peak
            alive = [each for each in family(stack.started[0]) if each.is_running()]
            peak = max(peak, sum(map(_resident, alive)))
            time.sleep(0.1)
            return stack.get(f"jobs/{job_id}")

        until(lambda: watch()["progress"] > 0.4, 600)
        stack.job_process(job_id).kill()
        until(lambda: watch()["status"] not in ("queued", "running"), 600)
        job = watch()
        resumed = f"job={job_id} resumes after" in stack.log.read_text()
        print(job["status"], f"attempt {job['attempt']}, resumed: {resumed}", end=", ")
        print(f"{time.perf_counter() - started:.0f} s, peak {peak / 2**20:.0f} MB")
        query = {"observation": gym.make("CarRacing-v3").reset(seed=0)[0].tolist()}
        path = f"agents/{job['result']['agent_id']}/act"
        print(
            stack.post(path, query), f"{1e3 * seconds(lambda: stack.post(path, query), 20):.0f} ms"
        )


def _resident(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.Error:
        return 0


def cores() -> None:
    """A simulator that computes for 2 ms a step."""
    student = {"students": 1, "units": 2, "steps_per_unit": 4_096, "test_episodes": 32}
    jobs = {"udrl": {"total_steps": 10_000}, "cisr": student}
    found: dict[str, list] = {algorithm: [] for algorithm in jobs}
    for count in (1, 2):
        with running(REINS_CORES_PER_JOB=str(count), **TASKS) as stack:
            for algorithm, params in jobs.items():
                started = time.perf_counter()
                job = stack.run({"algorithm": algorithm, "env": "Solver-v0", "params": params})
                took = time.perf_counter() - started
                [agent] = stack.get("agents", job_id=job["id"])["items"]
                stored = stack.client.get(f"/v1/agents/{agent['id']}/export?format=safetensors")
                found[algorithm].append((took, stored.content))
    for algorithm, ((one, first), (two, second)) in found.items():
        print(f"{algorithm}: {one:.1f} s, {two:.1f} s, {one / two:.2f}×; same: {first == second}")


if __name__ == "__main__":
    {"doorkey": doorkey, "racing": racing, "cores": cores}[sys.argv[1]]()
