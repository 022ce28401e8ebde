"""What a job says when its safety figures may not mean what they seem to."""

from core.safety.rules import Rule

NEARLY_ALWAYS = 0.8


def unseen_key(failure: Rule | None) -> list[str]:
    """For a job that saw neither a failure nor the rule's key, which would pass for safety."""
    if not (failure and failure.info):
        return []
    return [
        f"No failure was counted, and no step's info had the key '{failure.info}'; check the"
        " spelling of params.failure.info."
    ]


def constant_trigger(teacher: str, share_of_steps: float) -> list[str]:
    if share_of_steps < NEARLY_ALWAYS:
        return []
    return [
        f"A trigger of {teacher} held on {share_of_steps:.0%} of the training steps, so little"
        " could be learned. Check that it watches the right number, on the right side of its bound."
    ]
