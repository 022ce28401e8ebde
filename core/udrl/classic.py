"""The classic preset: Upside-Down RL as Srivastava et al. (2019) published it."""

import math

import numpy as np

from core.data.collector import COMMAND, Collector, Start
from core.data.steps import Recording, take
from core.envs.actions import MASK
from core.envs.observations import Arrays
from core.jobs.checkpoints import unpack
from core.jobs.trainer import Trained
from core.nn.adam import Adam
from core.nn.network import tensors
from core.udrl.agent import UdrlAgent
from core.udrl.hindsight import ReplayBuffer, misfit
from core.udrl.learner import SEEDS, Learner
from core.udrl.networks import GatedPolicy
from core.udrl.presets import ClassicSettings


class Classic(Learner):
    KEPT = ("rng", "policy", "optimiser", "buffer", "collector", "recording", "waiting", "updates")

    def __init__(
        self,
        agent: UdrlAgent,
        collector: Collector,
        settings: ClassicSettings,
        rng: np.random.Generator,
    ) -> None:
        assert isinstance(agent.policy, GatedPolicy)
        self.policy, self.collector = agent.policy, collector
        self.settings, self.rng = settings, rng
        self.optimiser = Adam(self.policy.parameters())
        self.buffer, self.recording = ReplayBuffer(), Recording()
        self.waiting = self.updates = 0
        """The round's episodes that have yet to begin, and its updates so far."""

    def collect(self, progress: float, intervention: int, room: int) -> Arrays:
        settings, collector, starts = self.settings, self.collector, {}
        if not self.recording.count:
            warm = len(self.buffer.lengths) > 0
            self.waiting = settings.episodes_per_round if warm else settings.warm_up_episodes
            self.waiting = max(1, min(self.waiting, room // self.fewest_steps))
        for lane in collector.idle[: self.waiting]:
            seed = int(self.rng.integers(SEEDS))
            command = [*self._explore(), *[math.inf] * bool(collector.setup.cost)]
            starts[lane] = Start(seed, command, False, intervention)
        self.waiting -= len(starts)
        collector.start(starts)
        steps = collector.step(self.policy, lockstep=False)
        self.recording.add(steps)
        return steps | {"lower": np.zeros_like(steps["ended"])}

    @property
    def fewest_steps(self) -> int:
        setup, latest = self.collector.setup, self.buffer.lengths[: self.settings.last_few]
        return int(latest.max()) if setup.unbounded and len(latest) else setup.longest

    def _explore(self) -> list[float]:
        """A return a little above those of the best episodes, in their mean time."""
        if not len(self.buffer.lengths):
            return [1.0, 1.0]
        few = self.settings.last_few
        returns, horizon = self.buffer.returns[:few], self.buffer.lengths[:few].mean().round()
        return [float(returns.mean() + returns.std() * self.rng.random()), float(horizon)]

    def collected(self, room: int) -> bool:
        return not (self.waiting or self.collector.playing.any())

    def learn(self, progress: float) -> float:
        settings = self.settings
        if self.recording.count:
            self._remember(self.recording.drain())
        batch = self.buffer.segments(self.rng, settings.batch_size, settings.segments == "to_end")
        if not self.collector.masked:
            batch.pop(MASK, None)
        loss = misfit(self.policy(given := tensors(batch)), given)
        self.updates = (self.updates + 1) % settings.updates_per_round
        return self.optimiser.descend(loss, settings.learning_rate)

    @property
    def learned(self) -> bool:
        return not self.updates

    def _remember(self, steps: Arrays) -> None:
        if cut := self.collector.setup.cut:  # an episode that was seen not to end is longer
            steps = take(steps, steps["length"] <= cut)
            steps["ended"] |= steps["length"] == cut
        paid = steps["return"] * steps["ended"] if self.settings.delayed_reward else steps["reward"]
        kept = {name: steps[name] for name in (*self.collector.inputs, "action") if name != COMMAND}
        # The paper's observations go in as they are, but bytes of an image would saturate it.
        if self.collector.setup.observations.images and not len(self.buffer.lengths):
            self.policy.state.observe(tensors(kept))
        lengths, kept["reward"] = steps["length"][steps["ended"]], paid
        if self.collector.setup.cost:
            kept["cost"] = steps["cost"]
            self.policy.measure_costs(steps["spent"][steps["ended"]])
        self.buffer.keep_best(kept, lengths, self.settings.buffer_size)

    def ladder(self, rungs: int) -> np.ndarray:
        returns, few = self.buffer.returns, self.settings.last_few
        desired = np.unique(np.linspace(returns[-1], returns[:few].mean(), rungs))
        return self.buffer.ladder(desired, few)

    def frontier(self, rungs: int) -> np.ndarray:
        return self.buffer.frontier(np.linspace(0.05, 1, rungs), self.settings.last_few)

    def experience(self) -> dict:
        return self.buffer.state_dict()

    def inherit(self, parent: Trained) -> None:
        self.policy.load_state_dict(parent.agent.policy.state_dict())
        # Returns that were earned under other settings say nothing of what can be earned here.
        if parent.experience and parent.agent.task == self.collector.setup.task:
            buffer = unpack(parent.experience)
            self.buffer.keep_best(buffer["steps"], buffer["lengths"], self.settings.buffer_size)
