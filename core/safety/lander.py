"""The funnels of Turchetta et al. on LunarLander. Positions are in the observation's units."""

import math
from typing import Any

import numpy as np

from core.safety.regions import Condition, Region

X, Y, VERTICAL_SPEED, ANGLE = np.eye(8)[[0, 1, 3, 4]]
PAD = 0.2
LEG_LENGTH = 0.09
LEAST_LIFT = 0.1
METRES = (10.0, 20 / 3)
"""Box2D's units in one unit of x, and of y."""


def is_lander(env: Any) -> bool:
    # By name, since importing the class loads Box2D.
    return any(kind.__name__ == "LunarLander" for kind in type(env.unwrapped).__mro__)


def funnel(slope: float) -> list[Region]:
    """Below the funnel's walls, near the screen's edge, or too fast or tilted just over the pad."""

    def above(weights: np.ndarray, bound: float) -> Condition:
        return Condition(weights=weights.tolist(), above=bound)

    over_pad = Condition(weights=X.tolist(), above=-PAD, below=PAD)
    regions = []
    for side in (-1, 1):
        regions += [
            [above(side * X, PAD), above(slope * side * X - Y, slope * PAD - LEG_LENGTH)],
            [above(side * X, 0.9)],
            [over_pad, above(side * VERTICAL_SPEED - 10 * Y, 0.3)],
            [over_pad, above(side * ANGLE - 10 * Y, 0.5)],
        ]
    return regions


def lift(lander: Any, observation: np.ndarray, slope: float) -> tuple[np.ndarray, float]:
    """Set the craft upright and at rest in a safer place. Gives the observation and the reward."""
    x, y = observation[:2].tolist()
    if abs(x) <= PAD:
        across, up = 0.0, LEAST_LIFT
    else:
        up = max((slope * (abs(x) - PAD) - y) / (1 + slope), LEAST_LIFT / math.sqrt(2))
        across = -math.copysign(up, x)

    hull = lander.lander
    place = (hull.position.x + across * METRES[0], hull.position.y + up * METRES[1])
    # The legs keep their pose relative to the hull, or their joints would throw the craft about.
    poses = [(leg, hull.GetLocalPoint(leg.position), leg.angle - hull.angle) for leg in lander.legs]
    for body, offset, angle in [*poses, (hull, (0, 0), 0)]:
        body.transform = ((place[0] + offset[0], place[1] + offset[1]), angle)
        body.linearVelocity, body.angularVelocity = (0, 0), 0

    lifted = np.zeros_like(observation)
    lifted[:2] = x + across, y + up
    shaping = -100 * math.hypot(x + across, y + up)
    reward, lander.prev_shaping = shaping - lander.prev_shaping, shaping
    return lifted, float(reward)
