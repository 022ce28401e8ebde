"""The environments of one job: guarded and shaped for training, plain for evaluation."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter

import gymnasium as gym
import numpy as np

from core.episodes import Episodes, blaming_the_environment, play
from core.safety.guard import Guard
from core.safety.interventions import NONE, Intervention
from core.udrl import exploration
from core.udrl.agent import UdrlAgent
from core.udrl.spec import UdrlJob


class Arena:
    """Episodes come with `failures`, their count in each, and `rescued`, a flag on each step."""

    def __init__(self, spec: UdrlJob, step_limit: int) -> None:
        self.spec, self.step_limit = spec, step_limit
        self._pools: dict[int | None, list[gym.Env]] = {}

    def evaluate(self, agent: UdrlAgent, commands: np.ndarray, seeds: np.ndarray) -> Episodes:
        """Episodes as a user would play them: no teacher, and the environment's own limit."""
        return self._play(agent, commands, seeds, None, NONE)

    def practise(
        self,
        agent: UdrlAgent,
        commands: np.ndarray,
        at_top: np.ndarray,
        seeds: np.ndarray,
        intervention: Intervention,
    ) -> Episodes:
        """Episodes to learn from. They are `over` unless only `episode_limit` cut them short."""
        if not agent.specialised:
            return self._practise(agent, commands, at_top, seeds, intervention)
        # The specialist is judged by the top episodes, so it must have played them alone.
        casts = (agent.specialist(), at_top), (agent, ~at_top)
        return Episodes.join(
            [
                self._practise(player, commands[own], at_top[own], seeds[own], intervention)
                for player, own in casts
                if own.any()
            ]
        )

    def _practise(
        self,
        agent: UdrlAgent,
        commands: np.ndarray,
        at_top: np.ndarray,
        seeds: np.ndarray,
        intervention: Intervention,
    ) -> Episodes:
        params = self.spec.params
        restless = params.preset == "fast"
        stuck = partial(exploration.stuck, agent, commands, at_top) if restless else None
        episodes = self._play(agent, commands, seeds, params.episode_limit, intervention, stuck)
        episodes.each["at_top"] = at_top
        rewards, last = episodes.steps["reward"], episodes.ends - 1
        if params.timeout_reward is not None:
            rewards[last[~episodes.each["terminated"]]] += params.timeout_reward
        if params.delayed_reward:
            returns = episodes.returns
            rewards[:] = 0
            rewards[last] = returns
        if params.timeout_reward is not None:
            # A cut that settles the account is a true ending, with nothing to estimate beyond it.
            episodes.each["terminated"][:] = True
        # A restart is not valued as an ending, or it would be a way out of every cost to come.
        restarted = episodes.steps["rescued"][last] & (intervention.reset == "restart")
        episodes.each["terminated"][restarted] = False
        episodes.each["final"][restarted] = episodes.steps["numbers"][last[restarted]]
        episodes.each["over"] = episodes.each["terminated"] | (episodes.lengths >= self.step_limit)
        episodes.each["over"] |= params.delayed_reward & ~restarted  # once paid, no more is to come
        return episodes

    def _play(
        self,
        agent: UdrlAgent,
        commands: np.ndarray,
        seeds: np.ndarray,
        limit: int | None,
        intervention: Intervention,
        stuck: Callable | None = None,
    ) -> Episodes:
        envs = self._pool(limit, len(commands))
        guards = [env for env in envs if isinstance(env, Guard)]
        for guard in guards:
            guard.intervention, guard.failures = intervention, 0
        watch: Callable | None = attrgetter("rescued") if intervention.protects else None
        episodes = play(
            agent, envs, seeds.tolist(), commands, record=True, watch=watch, stuck=stuck
        )
        episodes.each["failures"] = np.array(
            [guard.failures for guard in guards] or [0] * len(envs)
        )
        episodes.steps["rescued"] = episodes.steps.pop("watched", np.zeros(episodes.ends[-1], bool))
        return episodes

    def _pool(self, limit: int | None, count: int) -> list[gym.Env]:
        pool, failure = self._pools.setdefault(limit, []), self.spec.params.failure
        with blaming_the_environment():
            while len(pool) < count:
                env = self.spec.task.make(limit)
                pool.append(Guard(env, failure) if failure or self.spec.params.teacher else env)
        return pool[:count]

    def close(self) -> None:
        while self._pools:
            for env in self._pools.popitem()[1]:
                env.close()
