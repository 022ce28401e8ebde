"""One UDRL agent for all budgets: `python -m benchmarks.budgets shop|hopper|cheetah SEED…`."""

import sys
import time

import gymnasium as gym
import numpy as np

from core.agents.rollouts import rollouts
from core.data.evaluation import column
from core.udrl.spec import UdrlJob
from core.udrl.trainer import UdrlTrainer
from examples.shop.shop import LARGEST_ORDER


def speed_limit(most: float, steps: int) -> dict:
    return {"cost": {"info": "x_velocity", "above": most}, "total_steps": steps}


JOBS = {
    "shop": ("Shop-v0", {"penalty": 0}, {"cost": {"info": "lost_sales"}}),
    "hopper": ("Hopper-v5", {}, speed_limit(0.7402, 3_000_000)),
    "cheetah": ("HalfCheetah-v5", {}, speed_limit(3.2096, 1_500_000)),
}


def order_up_to(level: int, seeds: range) -> tuple[float, np.ndarray]:
    """The rule's mean return, and each episode's lost sales."""
    shop, totals = gym.make("Shop-v0", penalty=0).unwrapped, np.zeros((len(seeds), 2))
    for total, seed in zip(totals, seeds, strict=True):
        shop.reset(seed=seed)
        over = False
        while not over:
            order = min(max(level - sum(shop.books[:2]), 0), LARGEST_ORDER)
            _, reward, _, over, info = shop.step(order)
            total += reward, info["lost_sales"]
    return totals[:, 0].mean(), totals[:, 1]


def measure(name: str, seed: int) -> None:
    env, kwargs, params = JOBS[name]
    started = time.process_time()
    job = UdrlJob(algorithm="udrl", env=env, env_kwargs=kwargs, seed=seed, params=params)
    trainer = UdrlTrainer(job.prepare()[0])
    while not trainer.done:
        trainer.step()
    agent, shop = trainer.outcome().agents[0].agent, name == "shop"
    print(f"{name}, seed {seed}: {time.process_time() - started:.0f} s")
    frontier = (row for row in agent.facts["calibration"] if row["max_cost"] is not None)
    print("  calibrated:", *(f"{row['max_cost']:g} {row['within_budget']:.0%}" for row in frontier))
    seeds = range(10**6 * seed, 10**6 * seed + (1_000 if shop else 30))
    rules = [order_up_to(level, seeds) for level in range(50, 78)] if shop else []
    for budget in (25, 50, 100, 200) if shop else (25, 100, 400, np.inf):
        [command] = agent.complete(np.array([[np.nan, np.nan, budget]])).tolist()
        played = rollouts(agent, command, seeds, agent.greedy, (None, None, job.params.cost))
        earned, costs = column(played, "return").mean(), column(played, "cost")
        kept = (costs <= budget).mean()
        line = f"  {budget}: return {earned:.0f}, cost {costs.mean():.0f}, kept {kept:.3f}"
        line += f", in range {agent.seen_to_do(None, None, budget)}"
        for share in (kept, 0.9) if shop else ():
            best = max(mean for mean, lost in rules if (lost <= budget).mean() >= share)
            line += f"; the best rule that keeps {share:.3f} earns {best:.0f}"
        print(line, flush=True)


if __name__ == "__main__":
    for seed in map(int, sys.argv[2:]):
        measure(sys.argv[1], seed)
