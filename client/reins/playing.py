"""Episodes in the caller's own environment, whether the agent is on a server or in a file."""

import random
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from reins.values import Space, flags, for_env, parts

if TYPE_CHECKING:
    from reins.vectors import Commanded


class Command(TypedDict, total=False):
    desired_return: float | None
    """The return to earn. By default, the agent's best."""
    desired_horizon: float | None
    """The steps to earn it in. By default, as many as suit the return."""


class Reply(TypedDict):
    action: Any
    """As in JSON: a number, a list or a dict."""
    probabilities: list[Any] | None
    command: Command | None
    in_range: bool


@dataclass(frozen=True)
class Episode:
    total_reward: float
    length: int
    terminated: bool
    """False if a limit on its steps cut it off."""
    command: Command | None
    """The command that it began with."""


class Player(ABC):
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
        action_mask: Any = None,
        greedy: bool | None = None,
        seed: int | None = None,
        **command: Unpack[Command],
    ) -> Reply:
        """One action, with no state kept. A `pilot` keeps the command for you."""
        query = {"observation": observation, "command": command, "last_reward": last_reward}
        mask = None if action_mask is None else flags(action_mask)
        return self._answer([query | {"action_mask": mask, "greedy": greedy, "seed": seed}])[0]

    def pilot(
        self, *, greedy: bool | None = None, seed: int | None = None, **command: Unpack[Command]
    ) -> "Pilot":
        """For one episode in a loop of your own."""
        return Pilot(self, command, greedy, seed)

    def play(
        self,
        env: Any,
        *,
        greedy: bool | None = None,
        seed: int | None = None,
        max_steps: int | None = None,
        **command: Unpack[Command],
    ) -> Episode:
        """One episode in a Gymnasium environment. `seed` settles its luck and the agent's draws."""
        seed = None if seed is None else int(seed)  # Gymnasium refuses NumPy's integers
        pilot = self.pilot(greedy=greedy, seed=seed, **command)
        observation, info = env.reset(seed=seed)
        reward, total, length, first = None, 0.0, 0, None
        while True:
            action = pilot.act(observation, reward, self.mask(env, info))
            first = first or pilot.command
            observation, reward, terminated, truncated, info = env.step(action)
            reward = float(reward)
            total, length = total + reward, length + 1
            if terminated or truncated or (max_steps is not None and length >= max_steps):
                return Episode(total, length, bool(terminated), first)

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

    def commanded(self, env: Any, **command: Unpack[Command]) -> "Commanded":
        """A model and its environment in one, so that `predict` does see rewards and masks."""
        from reins.vectors import Commanded

        return Commanded(env, self, command)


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
        self, observation: Any, last_reward: float | None = None, action_mask: Any = None
    ) -> Any:
        """The action to hand to the environment. `last_reward` is what the one before it earned."""
        reply = self.agent.act(
            observation,
            last_reward=last_reward,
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
