"""Small logs, and datasets read from them with no service."""

import csv
import io

import gymnasium as gym
import numpy as np

from core.data.logs.columns import Layout
from core.data.logs.intake import take_in_file
from core.data.logs.log import Log


def table(env="Toll-v0", episodes=120, name=lambda action: action):
    """CSV of operators who each take the second action with a chance of their own."""
    env, rng, text = gym.make(env), np.random.default_rng(0), io.StringIO()
    rows = csv.writer(text)
    rows.writerow(["episode", "obs_question", "action", "reward", "cost"])
    for episode, eagerness in enumerate(rng.uniform(0.05, 0.9, episodes)):
        [seen], ended = env.reset(seed=episode)[0], False
        while not ended:
            action = int(rng.random() < eagerness)
            [following], reward, _, ended, info = env.step(action)
            rows.writerow([episode, seen, name(action), reward, info.get("toll", 0)])
            seen = following
    return text.getvalue()


def read(folder, content, **layout):
    path, parts = folder / "upload", []
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Log("dataset_1", take_in_file(path, Layout(**layout), parts.append), parts)
