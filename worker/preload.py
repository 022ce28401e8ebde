"""What the worker's fork server imports, so that no job has to."""

import numpy as np

import worker.attempt  # noqa: F401
from core.algorithms import ALGORITHMS
from core.nn.advantages import advantages

for algorithm in ALGORITHMS.values():
    algorithm.trainer_modules()

# Numba's first call loads its compiler. Nothing may train here: autograd does not outlive a fork.
_amounts, _flags = np.zeros((1, 1), np.float32), np.zeros((1, 1), bool)
advantages(_amounts, _amounts, _amounts[0], _flags, _flags, 1.0, 1.0)
