"""How much work fits one trainer step, counted and never timed, so that results repeat."""

from itertools import pairwise
from typing import Any

from core.agents.agent import Agent
from core.common.errors import InvalidError
from core.envs.spaces import Actions, Observations

MOST_WEIGHTS = 5_000_000
BASE_BYTES = 32 * 2**20
"""For the environments themselves and the episodes in play."""
MOST_ENVS = 32
MOST_EPISODES = 256
CHUNK_NUMBERS = 2**17
STEPS_AT_ONCE = 16_000
PRODUCTS_AT_ONCE = 8e9
UPDATE_OVERHEAD = 2e6
"""NumPy's fixed cost for one update, in multiplications."""


def weight_count(params: Any, features: int, logits: int) -> int:
    """About how many weights a job trains."""
    if params.preset == "classic":
        stacks = [[features, params.gate_size, *params.hidden_sizes, logits]]
    else:
        stacks = [[features + 4, *params.hidden_sizes, outputs] for outputs in (2 * logits, 2) * 2]
    return sum((inputs + 1) * outputs for sizes in stacks for inputs, outputs in pairwise(sizes))


def chunks(count: int, width: int) -> list[slice]:
    """Slices of `count` rows of `width` numbers, small enough for the processor's cache."""
    size = max(CHUNK_NUMBERS // width, 1)
    return [slice(start, start + size) for start in range(0, count, size)]


def episodes_at_once(usual_length: float) -> int:
    return min(MOST_ENVS, int(STEPS_AT_ONCE / usual_length))


def updates_at_once(params: Any, agent: Agent) -> int:
    weights = weight_count(params, agent.observations.width, agent.actions.width)
    # Adam costs each weight about as much as 32 more samples would.
    return max(1, int(PRODUCTS_AT_ONCE / ((params.batch_size + 32) * weights + UPDATE_OVERHEAD)))


def check(params: Any, observations: Observations, actions: Actions) -> None:
    if (weights := weight_count(params, observations.width, actions.width)) > MOST_WEIGHTS:
        raise InvalidError(
            f"params.hidden_sizes: the networks would have {weights:,} weights, and the limit is"
            f" {MOST_WEIGHTS:,}; use fewer or narrower layers"
        )


def memory_bytes(params: Any, observations: Observations, actions: Actions) -> int:
    held = params.episodes_per_round
    if params.preset == "classic":
        held = params.buffer_size + max(held, params.warm_up_episodes)
    else:
        held *= params.replay_rounds + 1 + params.obedience_share * params.replay_rounds
    steps = min(held * params.episode_limit, params.total_steps)
    step_bytes = 4 * observations.size + 8 * actions.parts + 32
    # Joining, relabelling and checkpointing each hold copies for a moment.
    copies = 5 if params.preset == "classic" else 10
    units = observations.width + sum(params.hidden_sizes) + actions.width + (params.gate_size or 0)
    weights = weight_count(params, observations.width, actions.width)
    return int(
        BASE_BYTES + copies * steps * step_bytes + 24 * params.batch_size * units + 56 * weights
    )
