class Pulse:
    """Moves whenever this process makes progress, which tells a slow simulator from a hung one."""

    beats = 0


pulse = Pulse()
