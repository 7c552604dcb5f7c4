"""What is known about the process behind one source."""

from sidecar.core.clock import SourceClock

MOST_SAID_ONCE = 64


class Origin:
    __slots__ = ("active", "clock", "name", "said_once", "scheduler", "verbosity", "visible")

    def __init__(self, name: str) -> None:
        self.name = name
        self.clock = SourceClock()
        self.scheduler: str | None = None  # The last one that its messages pointed to.
        self.active = True  # False for a standby, or after a lost lease.
        self.verbosity: int | None = None  # From the start-up flags, if they were seen.
        self.visible = True  # False when it runs too quietly to reveal shortages.
        self.said_once: set[str] = set()  # The kinds of record, forwarded only once, that have been.

    def say_once(self, kind: str) -> bool:
        """True the first time, and each time for a kind that there is no room to remember."""
        if kind in self.said_once:
            return False
        if len(self.said_once) < MOST_SAID_ONCE:
            self.said_once.add(kind)
        return True
