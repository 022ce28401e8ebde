"""Episodes in the caller's own environment, whether the agent is on a server or in a file."""

import random
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from reins.costs import Cost, meter
from reins.values import Space, flags, for_env, parts

if TYPE_CHECKING:
    from reins.vectors import Commanded


class Command(TypedDict, total=False):
    desired_return: float | None
    """The return to earn. By default, the agent's best."""
    desired_horizon: float | None
    """The steps to earn it in. By default, as many as suit the return."""
    max_cost: float | None
    """The most that the episode may cost, for an agent whose job had a cost."""


class Reply(TypedDict):
    action: Any
    """As in JSON: a number, a list or a dict."""
    probabilities: list[Any] | None
    command: Command | None
    in_range: bool
    familiar: bool | None


@dataclass(frozen=True)
class Episode:
    total_reward: float
    length: int
    terminated: bool
    """False if a limit on its steps cut it off."""
    command: Command | None
    """The command that it began with."""
    total_cost: float | None = None


class Player(ABC):
    fields: dict[str, Any]
    observation_space: Space
    action_space: Space

    @abstractmethod
    def _answer(self, queries: list[dict[str, Any]]) -> list[Reply]:
        """As the API's `/act/batch`."""

    def act(
        self,
        observation: Any,
        *,
        last_reward: float | None = None,
        last_cost: float | None = None,
        action_mask: Any = None,
        greedy: bool | None = None,
        seed: int | None = None,
        **command: Unpack[Command],
    ) -> Reply:
        """One action, with no state kept. A `pilot` keeps the command for you."""
        query = {"observation": observation, "command": command}
        query |= {"last_reward": last_reward, "last_cost": last_cost}
        mask = None if action_mask is None else flags(action_mask)
        return self._answer([query | {"action_mask": mask, "greedy": greedy, "seed": seed}])[0]

    def pilot(
        self, *, greedy: bool | None = None, seed: int | None = None, **command: Unpack[Command]
    ) -> Pilot:
        """For one episode in a loop of your own."""
        return Pilot(self, command, greedy, seed)

    def play(
        self,
        env: Any,
        *,
        greedy: bool | None = None,
        seed: int | None = None,
        max_steps: int | None = None,
        cost: Cost = None,
        **command: Unpack[Command],
    ) -> Episode:
        """One episode in a Gymnasium environment. `seed` settles its luck and the agent's draws."""
        seed = None if seed is None else int(seed)  # Gymnasium refuses NumPy's integers
        pilot = self.pilot(greedy=greedy, seed=seed, **command)
        observation, info = env.reset(seed=seed)
        reward, spent, total, total_cost, length, first = None, None, 0.0, 0.0, 0, None
        read_cost = self.meter(cost, command)
        while True:
            action = pilot.act(observation, reward, self.mask(env, info), spent)
            first = first or pilot.command
            observation, reward, terminated, truncated, info = step = env.step(action)
            reward, spent = float(reward), read_cost(step)
            total, total_cost, length = total + reward, total_cost + (spent or 0), length + 1
            if terminated or truncated or (max_steps is not None and length >= max_steps):
                costs = None if spent is None else total_cost
                return Episode(total, length, bool(terminated), first, costs)

    def meter(self, cost: Cost, command: Command) -> Any:
        """A function from what `step` gave to its cost."""
        needed = command.get("max_cost") is not None and bool(self.fields.get("budgeted"))
        return meter(cost, self.fields.get("cost"), needed)

    def mask(self, env: Any, info: dict[str, Any]) -> Any:
        """The environment's mask, from where training reads it, or None."""
        if not _has_choices(self.action_space):
            return None
        masker = env.has_wrapper_attr("action_masks") and env.get_wrapper_attr("action_masks")
        return masker() if callable(masker) else info.get("action_mask")

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool | None = None,
    ) -> tuple[Any, None]:
        """As a Stable-Baselines3 model. It is told no rewards, so it stays at its best command."""
        from reins.vectors import split, stack

        rows, batched = split(self.observation_space, observation)
        replies = self._answer([{"observation": row, "greedy": deterministic} for row in rows])
        actions = [for_env(self.action_space, reply["action"]) for reply in replies]
        return stack(actions) if batched else actions[0], None

    def commanded(self, env: Any, *, cost: Cost = None, **command: Unpack[Command]) -> Commanded:
        """A model and its environment in one, so that `predict` does see rewards and masks."""
        from reins.vectors import Commanded

        return Commanded(env, self, command, cost)


class Pilot:
    """Carries one episode's command from step to step."""

    def __init__(
        self, agent: Player, command: Command, greedy: bool | None, seed: int | None
    ) -> None:
        self.agent, self.greedy = agent, greedy
        self.command: Command | None = command
        """What remained of it at the last action."""
        self._draws = random.Random(None if seed is None else int(seed))

    def act(
        self,
        observation: Any,
        last_reward: float | None = None,
        action_mask: Any = None,
        last_cost: float | None = None,
    ) -> Any:
        """The action to hand to the environment. `last_reward` is what the one before it earned."""
        reply = self.agent.act(
            observation,
            last_reward=last_reward,
            last_cost=last_cost,
            action_mask=action_mask,
            greedy=self.greedy,
            seed=self._draws.getrandbits(63),
            **(self.command or {}),
        )
        self.command = reply["command"]
        return for_env(self.agent.action_space, reply["action"])


def _has_choices(space: Space) -> bool:
    if "spaces" in space:
        return any(map(_has_choices, parts(space).values()))
    return space["type"] != "Box"
