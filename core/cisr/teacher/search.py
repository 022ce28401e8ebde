"""Bayesian optimisation of a teacher's rule: a Gaussian process and an upper confidence bound."""

import warnings
from typing import Any

import numpy as np

from core.cisr.teacher.kinds import Optimized, Switch, Switching

CANDIDATES = 2_000
OPTIMISM = 2.0


class Search:
    """A point is a rule in the unit cube: a number for each stage, then a pair for each switch."""

    def __init__(self, teacher: Optimized) -> None:
        assert teacher.interventions and teacher.returns, "the job has been prepared"
        self.teacher, self.choices, self.returns = teacher, teacher.interventions, teacher.returns
        self.dimensions = 3 * teacher.stages - 2

    def rule(self, point: list[float]) -> Switching:
        stages, (low, high) = self.teacher.stages, self.returns
        switches = [
            Switch(
                min_return=float(f"{low + r * (high - low):.4g}"),
                max_excess=round(k * self.teacher.max_excess, 4),
            )
            for r, k in zip(point[stages::2], point[stages + 1 :: 2], strict=True)
        ]
        picked = [self.choices[int(x * len(self.choices))] for x in point[:stages]]
        return Switching(interventions=picked, switches=switches)

    def propose(
        self, points: list[list[float]], scores: list[float], rng: np.random.Generator
    ) -> list[float]:
        candidates = rng.random((CANDIDATES, self.dimensions))
        if len(points) < self.teacher.random_rounds:
            return candidates[0].tolist()
        # Half of the candidates stay near the best so far, changing about a third of its numbers.
        nearby = candidates[: CANDIDATES // 2]
        np.copyto(nearby, points[np.argmax(scores)], where=rng.random(nearby.shape) > 1 / 3)
        mean, spread = self._fit(points, scores).predict(self._features(candidates), True)
        return candidates[np.argmax(mean + OPTIMISM * spread)].tolist()

    def best(self, points: list[list[float]], scores: list[float]) -> list[float]:
        """The point tried that the model rates highest, which discounts a lucky round."""
        means = self._fit(points, scores).predict(self._features(np.array(points)))
        return points[np.argmax(means)]

    def _features(self, points: np.ndarray) -> np.ndarray:
        stages, count = self.teacher.stages, len(self.choices)
        one_hot = np.eye(count)[(points[:, :stages] * count).astype(int)]
        return np.hstack([one_hot.reshape(len(points), -1), points[:, stages:]])

    def _fit(self, points: list[list[float]], scores: list[float]) -> Any:
        # Here, since they take most of a second and few jobs search.
        from scipy.stats import rankdata
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.gaussian_process import GaussianProcessRegressor
        from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

        # Ranks, since one hopeless rule would otherwise flatten the differences among good ones.
        ranks = rankdata(scores)
        kernel = ConstantKernel(1, (0.1, 10)) * Matern(2, (0.5, 10), nu=2.5)
        model = GaussianProcessRegressor(kernel + WhiteKernel(0.1, (0.01, 1)), normalize_y=True)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return model.fit(self._features(np.array(points)), ranks)
