"""What an environment turned out to be like, which settles how it is run."""

from dataclasses import dataclass, field

ENDLESS_STEPS = 100_000
"""An episode with no limit of its own that lasts this long is taken not to end."""
GIVEN_LIMIT = 1_000


@dataclass
class Habits:
    alone: bool = False
    """Whether each instance needs a process of its own."""
    global_random: bool = False
    """Whether it draws from the global random generators."""
    endless: bool = False
    """Whether an episode was seen not to end. All are then cut at GIVEN_LIMIT."""
    longest: int = 0
    """The longest episode that was seen to end, where the environment has no step limit."""
    notes: list[str] = field(default_factory=list)

    @property
    def warnings(self) -> list[str]:
        endless = (
            f"An episode had not ended after {ENDLESS_STEPS:,} steps, so episodes are cut at"
            f" {GIVEN_LIMIT:,}, and returns are over so many. For another limit, register the"
            " environment with max_episode_steps."
        )
        return [*self.notes, *[endless] * self.endless]

    def state_dict(self) -> dict:
        return vars(self).copy()

    def load_state_dict(self, state: dict) -> None:
        vars(self).update(state)
