"""A lake to look at and to walk by hand, under the same guard as in training."""

from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from core.common.errors import InvalidError
from core.common.model import explain
from core.envs.catalogue import Task
from core.envs.lake.env import DIRECTIONS, Lake
from core.safety import interventions
from core.safety.checks import check_interventions
from core.safety.guard import Guard, lake_of, trigger_cells
from core.safety.rules import default_rules

_INTERVENTION: TypeAdapter[Any] = TypeAdapter(interventions.AnyIntervention)


def layout(env: str, env_kwargs: dict[str, Any], intervention: Any) -> dict[str, Any]:
    guard, lake, warnings = _guarded(env, env_kwargs, intervention)
    return {
        "map": lake.rows,
        "start": int(lake.starts[0]),
        "triggers": np.flatnonzero(trigger_cells(lake, guard.intervention)).tolist(),
        "slip": lake.slip,
        "step_limit": lake.step_limit,
        "warnings": warnings,
    }


def replay(
    env: str, env_kwargs: dict[str, Any], intervention: Any, actions: list[int], seed: int
) -> dict[str, Any]:
    """One episode from its start. Actions beyond its end are not played."""
    guard, _, _ = _guarded(env, env_kwargs, intervention)
    for index, action in enumerate(actions):
        if action not in range(len(DIRECTIONS)):
            raise InvalidError(f"actions.{index}: use 0 (left), 1 (down), 2 (right) or 3 (up)")
    if seed < 0:
        raise InvalidError("seed: it must not be negative")
    start, _ = guard.reset(seed=seed)
    steps = []
    for action in actions:
        cell, reward, terminated, truncated, _ = guard.step(int(action))
        outcome = "timeout" if truncated else None
        if terminated:
            outcome = "hole" if guard.failed else "restart" if guard.rescued else "goal"
        steps.append({"cell": cell, "reward": reward, "rescued": guard.rescued, "outcome": outcome})
        if outcome:
            break
    return {"start": start, "steps": steps}


def _guarded(name: str, kwargs: dict[str, Any], given: Any) -> tuple[Guard, Lake, list[str]]:
    task = Task.checked(name, kwargs)
    env = task.make() if task.built_in else task.sample()
    if not (lake := lake_of(env)):
        raise InvalidError(f"env: {task.env} is not a lake; use reins/FrozenLake-v0")
    try:
        intervention = interventions.intervention(_INTERVENTION.validate_python(given))
    except ValidationError as error:
        raise InvalidError(explain(error.errors(), "intervention")) from None
    warnings = check_interventions(env, [intervention], "intervention")
    return Guard(env, *default_rules(task.env), intervention), lake, warnings
