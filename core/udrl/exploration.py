"""How the fast preset finds what its rewards do not lead to."""

import numpy as np

from core.envs.spaces import Observations
from core.episodes import Episodes, Stretch
from core.learning.moments import Moments
from core.udrl.agent import UdrlAgent
from core.udrl.limits import chunks

IDLE = 0.012
"""An episode is idle if its latest rewards come to less than this share of its command."""
STILL = 0.25
"""Where rewards are held back, it is idle if it moves by fewer standard deviations than this."""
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


def stuck(
    agent: UdrlAgent, commands: np.ndarray, at_top: np.ndarray, lately: Stretch
) -> np.ndarray:
    """Which episodes should be earning or ending, and are not. Dithering will not get them out."""
    returns, horizons = commands[lately.episodes].T
    if agent.facts["delayed_reward"]:
        first, last = (agent.observations.features(np, x) for x in (lately.first, lately.last))
        idle = (((last - first) * agent.weights["gain"]) ** 2).mean(1) < STILL**2
    else:
        idle = abs(lately.rewards) < IDLE * abs(returns)
    return idle & (at_top[lately.episodes] | (lately.step > horizons))


def stubbornness(episodes: Episodes, highest: float, scale: float, limit: int) -> np.ndarray:
    """Rises from 0 to 1 through each episode that ran to the limit at its best when asked for less.

    An agent so sure of itself gets no hint of how to earn less, until its labels are blurred.
    """
    returns, lengths = episodes.returns, episodes.lengths
    excess = returns - episodes.steps["command"][episodes.starts, 0]
    stubborn = (excess > scale / 4) & (returns >= highest - scale / 5) & (lengths == limit)
    elapsed = np.arange(episodes.ends[-1]) - np.repeat(episodes.starts, lengths)
    return elapsed * np.repeat(stubborn / lengths, lengths)
