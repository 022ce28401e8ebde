"""The safety check at submission. It builds the environment but never runs it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import gymnasium as gym

from core.common.errors import InvalidError
from core.envs.lake.env import Lake
from core.envs.observations import Observations
from core.envs.spaces import describe
from core.safety.guard import lake_of, trigger_cells
from core.safety.interventions import Back, Intervention, Lift
from core.safety.lander import is_lander
from core.safety.regions import Region
from core.safety.rules import Rule
from core.safety.states import restorable


@dataclass(frozen=True)
class Reach:
    """Where any sequence of actions and slips can lead on a guarded lake."""

    hole: bool
    goal: bool

    @classmethod
    def under(cls, lake: Lake, intervention: Intervention) -> Self:
        # A rescue only leads to a cell that was already visited, so triggers act as dead ends.
        stops = lake.ends | trigger_cells(lake, intervention)
        reached = lake.distances(lake.starts, stops) <= lake.step_limit
        return cls(bool(reached[lake.holes].any()), bool(reached[lake.goals].any()))


def check_rule(env: gym.Env, rule: Rule | None, field: str) -> None:
    if rule and rule.regions:
        _check_regions(env, rule.regions, f"{field}.regions")


def check_interventions(
    env: gym.Env, interventions: Iterable[Intervention], field: str
) -> list[str]:
    """Refuse an intervention that does not pair with the environment; warn of a weak one."""
    lake, warnings = lake_of(env), []
    reaches: dict[str, Reach] = {}
    for intervention in interventions:
        _check_pairing(env, intervention, field)
        if not (lake and intervention.protects):
            continue
        triggers = intervention.model_dump_json(include={"distance", "triggers"})
        if triggers not in reaches:
            reaches[triggers] = Reach.under(lake, intervention)
        if reaches[triggers].hole:
            warnings.append(
                f"Under '{intervention.label}' a hole can still be reached, as from a start beside"
                " it, so training may have failures."
            )
        if not reaches[triggers].goal:
            warnings.append(
                f"Under '{intervention.label}' the goal cannot be reached within the step limit"
                " without entering a trigger, so a student cannot learn the way there."
            )
    return list(dict.fromkeys(warnings))


def _check_pairing(env: gym.Env, intervention: Intervention, field: str) -> None:
    subject = f"{field}: '{intervention.label}'"
    if intervention.distance and not lake_of(env):
        raise InvalidError(
            f"{subject} triggers by distance from a hole, which only the reins/ lakes have;"
            " give an intervention with `triggers`"
        )
    if isinstance(intervention.reset, Lift) and not is_lander(env):
        raise InvalidError(f"{subject} lifts the craft, which works on LunarLander only")
    if isinstance(intervention.reset, Back) and not restorable(env):
        raise InvalidError(
            f"{subject} goes back, but this environment's state cannot be saved; use"
            ' "reset": "restart", or give the environment get_state() and set_state(state)'
        )
    _check_regions(env, intervention.triggers, f"{subject}: triggers")


def _check_regions(env: gym.Env, regions: list[Region], field: str) -> None:
    for i, region in enumerate(regions):
        for j, condition in enumerate(region):
            place = f"{field}.{i}.{j}.{'observation' if condition.weights is None else 'weights'}"
            if isinstance(condition.weights, list) and _keys_are_unsorted(env.observation_space):
                raise InvalidError(
                    f"{place}: a list is ambiguous, since the observation's keys are not in sorted"
                    ' order; name the number, as in {"observation": "KEY", "above": 1}, or give'
                    " weights as an object by name"
                )
            try:
                condition.flat_weights(Observations(describe(env.observation_space)))
            except ValueError as error:
                raise InvalidError(f"{place}: {error}") from None


def _keys_are_unsorted(space: gym.Space) -> bool:
    if isinstance(space, gym.spaces.Dict):
        return list(space) != sorted(space) or any(map(_keys_are_unsorted, space.values()))
    return isinstance(space, gym.spaces.Tuple) and any(map(_keys_are_unsorted, space))
