"""Finds an environment's habits, by playing it with random actions."""

from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import count, islice
from typing import Any

import numpy as np

from core.common.errors import EnvError, InvalidError
from core.data.collector import noise_from
from core.data.habits import ENDLESS_STEPS
from core.data.simulators import FLAGS, Setup, Simulators
from core.envs.actions import MASK
from core.envs.blame import blaming_the_environment
from core.envs.observations import Arrays, require_finite
from core.jobs.checkpoints import Stateful
from core.nn.policy import RandomPolicy

COMPARED_STEPS, COMPARED_EPISODES = 24, 6
"""The most of each in a run that is compared with another."""
LOOK = 1_000
"""The most steps that are played to see a first episode through, where it is sure to end."""
KEY_STEPS = 5_000
"""The most that are played to see the cost's key."""
ACTIONS_AHEAD = 256
ENDED, FAILED = FLAGS.index("ended"), FLAGS.index("failed")

SHARED = "Instances of the environment disturb one another, so each runs in a process of its own."
UNREPEATABLE = (
    "The environment gave different episodes for the same seed and actions, so this job cannot be"
    " repeated exactly. In case its instances share state, each runs in a process of its own,"
    " which is slower. To mend both, draw all its randomness from self.np_random."
)


class Probe(Stateful):
    KEPT = ("habits", "steps", "failures")

    def __init__(self, setup: Setup) -> None:
        self.setup, self.habits = setup, setup.habits
        self.steps = self.failures = 0
        self._drew = False

    def run(self, see_an_end: bool = True) -> Generator[None]:
        """Fill in the setup's `habits`, a step at a time."""
        task, cost = self.setup.task, self.setup.cost
        if task.env and not (task.built_in and task.step_limit):
            yield from self._find_habits(see_an_end)
        if cost and cost.info:
            yield from self._find_key(cost.info)

    def _find_key(self, key: str) -> Generator[None]:
        """With a misspelt one, every budget would seem to be kept."""
        seen: set[str] = set()
        with closing(Simulators(self.setup)) as simulators:
            for _ in islice(self.play(simulators), KEY_STEPS):
                seen.update(simulators.run("keys", [0], [()])[0])
                if key in seen:
                    return
                yield
        raise InvalidError(
            f"params.cost.info: in {KEY_STEPS:,} steps, no info had the key '{key}'; they had"
            f" {sorted(map(str, seen))[:20]}. Check its spelling, and give it on every step"
        )

    def _find_habits(self, see_an_end: bool) -> Generator[None]:
        task = self.setup.task
        # So that the probe itself repeats. It stays on only if it was needed: it slows each step.
        self.habits.global_random = not task.built_in
        with closing(Simulators(self.setup)) as simulators:
            steps = self.play(simulators)
            first = yield from self._run(steps)
            unlimited = see_an_end and not task.step_limit
            while not self.habits.longest and self.steps < (ENDLESS_STEPS if unlimited else LOOK):
                next(steps)
                yield
            self.habits.endless |= unlimited and not self.habits.longest
            self.habits.global_random = self._drew or simulators.run("drew", [0], [()])[0]
        if task.built_in or (yield from self._repeats(first, in_company=True)):
            return
        self.habits.alone = True
        repeats = yield from self._repeats(first, in_company=False)
        self.habits.notes.append(SHARED if repeats else UNREPEATABLE)

    def _repeats(self, first: list, in_company: bool) -> Generator[None, None, bool]:
        """Whether a new instance does the same again, with or without another stepping between."""
        with closing(Simulators(self.setup)) as simulators:
            other = self.play(simulators, lane=1) if in_company else None
            try:
                again = yield from self._run(self.play(simulators, other=other))
            except EnvError:
                return False
        return again == first

    def _run(self, steps: Iterator[tuple[bytes, bool]]) -> Generator[None, None, list]:
        run = []
        for step in steps:
            run.append(step)
            yield
            if len(run) == COMPARED_STEPS or sum(ended for _, ended in run) == COMPARED_EPISODES:
                break
        return run

    def play(
        self, simulators: Simulators, lane: int = 0, other: Iterator | None = None
    ) -> Iterator[tuple[bytes, bool]]:
        """Episodes without end. Gives all that each step showed, and whether it was a last."""
        rng, waiting = np.random.default_rng(lane), list[Any]()
        for episode in count():
            [(seen, mask)] = simulators.run("reset", [lane], [(2 * episode + lane,)])
            shown = self._checked(seen)
            for length in count(1):
                if other:
                    next(other)
                if mask is not None or not waiting:
                    waiting = self._random_actions(rng, mask)
                [(seen, mask, reward, _, flags)] = simulators.run(
                    "step", [lane], [(waiting.pop(),)]
                )
                self.steps, self.failures = self.steps + 1, self.failures + bool(flags[FAILED])
                if flags[ENDED]:
                    self.habits.longest = max(self.habits.longest, length)
                    self._drew |= simulators.run("drew", [lane], [()])[0]
                yield shown + self._checked(seen, reward), bool(flags[ENDED])
                if flags[ENDED]:
                    break

    def _checked(self, observation: list, reward: float = 0) -> bytes:
        observations = self.setup.observations
        with blaming_the_environment():
            arrays = observations.check(observations.stack([observation]))
            rewards = require_finite(np.array([reward], float), "a reward")
        if (note := observations.beyond_bounds(arrays)) and not self.habits.notes:
            self.habits.notes.append(note)
        return b"".join(array.tobytes() for array in (*arrays.values(), rewards))

    def _random_actions(self, rng: np.random.Generator, mask: np.ndarray | None) -> list[Any]:
        actions, rows = self.setup.actions, ACTIONS_AHEAD if mask is None else 1
        inputs: Arrays = {"rows": np.zeros(rows)} if mask is None else {MASK: mask[None]}
        noise = noise_from(rng.random((rows, actions.size)), actions.parts)
        return actions.values(RandomPolicy(actions).act(inputs, noise, np.zeros(rows, bool)))
