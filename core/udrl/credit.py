"""Which steps earned a reward that came only at the end (after Arjona-Medina et al., 2019).

A ridge regression explains each episode's return as a sum over its steps. It sees only the totals.
"""

import numpy as np
from scipy.linalg import solve

from core.envs.observations import VECTOR, Arrays
from core.jobs.checkpoints import Stateful
from core.udrl.agent import UdrlAgent

MOST_COLUMNS = 32
"""Of an observation or an action. Further ones are added onto these."""
RIDGE = 0.003
FORGETTING = 0.999
"""What is kept of the evidence so far with each new episode."""


def folded(places: np.ndarray, values: np.ndarray, width: int) -> np.ndarray:
    rows = np.zeros((len(places), min(width, MOST_COLUMNS)))
    np.add.at(rows, (np.arange(len(places))[:, None], places % MOST_COLUMNS), values)
    return rows


class Credit(Stateful):
    KEPT = ("products", "sums")

    def __init__(self, agent: UdrlAgent, lanes: int) -> None:
        self.observations, self.actions = agent.observations, agent.actions
        shapes = 3 * min(self.observations.width, MOST_COLUMNS)
        columns = 2 * min(self.actions.width, MOST_COLUMNS) + 3 * shapes + 1
        self.products = np.zeros((columns + 1, columns + 1))
        """Of each pair of columns, over all episodes. The last column is the return."""
        self.sums = np.zeros((lanes, columns))
        """Over each lane's episode so far."""

    def spread(self, steps: Arrays, following: Arrays) -> np.ndarray:
        """A reward for each step. What is not explained stays on an episode's last.

        `steps` has each lane's in turn, and `following` is what each lane sees next.
        """
        terms = self._terms(steps, following).reshape(len(self.sums), -1, self.sums.shape[1])
        ended, totals = steps["ended"].reshape(terms.shape[:2]), []
        for lane, own in enumerate(terms):
            *finished, rest = np.split(own, ended[lane].nonzero()[0] + 1)
            for part in finished:
                totals.append(self.sums[lane] + part.sum(0))
                self.sums[lane] = 0
            self.sums[lane] += rest.sum(0)
        sums, returns = np.reshape(totals, (-1, terms.shape[2])), steps["return"][steps["ended"]]
        rows = np.column_stack([sums, returns])
        self.products = FORGETTING ** len(rows) * self.products + rows.T @ rows

        sizes = np.sqrt(self.products.diagonal()[:-1])
        sizes[sizes == 0] = 1
        gram = self.products[:-1, :-1] / np.outer(sizes, sizes) + RIDGE * np.eye(len(sizes))
        weights = solve(gram, self.products[:-1, -1] / sizes, assume_a="pos") / sizes
        rewards = (terms @ weights).ravel()
        rewards[steps["ended"]] += returns - sums @ weights
        return rewards

    def _terms(self, steps: Arrays, following: Arrays) -> np.ndarray:
        """A step may pay for its action, for where it arrives, for progress, and for ending."""
        actions, lanes, ends = self.actions, len(self.sums), steps["terminated"][:, None]
        choices, amounts = np.hsplit(steps["action"], [actions.parts])
        places = choices.astype(int) + actions.options * np.arange(actions.parts)
        places = np.hstack(
            [places, np.broadcast_to(np.arange(actions.logits, actions.width), amounts.shape)]
        )
        acted = folded(
            places, np.hstack([np.ones_like(choices), amounts.clip(-1, 1)]), actions.width
        )
        before = self._shapes(steps)
        by_lane = before.reshape(lanes, len(before) // lanes, -1)
        after = np.hstack([by_lane[:, 1:], self._shapes(following)[:, None]]).reshape(before.shape)
        after = np.where(steps["ended"][:, None], before, after)
        return np.hstack([acted, acted**2, after, after - before, ends * after, ends])

    def _shapes(self, inputs: Arrays) -> np.ndarray:
        vectors = inputs.get(VECTOR, inputs["command"][:, :0])
        x = folded(*self.observations.columns(vectors), self.observations.width)
        return np.hstack([x, abs(x), x * x])
