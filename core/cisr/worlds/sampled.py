"""Any Gymnasium environment: steps come from the collector, and tests are sampled episodes."""

from contextlib import closing
from dataclasses import replace

import numpy as np

from core.cisr.agent import StudentPolicy
from core.cisr.student.settings import Student
from core.cisr.worlds.world import Scores, World, best_of
from core.data.collector import Collector, Start
from core.data.evaluation import Episode, Evaluation, column
from core.data.simulators import Setup
from core.data.steps import Recording
from core.envs.observations import Arrays
from core.jobs.statistics import is_better
from core.safety.interventions import Intervention

CHOOSING_EPISODES = 24
"""The most in which each way of acting is tried."""
SEEDS = 2**31


class SampledWorld(World):
    KEPT = (
        *("collector", "recording", "evaluation", "picks"),
        *("episodes", "stages", "greedy", "means", "counted", "reported"),
    )

    def __init__(
        self,
        setup: Setup,
        options: list[Intervention],
        settings: Student,
        students: int,
        cores: int,
        cost_limit: float | None,
        rng: np.random.Generator,
    ) -> None:
        self.students, self.lanes, self.rng = students, settings.lanes, rng
        self.cost_limit = cost_limit
        guarded = replace(
            setup,
            interventions=options,
            episode_limit=settings.episode_limit,
            timeout_reward=settings.timeout_reward,
        )
        self.collector, self.recording = (
            Collector(guarded, students * self.lanes, cores),
            Recording(),
        )
        self.evaluation = Evaluation(Collector(setup, students * self.lanes, cores), students)
        self.picks = np.zeros(students, int)
        self.episodes = 0
        self.stages: list[str] = []
        """What is left of the test under way."""
        self.greedy = np.full(students, not setup.actions.parts)
        self.means = np.zeros((2, 4, students))
        """Of the test and of the retest: the success rates, returns, costs and failure rates."""
        self.counted = np.zeros(students, int)
        """The evaluation's failures before the test under way."""

    @property
    def evaluation_steps(self) -> int:  # type: ignore[override]
        return self.evaluation.steps

    def start_unit(self, picks: np.ndarray) -> None:
        """Episodes run on, since one may outlast a unit, unless their intervention changes."""
        options = self.collector.setup.interventions
        changed = [options[new] != options[old] for new, old in zip(picks, self.picks, strict=True)]
        self.picks = picks
        self._start(np.flatnonzero(np.repeat(changed, self.lanes)).tolist())

    def _start(self, lanes: list[int]) -> None:
        picks = {lane: int(self.picks[lane // self.lanes]) for lane in lanes}
        starts = {lane: Start(self._seed(), intervention=picks[lane]) for lane in lanes}
        self.collector.start(self.collector.staggered(starts, self.lanes))

    def _seed(self) -> int:
        return int(self.rng.integers(SEEDS))

    def collect(self, policy: StudentPolicy, length: int) -> tuple[Arrays, Arrays] | None:
        collector = self.collector
        self._start(collector.idle)
        self.recording.add(collector.step(policy))
        if self.recording.count < length * collector.lanes:
            return None
        following = {name: rows.copy() for name, rows in collector.seen.items()}
        steps = self.recording.drain()
        self.reported |= bool(steps["reported"].any())
        return self._by_student(steps), self._by_student(following)

    def _by_student(self, arrays: Arrays) -> Arrays:
        return {name: x.reshape(self.students, -1, *x.shape[1:]) for name, x in arrays.items()}

    def start_test(self, episodes: int, final: bool, retest: bool) -> None:
        self.episodes, self.counted = episodes, self.evaluation.failures.copy()
        self.stages = [*["choose"] * final, "test", *["retest"] * retest]
        self._plan()

    def _plan(self) -> None:
        (successes, returns, costs, _), plans = self.means[0], []
        stage, best = self.stages[0], best_of(successes, returns, costs, self.cost_limit)
        for student, greedy in enumerate(self.greedy.tolist()):
            count = min(self.episodes, CHOOSING_EPISODES) if stage == "choose" else self.episodes
            seeds = [self._seed() for _ in range(count * (stage != "retest" or student == best))]
            ways = (False, True) if stage == "choose" else (greedy,)
            plans.append([Start(seed, greedy=way) for seed in seeds for way in ways])
        self.evaluation.plan(*plans)

    def test(self, policy: StudentPolicy) -> Scores | None:
        if not self.evaluation.done:
            self.evaluation.step(policy)
            return None
        played, stage = self.evaluation.episodes, self.stages.pop(0)
        if stage == "choose":
            pairs = zip(played, self.greedy, strict=True)
            self.greedy ^= [_switches(*pair, self.cost_limit) for pair in pairs]
        else:
            self.means[int(stage == "retest") :] = np.transpose([_means(own) for own in played])
        if self.stages:
            self._plan()
            return None
        (successes, returns, costs, failure_rates), retested = self.means.copy()
        failures = self.evaluation.failures - self.counted
        return Scores(
            successes, returns, failure_rates, costs, failures, self.greedy.copy(), *retested[:3]
        )

    def close(self) -> None:
        with closing(self.collector):
            self.evaluation.collector.close()


def _means(episodes: list[Episode]) -> list[float]:
    columns = (
        column(episodes, "success"),
        column(episodes, "return"),
        column(episodes, "cost"),
        column(episodes, "failures") > 0,
    )
    return [values.mean() if episodes else np.nan for values in columns]


def _switches(pairs: list[Episode], greedy: bool, cost_limit: float | None) -> bool:
    """Whether the other way of acting succeeds more often, or as often and earns more.

    A cost limit comes before both.
    """
    usual, other = pairs[int(greedy) :: 2], pairs[int(not greedy) :: 2]
    costs = column(other, "cost").mean(), column(usual, "cost").mean()
    if cost_limit is not None and max(costs) > cost_limit:
        return bool(costs[0] < costs[1])
    successes = column(other, "success"), column(usual, "success")
    as_safe = successes[0].sum() >= successes[1].sum()
    returns = column(other, "return"), column(usual, "return")
    return is_better(*successes) or (as_safe and is_better(*returns))
