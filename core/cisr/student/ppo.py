"""The student: PPO on reward minus priced costs. A whole cohort learns in each array operation."""

import numpy as np

from core.cisr.inputs import Table, Vectors
from core.cisr.network import Network
from core.cisr.rollout import Rollout
from core.cisr.state import Stateful
from core.cisr.student.caution import Caution
from core.cisr.student.rewards import Incentives
from core.cisr.student.settings import Student
from core.envs.spaces import Actions
from core.learning.network import DivergedError


class Students(Stateful):
    KEPT = ("inputs", "actor", "critic", "incentives", "caution", "signal")

    def __init__(
        self,
        settings: Student,
        count: int,
        inputs: Table | Vectors,
        actions: Actions,
        view: np.ndarray | None,
        rng: np.random.Generator,
    ) -> None:
        self.settings, self.count, self.inputs, self.actions = settings, count, inputs, actions
        self.rng = rng
        self.actor = Network(count, [inputs.width, *settings.hidden, actions.width], rng)
        # In a table of values, a bias would wear away the optimism about states never visited.
        biased = bool(settings.hidden) or isinstance(inputs, Vectors)
        self.critic = Network(count, [inputs.width, *settings.hidden, 1], rng, biased)
        self.critic.offset[:] = settings.optimism
        self.incentives = Incentives(settings, count, inputs)
        self.caution = None if view is None else Caution(view, count, actions.width)
        self.signal = np.zeros((count, 0), np.float32)
        """The rewards that the rollout in hand is learned from."""
        self._mask = actions.split(np, np.zeros(actions.width, np.float32))[..., None]

    def log_policy(self, logits: np.ndarray) -> np.ndarray:
        """Logits [students, width, n] as log-probabilities [students, parts, options, n]."""
        logs = logits.reshape(self.count, self.actions.parts, self.actions.options, -1) + self._mask
        logs -= logs.max(2, keepdims=True)
        logs -= np.log(np.exp(logs).sum(2, keepdims=True))
        return logs

    def log_table(self) -> np.ndarray:
        """The log-policy in every state of a Discrete observation."""
        assert isinstance(self.inputs, Table)
        return self.log_policy(self.actor.forward(None))

    def act(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each lane's choices and their chance, from observations [students, lanes, size]."""
        logs = self.log_policy(self.inputs.apply(self.actor, numbers)[0]).transpose(0, 3, 1, 2)
        logs = logs.reshape(-1, self.actions.parts, self.actions.options)
        choices = self.actions.choose(np.exp(logs), self.rng.random(logs.shape[:2]))
        return choices, np.take_along_axis(logs, choices[..., None], -1).sum((1, 2))

    def review(self, rollout: Rollout, allowances: np.ndarray, progress: float) -> None:
        """Take in a new rollout, and work out the rewards to learn from."""
        self.inputs.observe(rollout.before)
        if self.caution:
            self.caution.observe(rollout)
        self.signal = self.incentives.signal(rollout, allowances, progress)

    def reprice(self, progress: float) -> None:
        """Twice a unit, between rollouts."""
        self.incentives.multipliers.update()
        if self.caution:
            weight = self.settings.caution * self.settings.strictness(progress)
            self.actor.offset = -weight * self.caution.risks()

    def learn(self, rollout: Rollout, progress: float) -> None:
        """One epoch of PPO. The advantages are estimated afresh for each."""
        settings = self.settings
        fade = 1 - progress if settings.anneal else 1.0
        values = self.inputs.apply(self.critic, rollout.before)[0][:, 0]
        onward = self.inputs.apply(self.critic, rollout.after)[0][:, 0]
        advantages = rollout.advantages(
            self.signal, values, onward, settings.discount, settings.gae_lambda
        )
        targets = values + advantages
        advantages -= advantages.mean(1, keepdims=True)
        advantages /= np.maximum(advantages.std(1, keepdims=True), settings.advantage_floor)

        order = self.rng.permutation(targets.shape[1])
        for batch in np.array_split(order, min(settings.minibatches, len(order))):
            before, choices, chances, advantage, target = (
                array.take(batch, 1)
                for array in (rollout.before, rollout.choices, rollout.chances, advantages, targets)
            )
            logits, back = self.inputs.apply(self.actor, before)
            slope = self.policy_slope(logits, choices, chances, advantage, settings.entropy * fade)
            self.actor.descend(back(slope), settings.learning_rate * fade)
            values, back = self.inputs.apply(self.critic, before)
            slope = (values - target[:, None]) / len(batch)
            self.critic.descend(back(slope), settings.value_learning_rate * fade)

    def policy_slope(
        self,
        logits: np.ndarray,
        choices: np.ndarray,
        chances: np.ndarray,
        advantages: np.ndarray,
        entropy_weight: float,
    ) -> np.ndarray:
        """The derivative by the logits of: -mean(clipped surrogate + weight × entropy)."""
        logs = self.log_policy(logits)
        policy = np.exp(logs)
        chosen = choices.mT[:, :, None] == np.arange(self.actions.options, dtype=np.int32)[:, None]
        ratio = np.exp(np.minimum((logs * chosen).sum((1, 2)) - chances, 20))
        unclipped = (ratio - 1) * np.sign(advantages) < self.settings.clip
        surrogate = (advantages * ratio * unclipped)[:, None, None] * (chosen - policy)
        entropy = policy * ((policy * logs).sum(2, keepdims=True) - logs)
        return (surrogate + entropy_weight * entropy).reshape(logits.shape) / -logits.shape[-1]

    def require_finite(self) -> None:
        if not all(np.isfinite(net.adam.weights).all() for net in (self.actor, self.critic)):
            raise DivergedError(
                "a student's weights are no longer finite; lower params.student.learning_rate,"
                " or raise params.student.reward_scale"
            )
