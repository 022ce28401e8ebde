"""The one collector: episodes in lanes side by side, so that one forward pass serves them all."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch

from core.common.errors import EnvError
from core.data.habits import ENDLESS_STEPS, GIVEN_LIMIT
from core.data.processes import Processes
from core.data.simulators import FLAGS, Setup, Simulators
from core.data.steps import take
from core.envs.actions import MASK
from core.envs.blame import blaming_the_environment
from core.envs.observations import Arrays, require_finite
from core.nn.policy import Policy

COMMAND = "command"
DRAWS_AHEAD = 64
RUNAWAY = 4
"""An episode may never end if it is this many times as long as any that has."""


class Commander(Protocol):
    @property
    def command_size(self) -> int: ...

    def advance(self, command: Sequence[float], reward: float, cost: float) -> Sequence[float]: ...


class Start(NamedTuple):
    """An episode to play. Its seed alone settles its environment's luck and its action draws."""

    seed: int
    command: Sequence[float] = ()
    greedy: bool = False
    intervention: int = 0
    """An index into the setup's."""
    cut: int | None = None
    """Ends it early, in place of the setup's."""
    hold: int = 1
    """Each draw of noise lasts so many steps."""

    @property
    def typical(self) -> bool:
        """Whether its return says what the policy earns."""
        return not self.cut and self.hold == 1


def noise_from(uniforms: np.ndarray, parts: int) -> np.ndarray:
    """As `Distribution.sample` takes it: the columns after the discrete `parts` become normal."""
    noise = np.minimum(uniforms, 1 - 2**-24).astype(np.float32)
    if noise.shape[-1] > parts:
        inside = torch.from_numpy(np.maximum(noise[..., parts:], 2**-24))
        noise[..., parts:] = torch.special.ndtri(inside).numpy()
    return noise


