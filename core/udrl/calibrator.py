"""The scored episodes of a UDRL job, played with no teacher, in stages:

check      the best command, while it still learns
baseline   random actions, once
choose     drawn against likeliest actions
calibrate  each command of the ladder
frontier   each budget, in a job with a cost
score      the best command
"""

from typing import Any

import numpy as np

from core.data.collector import Collector, Start
from core.data.evaluation import Episode, Evaluation, column
from core.data.habits import ENDLESS_STEPS
from core.data.simulators import Setup
from core.jobs.checkpoints import Stateful
from core.jobs.statistics import is_better
from core.nn.policy import RandomPolicy
from core.udrl import calibration
from core.udrl.agent import UdrlAgent
from core.udrl.calibration import Command
from core.udrl.learner import SEEDS

BASELINE_SHARE, BASELINE_EPISODES = 0.005, 200
"""The most of the budget, and the most episodes, that go to random actions."""
FEWEST_BASELINE_STEPS = 100
FAIRLY_SURE = 0.7
"""That the other way of acting is better. Keeping the worse one is the only mistake to fear."""


class Calibrator(Stateful):
    KEPT = ("rng", "evaluation", "played", "stage", "ceiling", "ladder", "frontier", "greedy")

    def __init__(
        self, agent: UdrlAgent, setup: Setup, lanes: int, cores: int, rng: np.random.Generator
    ) -> None:
        self.agent, self.setup, self.rng = agent, setup, rng
        self.evaluation = Evaluation(Collector(setup, lanes, cores, agent))
        self.played: dict[str, list[Episode]] = {}
        self.stage, self.ceiling = "", 0.0
        """The stage under way, and the `_spent` that it must not pass."""
        self.ladder: list[Command] = []
        self.frontier: list[Command] = []
        """The commands to calibrate, once learning has ended."""
        self.greedy = not agent.actions.parts

    @property
    def _spent(self) -> int:
        """Seeing that an episode does not end is not charged to a budget."""
        return self.evaluation.steps - ENDLESS_STEPS * self.setup.habits.endless

    def returns(self, stage: str) -> np.ndarray:
        return column(self.played.get(stage, ()), "return")

    def play(self, stage: str, starts: list[Start], room: float) -> None:
        self.stage, self.ceiling = stage, self._spent + int(room)
        self.evaluation.plan(starts)

    def starts(self, commands: list[Command]) -> list[Start]:
        return [Start(int(self.rng.integers(SEEDS)), each, self.greedy) for each in commands]

    def tick(self, longest: int) -> bool:
        """Whether the stage has ended. `longest` is the steps to allow for one of its episodes."""
        stage, evaluation, room = self.stage, self.evaluation, self.ceiling - self._spent
        if evaluation.done:
            self.played[stage] = [*self.played.get(stage, ()), *evaluation.episodes[0]]
            return True
        if stage == "baseline":
            evaluation.step(RandomPolicy(self.agent.actions), room, self.setup.longest)
            return False
        if stage == "score" and not evaluation.episodes[0]:
            room = max(room, longest)  # however small the budget, an agent needs its figure
        evaluation.step(self.agent.policy, room, longest)
        return False

    def begin_baseline(self, total_steps: int, room: int) -> None:
        starts = self.starts([[1.0] * self.agent.command_size] * BASELINE_EPISODES)
        share = max(BASELINE_SHARE * total_steps, FEWEST_BASELINE_STEPS) + self.setup.longest
        self.play("baseline", [start._replace(greedy=False) for start in starts], min(share, room))

    def begin_next(self, allowance: float, room: int, longest: int, choose: bool = True) -> bool:
        """Whether there is a further stage of calibration. They aim at `allowance` steps in all.

        A quarter go to choosing, half to the ladder and a quarter to the score. Any frontier takes
        as many as those together. `room` is the most steps that are left.
        """
        played, (*lower, top), spare = self.played, self.ladder, float(room - longest)
        if self.frontier:
            allowance, spare = allowance / 2, spare / (1 if "calibrate" in played else 2)
        if "choose" not in played:
            lap = [each for command in lower[::-2] for each in (top, command)] or [top]
            commands = calibration.laps(
                self.frontier[1::2] or lap, allowance / 8, 1 if lower else 4
            )
            starts = self.starts(commands * choose)
            pairs = [start._replace(greedy=way) for start in starts for way in (False, True)]
            self.play("choose", pairs, spare * (0.3 if lower else 0.5))
        elif "calibrate" not in played:
            ways = [calibration.served(played["choose"][way::2], top) for way in (0, 1)]
            self.greedy ^= bool(is_better(ways[not self.greedy], ways[self.greedy], FAIRLY_SURE))
            commands = calibration.laps(self.ladder[::-1], allowance / 2, 2) if lower else []
            self.play("calibrate", self.starts(commands), spare * 0.75)
        elif self.frontier and "frontier" not in played:
            commands = calibration.laps(self.frontier, allowance, 2)
            self.play("frontier", self.starts(commands), spare * 0.85)
        elif "score" not in played:
            best = calibration.best_command(played["calibrate"], top)
            commands = calibration.laps([best], allowance / (4 if lower else 2), 8)
            self.play("score", self.starts(commands), room)
        else:
            return False
        return True

    def facts(self) -> dict[str, Any]:
        tried = [*self.played["calibrate"], *self.played.get("frontier", ())]
        facts = calibration.summarise(tried, self.played["score"], self.setup)
        random = self.returns("baseline")
        return facts | ({"random_return": float(random.mean())} if len(random) else {})

    def warnings(self, facts: dict[str, Any]) -> list[str]:
        return calibration.warnings(facts, self.returns("score"), self.returns("baseline"))
