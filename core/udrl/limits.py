"""What a UDRL job asks of a worker, worked out before anything is allocated."""

from core.common.errors import InvalidError
from core.data.habits import GIVEN_LIMIT
from core.data.simulators import Setup
from core.envs.actions import Actions
from core.envs.observations import Observations
from core.nn.sizes import SCRATCH_BYTES, Footprint
from core.udrl.params import UdrlParams
from core.udrl.presets import (
    WINDOW_BYTES,
    WINDOW_ROUNDS,
    ClassicSettings,
    FastSettings,
    LogSettings,
    Settings,
)

MOST_WEIGHTS = 15_000_000
MOST_LANES, MOST_PROCESSES = 32, 8
LOG_SAMPLES = 16_384
"""About as many of a log's steps as its learner works on at once."""
EPISODES_A_LANE = 4
"""The fewest that the budget should hold, or the ends of long episodes would hardly be seen."""


def lanes(params: UdrlParams, setup: Setup) -> int:
    """How many episodes to play side by side."""
    settings = Settings.of(params)
    count = min(settings.episodes_per_round, MOST_PROCESSES if setup.habits.alone else MOST_LANES)
    return min(count, max(settings.total_steps // (EPISODES_A_LANE * setup.longest), 2))


def memory_bytes(
    params: UdrlParams, observations: Observations, actions: Actions, logged_steps: int = 0
) -> int:
    """Raises InvalidError if the networks are too large."""
    settings: FastSettings | ClassicSettings | LogSettings
    limit = params.episode_limit or GIVEN_LIMIT
    if params.preset == "fast":
        settings = FastSettings.of(params)
        widths, networks, steps = settings.hidden_sizes, 5, settings.steps_per_round
        # It has two windows of steps, and makes three batches of them.
        steps += 5 * min((WINDOW_ROUNDS - 1) * steps, WINDOW_BYTES // observations.row_bytes)
    elif params.preset == "log":
        settings = LogSettings.of(params)
        widths, networks, steps = [settings.gate_size, *settings.hidden_sizes], 2, LOG_SAMPLES
    else:
        settings = ClassicSettings.of(params)
        widths, networks = [settings.gate_size, *settings.hidden_sizes], 1
        playing = max(settings.episodes_per_round, settings.warm_up_episodes)
        steps = (settings.buffer_size + playing) * limit
    footprint = Footprint(observations, actions, widths, networks)
    if footprint.weights > MOST_WEIGHTS:
        raise InvalidError(
            f"params.hidden_sizes: the networks would have {footprint.weights:,} weights, and the"
            f" limit is {MOST_WEIGHTS:,}; use fewer or narrower layers"
        )
    lanes = min(settings.episodes_per_round, MOST_LANES)
    # A log is held twice while its episodes are put in order.
    log = logged_steps * (2 * (observations.row_bytes + 4 * actions.size) + 80)
    return (
        SCRATCH_BYTES
        + log
        + footprint.memory_bytes(
            min(steps, settings.total_steps), settings.batch_size, lanes, limit
        )
    )
