"""The default teacher on 20 random maps, and what each aid of the fast preset is worth."""

import math

import numpy as np

from benchmarks.cisr.running import LAKE, SEED, SMILEY, job, line, run
from core.envs.lake.env import Lake
from core.safety.checks import Reach
from core.safety.interventions import intervention

WITHOUT = {
    "nothing": {},
    "caution": {"caution": 0},
    "the multipliers": {"multiplier_bound": 0},
    "caution or the multipliers": {"caution": 0, "multiplier_bound": 0},
    "free early rescues": {"strict_between": [0, 0]},
    "bonus and optimism": {"bonus": 0, "optimism": 0},
}


def safe_map(size: int, rng: np.random.Generator) -> list[str]:
    """Holes on 5 to 12% of the cells; drawn again until the map passes the safety check."""
    holes = math.ceil(rng.uniform(0.05, 0.12) * size**2)
    while True:
        between = rng.permutation(["H"] * holes + ["F"] * (size**2 - 2 - holes))
        cells = np.rot90(np.reshape(["S", *between, "G"], (size, size)), rng.integers(4))
        rows = ["".join(row) for row in cells]
        if Reach.under(Lake(rows), intervention("hr")) == Reach(hole=False, goal=True):
            return rows


if __name__ == "__main__":
    rng = np.random.default_rng(SEED)
    maps = [safe_map(round(size), rng) for size in np.linspace(8, 20, 20)]
    line("Without", "Frozen Lake", "Smiley", "Maps: share of best", "Worst map", "Failures")
    for name, student in WITHOUT.items():
        shares, failures = [], 0
        for rows in maps:
            result = run(job(LAKE, {"map": rows}, student=student)).result
            [row] = result["teachers"]
            shares.append(row["success_rate"]["mean"] / result["best_success_rate"])
            failures += sum(row["training_failures"]["values"])
        published = [run(job(env, student=student)).result["teachers"][0] for env in (LAKE, SMILEY)]
        figures = [
            *(row["success_rate"]["mean"] for row in published),
            np.mean(shares),
            min(shares),
        ]
        line(name, *(f"{figure:.3f}" for figure in figures), int(failures))
