"""A shop that orders stock each week. `python shop.py FILE [STORES]` writes its buyers' records.

To give Reins the simulator too, start it in this folder with REINS_ENV_MODULES=shop.
"""

import csv
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np

WEEKS, DEMAND, LARGEST_ORDER = 52, 20, 40


class Shop(gym.Env):
    """A year of trade. An order can be sold from the second week after it is placed.

    Observation: the stock, what is on order, and the week. Action: how many to order.
    Reward: `holding` off for each unit left over, and `penalty` for each sale that is lost.
    Those are also counted in `info["lost_sales"]`.
    """

    observation_space = gym.spaces.Box(0, np.inf, (3,))
    action_space = gym.spaces.Discrete(LARGEST_ORDER + 1)

    def __init__(self, holding: float = 10, penalty: float = 190):
        self.holding, self.penalty = holding, penalty

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.books = 30, 20, 0
        return np.float32(self.books), {}

    def step(self, action):
        stock, arriving, week = self.books
        surplus = stock - int(self.np_random.poisson(DEMAND))
        left_over, lost = max(surplus, 0), max(-surplus, 0)
        self.books = left_over + arriving, int(np.sum(action)), week + 1
        profit = -(self.holding * left_over + self.penalty * lost)
        return np.float32(self.books), profit, False, week + 1 == WEEKS, {"lost_sales": lost}


gym.register("Shop-v0", Shop)


def write_records(file: Path, stores: int = 1_000, seed: int = 0) -> None:
    """Each store's buyer tops the stock up to a level of their own, and not very exactly."""
    shop, rng = Shop(), np.random.default_rng(seed)
    with file.open("w", newline="") as stream:
        table = csv.writer(stream)
        table.writerow(["Store", "Stock", "On order", "Week", "Order", "Profit", "Lost sales"])
        for store in range(stores):
            shop.reset(seed=int(rng.integers(2**31)))
            targets = rng.normal(rng.uniform(45, 100), rng.uniform(2, 8), WEEKS)
            for target in targets:
                books = shop.books
                order = round(np.clip(target - sum(books[:2]), 0, LARGEST_ORDER))
                _, profit, _, _, info = shop.step(order)
                table.writerow([store, *books, order, profit, info["lost_sales"]])


if __name__ == "__main__":
    write_records(Path(sys.argv[1]), *map(int, sys.argv[2:]))
