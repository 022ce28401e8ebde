"""The settings of a UDRL job."""

from typing import Annotated, Any, Literal

from pydantic import Field

from core.common.model import Folded, Model
from core.safety.plans import AnyPlan
from core.safety.rules import Rule

STRUCTURE = (
    "preset",
    "delayed_reward",
    "action_bins",
    "hidden_sizes",
    "gate_size",
    "return_scale",
    "horizon_scale",
)
"""The settings that give an agent's weights their meaning, so training on must keep them."""

Reward = Annotated[float, Field(ge=-1e12, le=1e12)]
Width = Annotated[int, Field(ge=1, le=1024)]


class UdrlParams(Model):
    """A setting left null takes the preset's default for the environment."""

    preset: Annotated[Literal["fast", "classic", "log"], Folded] = "fast"
    """`fast` needs no tuning. `classic` is the published recipe. A dataset always takes `log`."""
    total_steps: int | None = Field(None, ge=1, le=10**9)
    """The budget of environment steps, evaluation and calibration included."""
    target_return: Reward | None = None
    """Stop as soon as fresh episodes at the best command confirm this mean return."""
    episode_limit: int | None = Field(None, ge=1, le=10**7)
    """Training episodes are cut at this many steps. Scores keep the environment's own limit."""
    timeout_reward: Reward | None = None
    """Added to the last reward of a training episode that reaches its limit, then a true ending."""
    delayed_reward: bool = False
    """Hold all reward back until an episode's last step."""
    from_agent: str | None = Field(None, max_length=100)
    """The id of a stored agent to train on from, with its experience."""
    teacher: AnyPlan | None = None
    """Guards the training episodes: a name such as `back:6`, a fixed intervention or a schedule."""
    failure: Rule | None = None
    """What counts as a failure. Reins knows it for the lakes, the landers and some others."""
    cost: Rule | None = None
    """What a step costs. The agent's commands then take a budget, `max_cost`."""

    action_bins: int | None = Field(None, ge=2, le=101)
    """Cuts each number of a Box action into this many evenly spaced values. Null is continuous."""
    hidden_sizes: list[Width] | None = Field(None, min_length=1, max_length=6)
    """The widths of the hidden layers."""
    learning_rate: float | None = Field(None, gt=0, le=1)
    """Adam's step size. In the fast preset it falls towards 0 over the budget."""
    batch_size: int | None = Field(None, ge=1, le=8192)
    """Steps in one update."""
    episodes_per_round: int | None = Field(None, ge=1, le=256)
    """Episodes in a round. The fast preset plays so many side by side, up to 32, across rounds."""
    evaluate_every: int | None = Field(None, ge=0, le=10**6)
    """Rounds between evaluations at the best command, or 0 for none."""
    evaluation_episodes: int | None = Field(None, ge=1, le=64)
    """Episodes in one such evaluation."""
    calibration_share: float | None = Field(None, ge=0, le=0.5)
    """The share of the steps that goes to choosing and calibrating the stored agent."""

    discount: float | None = Field(None, gt=0, le=1)
    """Fast preset: the discount γ of the value estimate."""
    trace_decay: float | None = Field(None, ge=0, le=1)
    """Fast preset: the λ of the λ-returns."""
    ambition: float | None = Field(None, gt=0, le=20)
    """Fast preset: how far an action's target moves for one standard deviation of advantage."""
    label_smoothing: float | None = Field(None, ge=0, le=0.5)
    """Fast preset: keeps every action possible. It falls towards 0 over the budget."""
    steps_per_round: int | None = Field(None, ge=1, le=2**16)
    """Fast preset: steps played between two rounds of updates, over all episodes."""
    replay_ratio: float | None = Field(None, gt=0, le=256)
    """Fast preset: samples trained on for each step played."""
    curiosity: float | None = Field(None, ge=0, le=100)
    """Fast preset: the weight of unfamiliar states while rewards are sparse."""
    obedience_start: float | None = Field(None, ge=0, le=1)
    """Fast preset: the share of the budget after which lower commands are practised too."""
    obedience_share: float | None = Field(None, ge=0, le=0.9)
    """Fast preset: from then on, the share of steps that practise lower commands."""
    horizon_weight: float | None = Field(None, ge=0, le=10)
    """Fast preset: how much missing the horizon counts beside missing the return."""
    rescue_penalty: float | None = Field(None, ge=0, le=100)
    """Fast preset: what a teacher's rescue costs, as a share of the range of returns."""

    rounds: int | None = Field(None, ge=1, le=10**6)
    """Classic preset, and a dataset: stop after this many rounds (the paper's iterations)."""
    updates_per_round: int | None = Field(None, ge=1, le=10_000)
    """Classic preset: updates in one round."""
    warm_up_episodes: int | None = Field(None, ge=1, le=256)
    """Classic preset: episodes of random actions that first fill the buffer."""
    buffer_size: int | None = Field(None, ge=1, le=10_000)
    """Classic preset: how many of the highest-return episodes are kept."""
    last_few: int | None = Field(None, ge=1, le=10_000)
    """Classic preset: how many of the best episodes set the command to explore with."""
    segments: Annotated[Literal["to_end", "any"], Folded] | None = None
    """Classic preset: learn from segments that run to the episode's end, or from any."""
    return_scale: float | None = Field(None, gt=0, le=1000)
    """Classic preset: multiplies the desired return on its way into the network."""
    horizon_scale: float | None = Field(None, gt=0, le=1000)
    """Classic preset: multiplies the desired horizon likewise."""
    return_cap: Reward | None = None
    """Classic preset: the remaining desired return never rises above this."""
    gate_size: Width | None = None
    """Classic preset, and a dataset: the width of the state and command layers."""

    def facts(self) -> dict[str, Any]:
        """What the agent keeps of these settings."""
        kept = self.model_dump(include={*STRUCTURE, "return_cap"})
        cost = self.cost and self.cost.model_dump(mode="json", exclude_none=True)
        return kept | {"budgeted": bool(cost), "cost": cost}
