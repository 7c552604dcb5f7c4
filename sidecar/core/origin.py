"""What is known about the process behind one source."""

from sidecar.core.clock import SourceClock


class Origin:
    __slots__ = ("active", "clock", "name", "scheduler", "verbosity", "visible")

    def __init__(self, name: str) -> None:
        self.name = name
        self.clock = SourceClock()
        self.scheduler: str | None = None  # The last one that its messages pointed to.
        self.active = True  # False for a standby, or after a lost lease.
        self.verbosity: int | None = None  # From the start-up flags, if they were seen.
        self.visible = True  # False when it runs too quietly to reveal shortages.
