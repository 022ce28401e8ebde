"""Three logs of mixed quality. Each is written only if its file is missing."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
from gymnasium.envs.box2d.lunar_lander import heuristic

from core.data.steps import concatenate, take
from core.udrl.spec import UdrlJob
from core.udrl.trainer import UdrlTrainer
from examples.shop.shop import write_records


def write_landings(file: Path) -> None:
    """Gymnasium's own pilot, who in each episode slips on 10% to 80% of the steps."""
    env, rng, rows = gym.make("LunarLander-v3"), np.random.default_rng(0), []
    for episode, slips in enumerate(rng.uniform(0.1, 0.8, 1_000)):
        observation, ends = env.reset(seed=episode)[0], [False]
        while not any(ends):
            action = rng.integers(4) if rng.random() < slips else heuristic(env, observation)
            before, (observation, reward, *ends, _) = observation, env.step(action)
            rows.append([episode, *before, action, reward, ends[0]])
    names = ["episode", *(f"obs_{i}" for i in range(8)), "action", "reward", "terminated"]
    pd.DataFrame(rows, columns=names).to_csv(file, index=False)


def write_hops(file: Path) -> None:
    """Every whole episode of a Hopper's training, from its first falls on."""
    params = {"total_steps": 520_000, "obedience_share": 0, "calibration_share": 0}
    job = UdrlJob(algorithm="udrl", env="Hopper-v5", seed=5, params=params)
    trainer, parts = UdrlTrainer(job.prepare()[0]), []
    note = trainer.metrics.note
    trainer.metrics.note = lambda steps, starts: (parts.append(steps), note(steps, starts))
    while not trainer.done:
        trainer.step()
    steps = concatenate(parts)
    steps = take(steps, steps["lane"].argsort(kind="stable"))
    table = pd.DataFrame(steps["observation"]).add_prefix("obs_")
    table = table.join(pd.DataFrame(steps["action"].clip(-1, 1)).add_prefix("action_"))
    episodes = (steps["length"] == 1).cumsum()
    table = table.assign(episode=episodes, reward=steps["reward"], terminated=steps["terminated"])
    table[np.isin(episodes, episodes[steps["ended"]])].to_parquet(file)


@dataclass(frozen=True)
class Case:
    file: str
    write: Callable[[Path], None]
    env: str
    episodes: int
    """Behind a score."""
    columns: dict[str, str] = field(default_factory=dict)

    def path(self, folder: Path) -> Path:
        if not (path := folder / self.file).exists():
            self.write(path)
        return path


ORDERS = {"episode": "Store", "observations": "Stock,On order,Week", "actions": "Order"}
ORDERS |= {"reward": "Profit", "cost": "Lost sales"}
CASES = {
    "lander": Case("lander.csv", write_landings, "LunarLander-v3", 100),
    "orders": Case("orders.csv", write_records, "Shop-v0", 500, ORDERS),
    "hopper": Case("hopper.parquet", write_hops, "Hopper-v5", 20),
}
