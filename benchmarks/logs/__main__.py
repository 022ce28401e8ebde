"""Reins and d3rlpy on the same logs, with no simulator. Measures what results.jsonl lacks."""

import argparse
import json
import time
from collections.abc import Callable
from itertools import product
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Any

import gymnasium as gym
import numpy as np

from benchmarks.logs.making import CASES, Case
from core.agents.queries import act
from core.data.logs.columns import Layout
from core.data.logs.intake import take_in_file
from core.data.logs.log import Log
from core.envs.actions import Actions
from core.udrl.log_trainer import LogTrainer
from core.udrl.spec import UdrlJob

RESULTS, PEER = (Path(__file__).with_name(name) for name in ("results.jsonl", "peer.py"))
UPDATES, SLOW_UPDATES = 10_000, 3_000
"""d3rlpy's first example takes the former. Its continuous CQL takes 80 ms for each."""
PERCENTILES = ("p10", "p25", "median", "p75", "p90")


def read(case: Case, folder: Path) -> Log:
    parts: list[bytes] = []
    return Log("log", take_in_file(case.path(folder), Layout(**case.columns), parts.append), parts)


def played(case: Case, seed: int, count: int, choose: Callable) -> np.ndarray:
    """Each episode's return and lost sales. `choose` takes all that each live one knows."""
    envs = [gym.make(case.env) for _ in range(count)]
    live = {
        e: {"observation": e.reset(seed=10**6 * seed + i)[0].tolist()} for i, e in enumerate(envs)
    }
    totals = {env: np.zeros(2) for env in envs}
    while live:
        for env, (action, command) in zip(list(live), choose([*live.values()]), strict=True):
            observation, reward, terminated, truncated, info = env.step(action)
            cost = info.get("lost_sales", 0)
            live[env] = {"observation": observation.tolist(), "command": command}
            live[env] |= {"last_reward": float(reward), "last_cost": cost}
            totals[env] += reward, cost
            if terminated or truncated:
                del live[env]
    return np.array([*totals.values()])


def reins(case: Case, folder: Path, seed: int) -> dict[str, Any]:
    started, log = time.process_time(), read(case, folder)
    job = UdrlJob(algorithm="udrl", dataset=log.id, seed=seed).prepare(log=log.summary)[0]
    trainer = LogTrainer(job, log)
    while not trainer.done:
        trainer.step()
    agent, seconds = trainer.outcome().agents[0].agent, time.process_time() - started

    def ask(count: int, **command: float) -> Any:
        def choose(queries: list) -> list:
            replies = act(agent, [{"command": command} | query for query in queries], batched=True)
            return [(np.array(reply["action"])[()], reply["command"]) for reply in replies]

        return played(case, seed, count, choose)

    returns = [log.summary["returns"][name] for name in PERCENTILES]
    found = {"score": ask(case.episodes)[:, 0].mean(), "seconds": seconds}
    found["commands"] = [
        [r, ask(case.episodes // 2, desired_return=r)[:, 0].mean()] for r in returns
    ]
    budgets = {row["max_cost"] for row in agent.facts["logged_commands"]} - {None}
    kept = [(b, ask(case.episodes // 2, max_cost=b)) for b in sorted(budgets)]
    return found | {"budgets": [[b, p[:, 0].mean(), (p[:, 1] <= b).mean()] for b, p in kept]}


def peer(name: str, case: Case, folder: Path, seed: int, python: str) -> dict[str, Any] | None:
    log = read(case, folder)
    (steps, _), actions = log.load(), Actions(log.summary["action_space"])
    if actions.parts and name not in ("BC", "CQL"):
        return None
    source = folder / f"{case.file}.{name}.{seed}.npz"
    np.savez(
        source,
        observations=steps["observation"],
        actions=actions.numbers(steps["action"]).astype(int if actions.parts else np.float32),
        rewards=steps["reward"],
        terminals=steps["final"],
        timeouts=steps["ended"] & ~steps["final"],
    )
    updates = SLOW_UPDATES if name == "CQL" and not actions.parts else UPDATES
    command = [python, "-P", PEER, name, source, str(updates), str(seed)]

    def choose(queries: list) -> list:
        print([query["observation"] for query in queries], file=process.stdin, flush=True)
        chosen = np.array(json.loads(process.stdout.readline()))
        return [(action.round() if case.columns else action, None) for action in chosen]

    with Popen(command, stdin=PIPE, stdout=PIPE, text=True) as process:
        seconds = float(process.stdout.readline())
        score = played(case, seed, case.episodes, choose)[:, 0].mean()
    return {"score": score, "seconds": seconds}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.logs", description=__doc__)
    parser.add_argument("folder", type=Path, help="where the logs are kept")
    parser.add_argument("--python", help="that of an environment with d3rlpy")
    parser.add_argument("--learners", nargs="*", default=["reins", "BC", "TD3PlusBC", "IQL", "CQL"])
    parser.add_argument("--logs", nargs="*", default=[*CASES])
    parser.add_argument("--seeds", nargs="*", type=int, default=[801, 802, 803])
    options = parser.parse_args()
    RESULTS.touch()
    for seed, name, learner in product(options.seeds, options.logs, options.learners):
        run = {"learner": learner, "log": name, "seed": seed}
        if any(run.items() <= json.loads(x).items() for x in RESULTS.read_text().splitlines()):
            continue
        CASES[name].path(options.folder)  # made before any clock starts
        given = CASES[name], options.folder, seed
        if found := reins(*given) if learner == "reins" else peer(learner, *given, options.python):
            with RESULTS.open("a") as results:
                print(json.dumps(run | found), file=results)
    print(RESULTS.read_text())


if __name__ == "__main__":
    main()
