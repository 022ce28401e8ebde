"""A behaviour function with what it was measured to do."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch

from core.agents.agent import COMMAND_FIELDS, CommandedAgent
from core.envs.actions import Actions
from core.envs.observations import VECTOR, Arrays, Observations
from core.nn.policy import Policy
from core.udrl.fast_policy import FastPolicy
from core.udrl.networks import GatedPolicy, LogPolicy

LEEWAY = 0.1
"""How near a command is met, as a share of the range of returns and of the horizon."""
SHOWN = (
    "best_command",
    "calibration",
    "budgeted",
    "cost",
    "least_budget",
    "dataset",
    "logged_commands",
)
ASKED = COMMAND_FIELDS[:2]


def has_budget(command: Sequence[float]) -> bool:
    return len(command) > 2 and command[2] < math.inf


class UdrlAgent(CommandedAgent):
    """Its `facts` come from `UdrlParams.facts`, and once it is stored from its calibration too."""

    algorithm = "udrl"

    @classmethod
    def new_policy(
        cls, observations: Observations, actions: Actions, facts: dict[str, Any], seed: int = 0
    ) -> Policy:
        rng, hidden = np.random.default_rng(seed), facts["hidden_sizes"]
        spaces, budgeted = (observations, actions), facts.get("budgeted", False)
        if facts["preset"] == "fast":
            return FastPolicy(*spaces, hidden, budgeted, rng)
        if facts["preset"] == "log":
            return LogPolicy(*spaces, facts["gate_size"], hidden, budgeted, rng)
        scales = facts["return_scale"], facts["horizon_scale"]
        return GatedPolicy(*spaces, facts["gate_size"], hidden, scales, budgeted, rng)

    def advance(self, command: Sequence[float], reward: float, cost: float) -> Sequence[float]:
        # An agent that was paid only at the end of its episodes has never seen its return run down.
        owed = command[0] - (0 if self.facts["delayed_reward"] else reward)
        cap = self.facts["return_cap"]
        left = owed if cap is None else min(owed, cap), max(command[1] - 1, 1.0)
        return (*left, command[2] - cost) if len(command) > 2 else left

    @property
    def best_command(self) -> list[float]:
        best = self.facts["best_command"]
        return [best["desired_return"], best["desired_horizon"], *[math.inf] * self.budgeted]

    def _table(self, with_budget: bool) -> Arrays:
        """What was measured or, failing that, what the log suggests."""
        for rows in (self.facts["calibration"], self.facts.get("logged_commands", ())):
            if rows := [row for row in rows if (row.get("max_cost") is not None) == with_budget]:
                return {name: np.array([row[name] for row in rows], float) for name in rows[0]}
        return {}

    @cached_property
    def _ladder(self) -> Arrays:
        return self._table(with_budget=False)

    @cached_property
    def _frontier(self) -> Arrays:
        return self._table(with_budget=True)

    def complete(self, commands: np.ndarray) -> np.ndarray:
        (returns, horizons, *budgets), ladder = commands.T, self._ladder
        budgets = [np.nan_to_num(each, nan=math.inf, posinf=math.inf) for each in budgets]
        if frontier := self._frontier:
            # With only a budget given, the rest is what did best within it.
            most, unasked = budgets[0], np.isnan(returns) & np.isfinite(budgets[0])
            best, steps = (np.interp(most, frontier["max_cost"], frontier[n]) for n in ASKED)
            returns = np.where(unasked, best, returns)
            horizons = np.where(unasked & np.isnan(horizons), steps.round(), horizons)
        returns = np.where(np.isnan(returns), self.best_command[0], returns)
        suited = np.interp(returns, ladder["desired_return"], ladder["desired_horizon"]).round()
        return np.stack([returns, np.where(np.isnan(horizons), suited, horizons), *budgets], 1)

    def trained_on(self, command: Sequence[float]) -> bool:
        (least, shortest), (most, longest) = self.facts["trained_range"]
        if has_budget(command):
            pace = self.facts["least_cost_a_step"]
            if pace is None or command[2] < pace * command[1]:
                return False
        return least <= command[0] <= most and shortest <= command[1] <= longest

    def seen_to_do(
        self,
        desired_return: float | None,
        desired_horizon: float | None,
        max_cost: float | None = None,
    ) -> bool:
        if desired_horizon is not None:
            asked = [desired_return, None, max_cost][: self.command_size]
            owed, *suited = self.complete(np.array([asked], float))[0, :2]
            if max_cost is None and "mean_length" in (ladder := self._ladder):
                suited.append(np.interp(owed, ladder["desired_return"], ladder["mean_length"]))
            if any(abs(desired_horizon - steps) > LEEWAY * steps for steps in suited):
                return False
        if max_cost is not None:
            # A return under a budget was not measured, unless the budget leaves room for it.
            least = self.promises["least_budget" if desired_return is None else "ample_budget"]
            if least is None or max_cost < least:
                return False
        spans = self.promises["met_returns"]
        return desired_return is None or any(low <= desired_return <= high for low, high in spans)

    @cached_property
    def promises(self) -> dict[str, Any]:
        least = ample = self.facts.get("least_budget")
        if least is not None:
            spent = [self._frontier["max_cost"][-1], *self._ladder.get("mean_cost", ())]
            ample = float(np.nanmax(spent))
        spans = [[float(low), float(high)] for low, high in self._met_returns() if low <= high]
        return {"met_returns": spans, "least_budget": least, "ample_budget": ample}

    def _met_returns(self) -> Iterator[tuple[float, float]]:
        table = self._ladder
        desired = table["desired_return"]
        if "mean_return" not in table:  # the last rung is the best, which may be luck
            yield desired[0], desired[-2:][0]
            return
        achieved, spreads = table["mean_return"], table["std_return"]
        # A few episodes can be alike by luck, so no rung counts as steadier than the usual one.
        errors = spreads.clip(np.median(spreads)) / np.sqrt((table["episodes"] - 1).clip(1))
        room = LEEWAY * np.ptp(achieved) - errors - abs(achieved - desired)
        for rung in np.flatnonzero(room >= 0).tolist():
            low = desired[rung]
            if rung == len(desired) - 1:  # beyond it, the agent simply does its best
                yield low, low + room[rung]
            elif room[rung + 1] >= 0:
                yield low, desired[rung + 1]
            elif rung == len(desired) - 2:  # on the way to its best, it falls ever further short
                yield low, np.interp(0, -room[rung:], desired[rung:])
            else:
                yield low, low

    def familiar(self, inputs: Arrays) -> list[bool] | None:
        if not isinstance(self.policy, LogPolicy):
            return None
        return self.policy.familiar(torch.from_numpy(inputs[VECTOR])).tolist()

    def details(self) -> dict[str, Any]:
        return {name: self.facts[name] for name in SHOWN if name in self.facts}
