"""How the fast preset finds what its rewards do not lead to."""

import numpy as np

from core.envs.spaces import Observations
from core.episodes import Episodes
from core.learning.moments import Moments
from core.udrl.limits import chunks

IDLE = 0.012
"""An episode is idle if its latest rewards come to less than this share of its command."""
TOKEN_REWARD = 0.01
"""Stands in for the size of a reward until one has been seen."""


def novelty(episodes: Episodes, observations: Observations, seen: Moments) -> np.ndarray:
    """A bonus for each step, about as large as its rewards, for reaching an unusual state.

    It is the state's distance from the mean in standard deviations: for a one-hot state that is
    1/√visits, and for positions and speeds it pays for going far and fast.
    """
    reached = episodes.reached()
    rarity = 1 / (seen.variance + 1 / seen.count) / observations.width
    parts = chunks(len(reached), observations.width)
    offsets = (observations.features(np, reached[part]) - seen.mean for part in parts)
    bonus = np.sqrt(np.concatenate([offset**2 @ rarity for offset in offsets]))
    bonus[episodes.ends[episodes.each["terminated"]] - 1] = 0
    return (bonus - bonus.mean()) * (abs(episodes.steps["reward"]).mean() or TOKEN_REWARD)


def stuck(commands: np.ndarray, at_top: np.ndarray, step: int, lately: np.ndarray) -> np.ndarray:
    """Which episodes should be earning or ending, and are not. Dithering will not get them out."""
    idle = abs(lately) < IDLE * abs(commands[:, 0])
    return idle & (at_top | (step > commands[:, 1]))


def stubbornness(episodes: Episodes, highest: float, scale: float, limit: int) -> np.ndarray:
    """Rises from 0 to 1 through each episode that ran to the limit at its best when asked for less.

    An agent so sure of itself gets no hint of how to earn less, until its labels are blurred.
    """
    returns, lengths = episodes.returns, episodes.lengths
    excess = returns - episodes.steps["command"][episodes.starts, 0]
    stubborn = (excess > scale / 4) & (returns >= highest - scale / 5) & (lengths == limit)
    elapsed = np.arange(episodes.ends[-1]) - np.repeat(episodes.starts, lengths)
    return elapsed * np.repeat(stubborn / lengths, lengths)
