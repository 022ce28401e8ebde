"""The global random generators, which many simulators draw from."""

import random
import sys
from typing import Any

import numpy as np

NUMPY: Any = np.random  # its stubs lack the two functions that swap the generator


class GlobalGenerators:
    """A state of Python's, NumPy's and torch's: from a seed, or else as they stand.

    With one for each environment, an episode follows from its seed, whatever shares the process.
    """

    def __init__(self, seed: int | None = None) -> None:
        self._seed, self._torch = seed, None
        if seed is None:
            self._numpy = NUMPY.get_bit_generator()
            self.put_away()
        else:
            self._python, self._numpy = random.Random(seed).getstate(), np.random.MT19937(seed)

    def install(self) -> None:
        random.setstate(self._python)
        NUMPY.set_bit_generator(self._numpy)
        # A simulator that draws from torch has imported it. The others' processes are spared it.
        if torch := sys.modules.get("torch"):
            if self._torch is not None:
                torch.default_generator.set_state(self._torch)
            elif self._seed is not None:
                torch.default_generator.manual_seed(self._seed)

    def put_away(self, *_: object) -> None:
        self._python = random.getstate()
        if torch := sys.modules.get("torch"):
            self._torch = torch.default_generator.get_state()

    @property
    def drawn_from(self) -> bool:
        fresh = GlobalGenerators(self._seed)
        numpys = (each._numpy.state["state"] for each in (self, fresh))
        if (
            self._python != fresh._python
            or len({(s["pos"], s["key"].tobytes()) for s in numpys}) > 1
        ):
            return True
        torch = sys.modules.get("torch")
        return torch is not None and not torch.Generator().manual_seed(
            self._seed
        ).get_state().equal(self._torch)

    __enter__, __exit__ = install, put_away
