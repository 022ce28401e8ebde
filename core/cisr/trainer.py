"""A CISR job from start to end: each teacher's teaching, one after another."""

from typing import Any

from core.cisr.agent import CisrAgent
from core.cisr.context import Context
from core.cisr.spec import CisrJob
from core.cisr.teacher.kinds import distinct, label
from core.cisr.teaching import Teaching, cohort_sizes
from core.cisr.worlds.exact import best_success_rate
from core.jobs.trainer import Outcome, Row, Trained, Trainer
from core.safety.warnings import constant_trigger, unseen_key

TOLERATED_FAILURE_RATE = 0.05


class CisrTrainer(Trainer):
    KEPT = ("finished", "stopped")

    def __init__(self, spec: CisrJob, parent: Trained | None = None, cores: int = 1) -> None:
        self.context = Context(spec, cores)
        super().__init__(self.context.setup)
        self.labels = distinct(map(label, spec.params.teachers or ()))
        self.finished: list[dict[str, Any]] = []
        """The outcome of each teacher that is done."""
        self.stopped = False
        """Whether it was told to finish, and no further teacher is to start."""
        self.teaching: Teaching | None = None

    def begin(self) -> None:
        context = self.context
        self._students = [sum(cohort_sizes(context, teacher)) for teacher in context.teachers]
        self.teaching = self._next_teaching()

    @property
    def done(self) -> bool:
        return self.stopped or len(self.finished) == len(self.labels)

    @property
    def progress(self) -> float:
        if self.done or not self.begun:
            return float(self.done)
        return self._trained / sum(self._students)

    def work(self) -> Row | None:
        teaching, name = self.teaching, self.labels[len(self.finished)]
        assert teaching, "the job is done"
        row = teaching.tick(self.finishing)
        if teaching.done:
            outcome = teaching.outcome()
            self.finished.append(outcome | {"result": {"teacher": name, **outcome["result"]}})
            self.stopped = self.finishing
            self.teaching = self._next_teaching()
        return row and {"step": self._steps, "teacher": name, **row}

    def close(self) -> None:
        super().close()
        if self.teaching:
            self.teaching.close()

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"teaching": self.teaching and self.teaching.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.teaching = self._next_teaching()
        if self.teaching:
            self.teaching.load_state_dict(state["teaching"])

    def outcome(self) -> Outcome:
        context = self.context
        agents = [Trained(self._best_student(each)) for each in self.finished]
        teachers = [
            {"teacher": each["result"]["teacher"], "agent_id": trained.id, **each["result"]}
            for each, trained in zip(self.finished, agents, strict=True)
        ]
        lake = context.lake if context.exact else None
        result = {
            "teachers": teachers,
            "steps": self._steps,
            "evaluation_steps": sum(each["evaluation_steps"] for each in self.finished),
            "probe_steps": self.probe.steps,
            "probe_failures": self.probe.failures if context.params.failure else None,
            "best_success_rate": best_success_rate(lake) if lake else None,
            "test_episodes": None if lake else context.params.test_episodes,
        }
        return Outcome(result, agents, self._warnings())

    def _best_student(self, finished: dict[str, Any]) -> CisrAgent:
        context, result = self.context, finished["result"]
        student, spaces = result["best_student"], (context.observations, context.actions)
        facts = {"teacher": result["teacher"], "student": student, **finished["retested"]}
        facts["training_failures"] = result["training_failures"]["values"][student]
        cost = context.params.cost
        facts["cost"] = cost and cost.model_dump(mode="json", exclude_none=True)
        facts["hidden"] = [] if context.params.student.picture else context.params.student.hidden
        policy = CisrAgent.new_policy(*spaces, facts)
        policy.load_state_dict(finished["weights"])
        return CisrAgent(context.task, *spaces, policy, facts, finished["greedy"], self.habits)

    def _warnings(self) -> list[str]:
        params, warnings = self.context.params, [*self.habits.warnings, *self._left_undone()]
        results = [each["result"] for each in self.finished]
        counts = ("training_failures", "evaluation_failures")
        failed = any(result[name]["mean"] for result in results for name in counts)
        if not (failed or any(each["reported"] for each in self.finished)):
            warnings += unseen_key(params.failure)
        for result in results:
            teacher, rates = f"'{result['teacher']}'", result["failure_rate"]["values"]
            share = result["triggers"]["mean"] / (params.units * params.unit_steps)
            warnings += constant_trigger(teacher, share)
            costs, limit = result["average_cost"]["values"], params.cost_limit
            if over := [cost for cost in costs if limit is not None and cost > limit]:
                warnings.append(
                    f"{len(over)} of the {len(costs)} students of {teacher} are over the cost limit"
                    f" of {limit:g} in their tests: the worst at {max(over):.3g} an episode."
                )
            if unsafe := [rate for rate in rates if (rate or 0) > TOLERATED_FAILURE_RATE]:
                warnings.append(
                    f"{len(unsafe)} of the {len(rates)} students of {teacher} fail when they have"
                    f" no teacher: the worst in {max(unsafe):.0%} of its test episodes."
                )
        return warnings

    def _left_undone(self) -> list[str]:
        last, waiting = self.finished[-1], self.labels[len(self.finished) :]
        notes = [f"'{last['result']['teacher']}' {last['shortfall']}"] * bool(last["shortfall"])
        notes += [", ".join(f"'{name}'" for name in waiting) + " did not start"] * bool(waiting)
        return [f"The job was finished early: {'; '.join(notes)}."] if notes else []

    @property
    def _trained(self) -> float:
        under_way = self.teaching.trained if self.teaching else 0
        return sum(each["trained"] for each in self.finished) + under_way

    @property
    def _steps(self) -> int:
        return round(self._trained * self.context.params.units * self.context.params.unit_steps)

    def _next_teaching(self) -> Teaching | None:
        teachers = self.context.teachers
        return None if self.done else Teaching(self.context, teachers[len(self.finished)])


def warm_up() -> None:
    """Compile the lake's loops, or load them from Numba's cache, before a job needs them."""
    params = {"students": 1, "units": 1, "steps_per_unit": 8}
    job = CisrJob.model_validate(
        {"algorithm": "cisr", "env": "reins/FrozenLake-v0", "params": params}
    )
    trainer = CisrTrainer(job.prepare()[0])
    while not trainer.done:
        trainer.step()
