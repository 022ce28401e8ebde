"""The student: PPO on reward minus priced costs. A whole cohort learns in each array operation."""

import numpy as np

from core.cisr.caution import Caution
from core.cisr.inputs import Table, Vectors
from core.cisr.multipliers import Multipliers
from core.cisr.network import Network
from core.cisr.rollout import Rollout
from core.cisr.settings import Student
from core.cisr.state import Stateful
from core.envs.spaces import Actions
from core.learning.network import DivergedError
from core.learning.returns import advantages as gae

LARGEST_REWARD = 10.0
"""In units of the reward scale, while that is still being estimated."""


class Students(Stateful):
    KEPT = (
        *("inputs", "actor", "critic", "multipliers", "caution"),
        *("visits", "power", "rollouts", "signal"),
    )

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
        self.critic = Network(count, [inputs.width, *settings.hidden, 1], rng)
        self.critic.offset[:] = settings.optimism
        self.multipliers = Multipliers(settings, count)
        self.caution = None if view is None else Caution(view, count, actions.width)
        self.visits = np.zeros((count, inputs.width * isinstance(inputs, Table)), np.int32)
        self.power, self.rollouts = np.zeros((count, 1)), 0
        """The mean square of the discounted return, over so many rollouts."""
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
        penalties = self.multipliers.charge(rollout, allowances, progress)
        rewards = self._scaled_rewards(rollout)
        self.signal = rewards - penalties + self._bonus(rollout, progress)
        if self.settings.forfeit:
            outlook = rewards.mean(1, keepdims=True) / max(1 - self.settings.discount, 1e-3)
            stopped = rollout.terminal & (rollout.failed | rollout.rescued)
            self.signal += np.minimum(outlook, 0) * stopped

    def reprice(self, progress: float) -> None:
        """Twice a unit, between rollouts."""
        self.multipliers.update()
        if self.caution:
            weight = self.settings.caution * self.settings.strictness(progress)
            self.actor.offset = -weight * self.caution.risks()

    def learn(self, rollout: Rollout, progress: float) -> None:
        """One epoch of PPO. The advantages are estimated afresh for each."""
        settings = self.settings
        fade = 1 - progress if settings.anneal else 1.0
        values = self.inputs.apply(self.critic, rollout.before)[0][:, 0]
        onward = self.inputs.apply(self.critic, rollout.after)[0][:, 0]
        advantages = self._advantages(rollout, self.signal, values, onward, settings.gae_lambda)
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

    def _scaled_rewards(self, rollout: Rollout) -> np.ndarray:
        if self.settings.reward_scale:
            return rollout.rewards / self.settings.reward_scale
        nothing = np.zeros_like(rollout.rewards)
        returns = self._advantages(rollout, rollout.rewards, nothing, nothing, 1.0)
        self.rollouts += 1
        self.power += (
            np.square(returns, dtype=float).mean(1)[:, None] - self.power
        ) / self.rollouts
        scaled = rollout.rewards / np.sqrt(np.where(self.power > 0, self.power, 1))
        return scaled.clip(-LARGEST_REWARD, LARGEST_REWARD).astype(np.float32)

    def _bonus(self, rollout: Rollout, progress: float) -> np.ndarray | float:
        """Without it, students settle down before they have ever seen the goal."""
        weight = self.settings.bonus * (1 - progress / self.settings.bonus_until)
        if weight <= 0 or not isinstance(self.inputs, Table):
            return 0.0
        firsts = self.inputs.width * np.arange(self.count)[:, None]
        places = firsts + self.inputs.index(rollout.after)
        np.add.at(self.visits.reshape(-1), places.ravel(), np.int32(1))
        earned = ~(rollout.rescued | rollout.failed)
        return weight / np.sqrt(self.visits.take(places), dtype=np.float32) * earned

    def _advantages(
        self,
        rollout: Rollout,
        rewards: np.ndarray,
        values: np.ndarray,
        onward: np.ndarray,
        trace_decay: float,
    ) -> np.ndarray:
        lasts = np.flatnonzero(rollout.breaks)
        finals = (onward * ~rollout.terminal).reshape(-1, 1)[lasts]
        steps = rewards.reshape(-1, 1), values.reshape(-1, 1), np.diff(lasts, prepend=-1)
        flat = gae(*steps, finals, self.settings.discount, trace_decay)
        return flat.reshape(rewards.shape).astype(np.float32)
