"""Any Gymnasium environment: steps are played in lockstep, and tests are sampled episodes."""

from collections.abc import Callable

import numpy as np

from core.cisr.rollout import Rollout
from core.cisr.student.ppo import Students
from core.cisr.worlds.lanes import Lanes
from core.cisr.worlds.world import Scores, World
from core.common.snapshot import Snapshot
from core.envs.spaces import Observations
from core.safety.guard import Guard
from core.safety.interventions import Intervention

STEPS_A_CALL = 64


class SampledWorld(World):
    KEPT = ("picks", "owed", "sums", "episodes")

    def __init__(
        self,
        make: Callable[[int | None], Guard],
        observations: Observations,
        options: list[Intervention],
        students: Students,
        rng: np.random.Generator,
    ) -> None:
        self.options, self.settings, self.rng = options, students.settings, rng
        self.shape = (students.count, self.settings.lanes)
        count, actions = students.count * self.settings.lanes, students.actions
        self.training = Lanes(
            lambda: make(self.settings.episode_limit), count, observations, actions
        )
        self.trial = Lanes(lambda: make(None), count, observations, actions)
        self.picks = np.zeros(students.count, int)
        self.episodes = 0
        self.owed = np.zeros(count, int)
        """The test episodes that each lane has yet to finish. A fixed share keeps out a bias
        towards short ones."""
        self.sums = np.zeros((3, count))

    def start_unit(self, picks: np.ndarray) -> None:
        self.picks = picks
        self._protect()
        self._reset(self.training, np.arange(len(self.owed)))

    def collect(self, students: Students, rollout: Rollout) -> None:
        lanes, everyone = self.training, np.arange(len(self.owed))
        timeout_reward = self.settings.timeout_reward
        for _ in range(min(self._lockstep_rounds(), rollout.length - rollout.filled)):
            before = lanes.numbers.copy()
            choices, chances = students.act(before.reshape(*self.shape, -1))
            rewards, (terminal, cut, failed, rescued) = lanes.step(everyone, choices)
            totals = lanes.totals
            if timeout_reward is not None:
                change = np.where(cut & ~terminal, timeout_reward - rewards, 0)
                rewards, totals, terminal = rewards + change, totals + change, terminal | cut
            rollout.append(
                before=before,
                choices=choices,
                chances=chances,
                after=lanes.numbers,
                rewards=rewards,
                failed=failed,
                rescued=rescued,
                terminal=terminal,
                ended=terminal | cut,
                ages=lanes.ages,
                totals=totals,
            )
            self._reset(lanes, np.flatnonzero(terminal | cut))

    def start_test(self, episodes: int) -> None:
        students, lanes = self.shape
        self.episodes = episodes
        self.owed = np.tile((episodes + np.arange(lanes)) // lanes, students)
        self.sums[:] = 0
        self._reset(self.trial, np.flatnonzero(self.owed))

    def test(self, students: Students) -> Scores | None:
        lanes = self.trial
        for _ in range(self._lockstep_rounds()):
            live = np.flatnonzero(self.owed)
            if not len(live):
                sums = self.sums.reshape(3, *self.shape).sum(-1)
                episodes = self.episodes or np.nan
                return Scores(sums[0] / episodes, sums[1] / episodes, sums[2])
            choices, _ = students.act(lanes.numbers.reshape(*self.shape, -1))
            _, (terminal, cut, failed, _) = lanes.step(live, choices[live])
            self.sums[2, live] += failed
            for lane in live[terminal | cut].tolist():
                self.sums[:2, lane] += lanes.guards[lane].succeeded, lanes.totals[lane]
                self.owed[lane] -= 1
                lanes.retire(lane)
                if self.owed[lane]:
                    self._reset(lanes, np.array([lane]))
        return None

    def save(self) -> Snapshot:
        return Snapshot.join(
            own=super().save(), training=self.training.save(), trial=self.trial.save()
        )

    def load(self, snapshot: Snapshot) -> None:
        super().load(snapshot.part("own"))
        self._protect()
        self.training.load(snapshot.part("training"))
        self.trial.load(snapshot.part("trial"))

    def close(self) -> None:
        self.training.close()
        self.trial.close()

    def _lockstep_rounds(self) -> int:
        return max(1, STEPS_A_CALL // len(self.owed))

    def _protect(self) -> None:
        self.training.protect([self.options[pick] for pick in self.picks.repeat(self.shape[1])])

    def _reset(self, lanes: Lanes, which: np.ndarray) -> None:
        for lane in which.tolist():
            lanes.reset(lane, int(self.rng.integers(2**31)))
