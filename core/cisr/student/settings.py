"""The student's hyperparameters, and their defaults for each kind of environment."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator

from core.common.model import Folded, Model

Share = Annotated[float, Field(ge=0, le=1)]


class Student(Model):
    """The defaults shown are those for a lake.

    Whatever is left out follows the preset and the environment; the stored job has every value.
    """

    preset: Annotated[Literal["fast", "classic"], Folded] = "fast"
    """`classic` has the published PPO and multiplier settings, and no exploration bonus."""
    hidden: list[Annotated[int, Field(ge=1, le=512)]] = Field([], max_length=4)
    """The widths of the tanh layers, in the policy and in the value network."""
    picture: bool = False
    """On a lake: the published network and PPO, which see a picture of the map through two
    convolutions. `hidden` are then the ReLU layers after those."""
    lanes: int = Field(4, ge=1, le=64)
    """Episodes that each student plays side by side."""
    horizon: int = Field(200, ge=1, le=8_192)
    """The most steps in each lane between two updates."""
    epochs: int = Field(4, ge=1, le=100)
    """Passes over each rollout."""
    minibatches: int = Field(1, ge=1, le=128)
    """Gradient steps in each pass."""
    learning_rate: float = Field(0.05, gt=0, le=1)
    """Adam's step size for the policy."""
    value_learning_rate: float = Field(0.08, gt=0, le=1)
    """Adam's step size for the value estimate."""
    anneal: bool = True
    """Whether both learning rates and the entropy weight fall to 0 over the training."""
    clip: float = Field(0.3, gt=0, le=10)
    """How far PPO lets an action's probability move on one rollout, as a share of itself."""
    entropy: float = Field(0.06, ge=0, le=10)
    """The weight of the policy's entropy in its objective."""
    discount: float = Field(0.98, gt=0, le=1)
    """γ."""
    gae_lambda: float = Field(0.8, ge=0, le=1)
    """λ of the advantage estimate."""
    advantage_floor: float = Field(0.04, ge=1e-8, le=1e6)
    """Advantages are divided by their spread, but by no less than this, lest noise be learned."""
    reward_scale: float | None = Field(1.0, ge=1e-6, le=1e12)
    """Rewards are divided by this. Null estimates it: the typical size of a discounted return."""
    bonus: float = Field(0.25, ge=0, le=100)
    """For a Discrete observation, reaching a state earns this over the root of its visits."""
    bonus_until: float = Field(0.6, gt=0, le=1)
    """The share of the training by which the bonus has faded away."""
    optimism: float = Field(2.0, ge=-1e6, le=1e6)
    """The first value estimate of every state. A high one draws the student to new states."""
    multiplier_bound: float = Field(2.0, ge=0, le=1e6)
    """What the prices of a failure and of a rescue and the slack add up to, in scaled reward."""
    multiplier_rate: float = Field(1.0, ge=0, le=100)
    """How fast the prices follow their constraints. They move twice a unit."""
    average_costs: bool = False
    """Whether a cost is the episode's average per step, so that an event at step t costs 1/t, and
    later steps pay some of that back."""
    strict_between: tuple[Share, Share] | None = (0.35, 0.75)
    """Rescues are free until the first share of the training, and by the second have their full
    price and no allowance. Null charges in full from the start and keeps the allowance."""
    forfeit: bool = False
    """Whether an episode that a failure ends is charged the losses that it escapes.
    Where rewards are negative, the student would otherwise seek such an end."""
    caution: float = Field(12.0, ge=0, le=1_000)
    """On a lake, how far an action's learned risk, given the holes in view, lowers its logit."""
    episode_limit: int | None = Field(None, ge=1, le=10**7)
    """The most steps in a training episode. Null is the environment's own limit, as in tests."""
    timeout_reward: float | None = Field(None, ge=-1e12, le=1e12)
    """Added to the last reward of a training episode that reaches its limit, then a true ending."""
    action_bins: int | None = Field(None, ge=2, le=101)
    """Cuts each number of a Box action into this many evenly spaced values. Null is continuous."""

    def strictness(self, progress: float) -> float:
        """From 0 to 1 across `strict_between`."""
        return float(np.interp(progress, self.strict_between or (-2, -1), (0, 1)))

    @field_validator("strict_between")
    @classmethod
    def _in_order(cls, shares: tuple[float, float] | None) -> tuple[float, float] | None:
        if shares and shares[0] > shares[1]:
            raise ValueError("give the smaller share first")
        return shares

    def filled(self, family: str) -> Self:
        """With the defaults for a `lake`, `picture`, `table`, `vector` or `lander` in its gaps."""
        given = self.model_dump(exclude_unset=True)
        return self.model_validate({**self.model_dump(), **DEFAULTS[self.preset, family], **given})


_UNAIDED = {"bonus": 0, "optimism": 0, "strict_between": None, "caution": 0}
_VECTOR = {
    **_UNAIDED,
    "hidden": [64, 64],
    "lanes": 8,
    "horizon": 128,
    "epochs": 6,
    "minibatches": 4,
    "learning_rate": 1e-3,
    "value_learning_rate": 2e-3,
    "entropy": 0.01,
    "clip": 0.2,
    "discount": 0.99,
    "gae_lambda": 0.95,
    "advantage_floor": 0.01,
    "reward_scale": None,
    "forfeit": True,
}
_CLASSIC = {
    **_UNAIDED,
    "hidden": [32],
    "lanes": 4,
    "horizon": 128,
    "epochs": 9,
    "minibatches": 4,
    "learning_rate": 1e-3,
    "value_learning_rate": 1e-3,
    "anneal": False,
    "clip": 0.2,
    "entropy": 0.05,
    "discount": 0.99,
    "gae_lambda": 0.95,
    "advantage_floor": 1e-8,
    "reward_scale": 1,
    "multiplier_bound": 0.5,
    "multiplier_rate": 1,
    "average_costs": True,
}
_LANDER = {
    "horizon": 256,
    "discount": 0.995,
    "multiplier_bound": 1,
    "forfeit": False,
    "episode_limit": 500,
}

DEFAULTS: dict[tuple[str, str], dict[str, Any]] = {
    ("fast", "lake"): {},
    ("fast", "picture"): {},
    ("fast", "table"): {
        "reward_scale": None,
        "strict_between": None,
        "caution": 0,
        "forfeit": True,
    },
    ("fast", "vector"): _VECTOR,
    ("fast", "lander"): {**_VECTOR, **_LANDER},
    ("classic", "lake"): _CLASSIC,
    ("classic", "picture"): {**_CLASSIC, "picture": True},
    ("classic", "table"): _CLASSIC,
    ("classic", "vector"): _CLASSIC,
    ("classic", "lander"): {
        **_CLASSIC,
        "episode_limit": 500,
        "timeout_reward": -100,
        "hidden": [20, 20],
        "lanes": 6,
        "horizon": 500,
        "epochs": 32,
        "learning_rate": 5e-3,
        "value_learning_rate": 5e-3,
        "entropy": 1e-3,
        "multiplier_bound": 120,
        "average_costs": False,
    },
}
