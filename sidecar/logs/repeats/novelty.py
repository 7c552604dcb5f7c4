"""Spares the search for repeats where there are none to find.

In a flood of new templates, a caller whose last few records were all new has its next ones forwarded with
no template. That ends at its first repeat: one that a hash of each record shows, or a sample's template.
"""

from collections.abc import Callable, Hashable, Sized

from sidecar.logs.record import CallSite, Record
from sidecar.logs.repeats.templates import Template

FLOOD_WINDOWS = 1000  # With fewer open, every record gets its template.
NEW_IN_A_ROW = 8
# Between samples, for as long as those are new. With the sample each is a prime, so as not to keep step with
# a cycle. It takes two samples to see that a caller has begun to repeat.
PASSES = (126, 126, 250, 508)
MOST_CALLERS = 4096
MOST_SEEN = 20_000


class Caller:
    """The records of one origin, level and caller, whatever their opening words."""

    __slots__ = ("busy", "new_in_a_row", "passes", "tally")

    def __init__(self) -> None:
        self.busy = False  # It had a new template in this window.
        self.new_in_a_row = 0
        self.passes = 0  # How many more may go out with no template.
        self.tally: Template | None = None  # It stands for those that do. None if it does not flood.

    def repeated(self) -> None:
        self.new_in_a_row, self.passes, self.tally = 0, 0, None


class Novelty:
    def __init__(self, window: float, windows: Sized, tally_for: Callable[[Record], Template]) -> None:
        self.callers: dict[Hashable, Caller] = {}
        self.seen: set[int] = set()  # Hashes of what was passed.
        # Passed records would have filled other tables by then. These empty them, or samples pile up there.
        self.when_full: list[Callable[[], None]] = []
        self._window = window
        self._windows = windows
        self._tally_for = tally_for
        self._sample_at = 0.0

    def flooding(self, site: CallSite, level: int) -> Caller | None:
        caller = self.callers.get((site.origin, site.caller, level))
        return caller if caller and caller.passes else None

    def passed(self, record: Record, digest: int) -> Template | None:
        """The tally to count it in, if it needs no template."""
        if not self.callers or (caller := self.flooding(record.site, record.level)) is None:
            return None
        if digest in self.seen:
            caller.repeated()
            return None
        self.make_room()
        self.seen.add(digest)
        caller.passes -= 1
        return caller.tally

    def make_room(self) -> None:
        if len(self.seen) >= MOST_SEEN:
            self.seen.clear()
            for forget in self.when_full:
                forget()

    def note(self, record: Record, template: Template) -> None:
        """Its template had to be worked out."""
        key = (record.site.origin, record.site.caller, record.level)
        caller = self.callers.get(key)
        if template.records:
            if caller:
                caller.repeated()
        elif (caller and caller.tally) or len(self._windows) >= FLOOD_WINDOWS:
            if caller is None:
                if len(self.callers) >= MOST_CALLERS:
                    return
                caller = self.callers[key] = Caller()
            caller.busy = True
            caller.new_in_a_row += 1
            if (samples := caller.new_in_a_row - NEW_IN_A_ROW) >= 0:
                caller.passes, caller.tally = PASSES[min(samples, len(PASSES) - 1)], self._tally_for(record)

    def sample_due(self, elapsed: float) -> None:
        """Once a window each caller is sampled, and those with nothing new are forgotten."""
        if elapsed < self._sample_at:
            return
        self._sample_at = elapsed + self._window
        for key, caller in list(self.callers.items()):
            if not caller.busy:
                del self.callers[key]
            caller.passes, caller.busy = 0, False
