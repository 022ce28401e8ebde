"""From a budget to a price: what the fast preset weighs a cost by, at each step."""

import torch
from torch import Tensor, nn

BUDGET_FEATURES = 2
LEAST, MOST = -3.0, 4.3
"""The bounds of a log price, where 0 makes a usual cost as large as a usual reward."""
RESERVE = 16.0
"""In usual costs. With less than about so many left, the risk of overspending sets the price more
than the pace does."""


class Prices(nn.Module):
    """The price rises with the steps that are left, and as the budget runs down.

    A policy that is told the price need not foresee, through a discount, an overspend that is
    hundreds of steps away. And a change of `caution` changes what it does at once.
    """

    unit: Tensor
    """The size of a usual cost."""
    margin: Tensor
    """Steps added to the horizon, so that it is not all spent by the last."""
    caution: Tensor
    """Added to every log price."""

    def __init__(self) -> None:
        super().__init__()
        for name, first in (("unit", 1.0), ("margin", 1.0), ("caution", -2.0)):
            self.register_buffer(name, torch.tensor(first))

    def _left(self, commands: Tensor) -> Tensor:
        return (commands[:, 2:] / self.unit).clamp(0, 1e12) + 1

    def log_prices(self, commands: Tensor) -> Tensor:
        left, steps = self._left(commands), commands[:, 1:2] + self.margin
        found = self.caution + (steps * (1 + RESERVE / left) / left).log()
        return torch.where(commands[:, 2:] > 0, found.clamp(LEAST, MOST), MOST)

    def forward(self, commands: Tensor) -> Tensor:
        return torch.cat([self.log_prices(commands) / 2, 4 / (self._left(commands) + 3)], 1)
