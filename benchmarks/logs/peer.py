"""One of d3rlpy's learners on one log: `python peer.py LEARNER STEPS.npz UPDATES SEED`.

It pins an older Gymnasium, so it has an environment of its own. It prints its seconds, and then
answers each line of observations with a line of actions.
"""

import json
import sys
import time

import d3rlpy
import numpy as np
import torch
from d3rlpy import algos, preprocessing

name, source, updates, seed = sys.argv[1:]
answers, sys.stdout = sys.stdout, sys.stderr  # for its logs
torch.set_num_threads(1)
d3rlpy.seed(int(seed))
steps = dict(np.load(source))
discrete = steps["actions"].dtype.kind == "i"
settings = {"observation_scaler": preprocessing.StandardObservationScaler()}
if name != "BC":
    # Where episodes can end, rewards that were shifted to a mean of 0 would make ending pay.
    settings["reward_scaler"] = (
        preprocessing.ReturnBasedRewardScaler(multiplier=1_000)
        if steps["terminals"].any()
        else preprocessing.StandardRewardScaler()
    )
if not discrete:
    settings["action_scaler"] = preprocessing.MinMaxActionScaler()
kind = d3rlpy.ActionSpace.DISCRETE if discrete else d3rlpy.ActionSpace.CONTINUOUS

started = time.process_time()
dataset = d3rlpy.dataset.MDPDataset(**steps, action_space=kind)
learner = getattr(algos, f"{'Discrete' * discrete}{name}Config")(**settings).create()
quiet = {"logger_adapter": d3rlpy.logging.NoopAdapterFactory(), "show_progress": False}
learner.fit(dataset, int(updates), int(updates), **quiet)
print(time.process_time() - started, file=answers, flush=True)
for line in sys.stdin:
    print(learner.predict(np.float32(json.loads(line))).tolist(), file=answers, flush=True)