class Collector:
    """Episodes run on for as long as they last, whatever the learner does between two steps.

    The `commander` moves commands on after each step, for agents that take them.
    """

    def __init__(
        self, setup: Setup, lanes: int, cores: int = 1, commander: Commander | None = None
    ) -> None:
        self.setup, self.lanes, self._commander = setup, lanes, commander
        spread = cores > 1 or setup.habits.alone
        self.simulators = Processes(setup, cores) if spread else Simulators(setup)
        self.inputs = setup.observations.blank(lanes)
        """What the policy sees next in each lane."""
        if setup.actions.mask_size:
            self.inputs[MASK] = np.ones((lanes, setup.actions.mask_size), bool)
        self._commands: list[Sequence[float]] = []
        if commander:
            self._commands = [[1] * commander.command_size] * lanes
            self.inputs[COMMAND] = np.array(self._commands, np.float32)
        self.masked = False
        """Whether the environment has ever given a mask."""
        self.starts, self._fresh = [Start(0)] * lanes, True
        self.playing, self._greedy = np.zeros((2, lanes), bool)
        self.lengths, self.failures = np.zeros((2, lanes), int)
        self.returns, self.costs = np.zeros((2, lanes))
        self._dice: dict[int, np.random.Generator] = {}
        self._noise = np.zeros((lanes, DRAWS_AHEAD, setup.actions.size), np.float32)
        self._played: list[list[list[float]]] = [[] for _ in range(lanes)]
        self._every_lane = np.arange(lanes)

    @property
    def idle(self) -> list[int]:
        return (~self.playing).nonzero()[0].tolist()

    @property
    def seen(self) -> Arrays:
        """The `inputs`, less the masks of an environment that gives none."""
        return {name: rows for name, rows in self.inputs.items() if name != MASK or self.masked}

    def staggered(self, starts: dict[int, Start], share: int) -> dict[int, Start]:
        """For learners, each with a `share` of the lanes: long first episodes end in turn.

        In step with each other, the lanes would show the learner one season at a time.
        """
        setup, first, self._fresh = self.setup, self._fresh, self._fresh and not starts
        if not first or setup.longest <= GIVEN_LIMIT or setup.timeout_reward is not None:
            return starts
        cuts = {lane: setup.longest * (lane % share) // share or None for lane in starts}
        return {lane: start._replace(cut=cuts[lane]) for lane, start in starts.items()}

    def start(self, starts: dict[int, Start]) -> None:
        """Begin an episode in each of these lanes."""
        if not starts:
            return
        lanes = list(starts)
        asked = [(start.seed, start.intervention) for start in starts.values()]
        self._see(lanes, *zip(*self.simulators.run("reset", lanes, asked), strict=True))
        for lane, start in starts.items():
            self.starts[lane], self._played[lane] = start, []
            self._dice[lane] = np.random.default_rng([start.seed, 1])
            self.playing[lane], self._greedy[lane] = True, start.greedy
            self.lengths[lane] = self.failures[lane] = self.returns[lane] = self.costs[lane] = 0
            if self._commander:
                self.inputs[COMMAND][lane] = self._commands[lane] = start.command

    def runaways(self) -> np.ndarray:
        """The lanes whose episode may never end."""
        setup = self.setup
        most = max(RUNAWAY * setup.longest, GIVEN_LIMIT) if setup.unbounded else np.inf
        return (self.playing & (self.lengths > most)).nonzero()[0]

    def step(self, policy: Policy, lockstep: bool = True) -> Arrays:
        """One step of each episode under way.

        Unless in `lockstep`, a runaway is followed alone, so that finding out costs only its steps.

        Gives the policy's inputs, and the `lane`, `action`, `reward`, `cost` and FLAGS, with the
        episode's `length`, `return` and `spent` cost so far.
        """
        lanes = self.playing.nonzero()[0]
        if not lockstep and self.setup.unbounded and len(runaways := self.runaways()):
            lanes = runaways[:1]
        self._draw_ahead(lanes)
        noise = self._noise[self._every_lane, self.lengths % DRAWS_AHEAD]
        # Idle lanes go through the network too: its rounding depends on the number of rows.
        actions = policy.act(self.seen, noise, self._greedy)[lanes]
        return take(self.inputs, lanes) | self._play(lanes, actions, self.setup.cut)

    def _draw_ahead(self, lanes: np.ndarray) -> None:
        actions = self.setup.actions
        for lane in lanes[self.lengths[lanes] % DRAWS_AHEAD == 0].tolist():
            uniforms = self._dice[lane].random((DRAWS_AHEAD, actions.size))
            held = np.arange(DRAWS_AHEAD) // self.starts[lane].hold
            self._noise[lane] = noise_from(uniforms, actions.parts)[held]

    def _play(self, lanes: np.ndarray, actions: np.ndarray, cut: int | None = None) -> Arrays:
        setup, listed = self.setup, lanes.tolist()
        cuts = [self.starts[lane].cut or cut or math.inf for lane in listed]
        lasts = (self.lengths[lanes] + 1 >= cuts).tolist()
        rows = actions.tolist()
        asked = list(zip(setup.actions.values(rows), lasts, strict=True))
        replies = self.simulators.run("step", listed, asked)
        observations, masks, earned, costs, flags = zip(*replies, strict=True)
        self._see(lanes, observations, masks)
        with blaming_the_environment():
            rewards = require_finite(np.array(earned, float).reshape(len(lanes)), "a reward")
            steps = dict(zip(FLAGS, np.array(flags, bool).T, strict=True))
        if setup.timeout_reward is not None:
            rewards += setup.timeout_reward * (steps["ended"] & ~steps["terminated"])
            steps["terminated"] = steps["ended"]
        for lane, action in zip(listed, rows, strict=True):
            self._played[lane].append(action)
        self.returns[lanes] = steps["return"] = self.returns[lanes] + rewards
        steps["cost"] = np.array(costs)
        self.costs[lanes] = steps["spent"] = self.costs[lanes] + steps["cost"]
        self.lengths[lanes] = steps["length"] = self.lengths[lanes] + 1
        self.failures[lanes] += steps["failed"]
        self.playing[lanes] = ~steps["ended"]
        if setup.unbounded:
            habits, lengths = setup.habits, steps["length"]
            habits.longest = int(lengths.max(where=steps["ended"], initial=habits.longest))
            habits.endless = bool(lengths.max(where=~steps["ended"], initial=0) >= ENDLESS_STEPS)
        if commander := self._commander:
            for lane, reward, cost in zip(listed, rewards.tolist(), costs, strict=True):
                self._commands[lane] = commander.advance(self._commands[lane], reward, cost)
            self.inputs[COMMAND][:] = self._commands
        return steps | {"lane": lanes, "action": actions, "reward": rewards}

    def _see(self, lanes: Any, observations: Sequence[list], masks: Sequence[Any]) -> None:
        with blaming_the_environment():
            arrays = self.setup.observations.stack(observations)
        for name, rows in self.setup.observations.check(arrays).items():
            self.inputs[name][lanes] = rows
        self.masked = self.masked or any(mask is not None for mask in masks)
        if self.masked:
            for lane, mask in zip(lanes, masks, strict=True):
                self.inputs[MASK][lane] = True if mask is None else mask

    def close(self) -> None:
        self.simulators.close()

    def state_dict(self) -> dict[str, Any]:
        """Few simulators can save their state, so an episode is saved as its start and actions."""
        episodes = {
            lane: [self.starts[lane], np.array(self._played[lane], np.float32)]
            for lane in np.flatnonzero(self.playing).tolist()
        }
        return {"episodes": episodes, "masked": self.masked, "fresh": self._fresh}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.masked, self._fresh = state["masked"], state["fresh"]
        starts = {lane: Start(*start) for lane, (start, _) in state["episodes"].items()}
        played = {lane: actions for lane, (_, actions) in state["episodes"].items()}
        self.start(starts)
        with suppress(EnvError):
            for t in range(max(map(len, played.values()), default=0)):
                going = [lane for lane in played if t < len(played[lane]) and self.playing[lane]]
                if going:
                    self._draw_ahead(np.array(going))
                    self._play(np.array(going), np.array([played[lane][t] for lane in going]))
        # An environment with randomness beyond its seed may have ended, or refused an action.
        lost = [i for i in played if not self.playing[i] or self.lengths[i] < len(played[i])]
        self.start({lane: starts[lane] for lane in lost})
