"""Played steps under other commands.

In real episodes a command and its episode's luck always come together, so a critic cannot tell
their effects apart. Short stretches, read as if they had had nearby commands, separate the two.
"""

import numpy as np

from core.episodes import Episodes

STRETCH = 48
SHIFT = 0.2
OWED_SPREAD = (-0.08, 0.16)
EARLY = 0.2


def with_other_commands(episodes: Episodes, rng: np.random.Generator) -> Episodes:
    """The episodes, followed by their own steps again in stretches with shifted commands."""
    total = episodes.ends[-1]
    starts = np.union1d(np.arange(0, total, STRETCH), episodes.starts)
    lengths = np.diff(starts, append=total)
    last = starts + lengths - 1
    owner = np.searchsorted(episodes.ends, last, side="right")
    closes = episodes.ends[owner] - 1 == last

    commands = episodes.steps["command"]
    shifts = commands[starts] * rng.normal(0, SHIFT, (len(starts), 2))
    owed = commands[:, 0] + np.repeat(shifts[:, 0], lengths)
    deadline = np.repeat(starts + commands[starts, 1] + shifts[:, 1].round(), lengths)
    horizon = np.maximum(deadline - np.arange(total), 1)
    each = {
        "length": lengths,
        "final": episodes.reached()[last],
        "over": episodes.each["over"][owner] & closes,
    }
    imagined = Episodes(each, episodes.steps | {"command": np.stack([owed, horizon], 1)})
    real = Episodes({name: episodes.each[name] for name in each}, episodes.steps)
    return Episodes.join([real, imagined])


def with_commands_met(episodes: Episodes, rng: np.random.Generator) -> Episodes:
    """Each step as if asked for about what followed it, in as little time or less."""
    rewards, lengths = episodes.steps["reward"], episodes.lengths
    ends, count = np.repeat(episodes.ends, lengths), len(rewards)
    earned = np.append(0, rewards.cumsum())
    owed = earned[ends] - earned[:-1]
    owed += np.repeat(abs(episodes.returns), lengths) * rng.uniform(*OWED_SPREAD, count)
    left = ends - np.arange(count) - np.repeat(lengths, lengths) * rng.uniform(0, EARLY, count)
    commands = np.stack([owed, left.round().clip(1)], 1)
    return Episodes(episodes.each, episodes.steps | {"command": commands})
