"""What MCAD's handlers share: the line that awaits its sequel, and what is known of each AppWrapper."""

from msgspec import Struct

from sidecar.logs.record import Record
from sidecar.model.observations import Gone, Left, Placed, Retracted
from sidecar.model.reason import CAPACITY, Reason
from sidecar.schedulers.adapter import Adapter, Context
from sidecar.schedulers.mcad.diagnosis import Amounts, Figures
from sidecar.schedulers.mcad.reasons import lack_of_capacity

# Lines whose meaning depends on what follows them.
POPPED = "popped"  # Under a bare name. The next line may add the namespace.
FITS = "fits"  # Placed, unless a verdict follows. At some verbosities no line confirms it.
CHECKED = "checked"  # Reported as a success, but the quota check is still to come.
NEEDS_MORE = "needs more"  # Counts only if no verdict follows.

_COUNTED = "counted"  # That line was counted, so a verdict that comes late is not.

_MOST_NAMESAKES = 8
_MOST_SECONDS_IN_LINE = 86_400


class HeldLine(Struct):
    kind: str
    record: Record
    workload: str


def bare_name(workload: str) -> str:
    return workload.rpartition("/")[2]


class McadState(Adapter):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._figures = self.table("figures", 1000, lossy=True)  # The latest that fell short.
        self._allocatable: Amounts = ()  # From the line before the next figures.
        self._most_offered: Amounts = ()
        self._additional = self.table("additional", 1000, lossy=True)  # From this attempt's PR 678 line.
        self._last_reported = self.table("last reported", 10_000, lossy=True)  # Since the last attempt.
        self._namesakes = self.table("namesakes", 10_000, lossy=True)  # By bare name, latest last.
        self._last_noted: str | None = None  # As a namesake.
        self._in_line_until = self.table("in line until", saved=float)  # On the work clock.
        self._behind_mentioned_at: float | None = None
        self._held: HeldLine | None = None
        self._trying: str | None = None  # Its attempt is counted, and its figures are still to come.
        self._verdict_due = False
        for workload in self.waits.failed:  # A deletion may give only the bare name of one of these.
            self._note_namesake(workload)

    def flush(self) -> None:
        held, self._held = self._held, None
        if held is None:
            return
        kind, record, workload = held.kind, held.record, held.workload
        if kind == POPPED:
            self.waits.attempt(record, workload)
        elif kind == CHECKED:
            self._place(record, workload)
        elif kind == NEEDS_MORE:
            self._fail(record, workload, lack_of_capacity(self._figures_of(workload)))
            self._last_reported[workload] = _COUNTED
        else:
            self.observe(Retracted(workload))

    def _settle_held(self, record: Record, workload: str) -> None:
        """A further line about the held workload overrules the held one. A line about another settles it."""
        held = self._held
        if held and held.kind == POPPED and held.workload == bare_name(workload):
            self._attempt(record, workload)
        elif held and held.workload == workload:
            self._held = None
        elif held:
            self.flush()
        self._trying = None

    def _attempt(self, record: Record, workload: str) -> None:
        """Up to three lines announce one attempt, depending on release and verbosity."""
        if held := self._held:
            if held.kind == POPPED and held.workload == bare_name(workload):
                record, self._held = held.record, None
            self.flush()
        if self._trying != workload:
            self._trying = workload
            self._note_namesake(workload)
            self._additional.pop(workload, None)
            if self._last_reported.get(workload) != Gone:  # A deleted wrapper can be popped more than once.
                self._last_reported.pop(workload, None)
            self.waits.attempt(record, workload)

    def _figures_of(self, workload: str) -> Figures:
        # The PR 678 line leaves out any gap that is smaller than the idle amount.
        return self._figures.get(workload) or self._additional.get(workload) or Figures()

    def _verdict(self, record: Record, workload: str, reason: Reason) -> None:
        self._settle_held(record, workload)
        self._verdict_due = False
        record.variant = reason.variant or None
        if self._last_reported.pop(workload, None) != _COUNTED or reason.cause != CAPACITY:
            self._fail(record, workload, reason)
        self._additional.pop(workload, None)

    def _fail(self, record: Record, workload: str, reason: Reason) -> None:
        if reason.cause == CAPACITY:
            self.origin.visible = True
        self._note_namesake(workload)
        self.waits.refuse(record, workload, reason)
        self._in_line_until[workload] = self.waits.worked + _MOST_SECONDS_IN_LINE
        self._mention_those_behind()

    def _mention_those_behind(self) -> None:
        """While the first in the queue keeps failing, those behind it are neither tried nor mentioned."""
        worked, limits = self.waits.worked, self._in_line_until
        if (
            self._behind_mentioned_at is not None
            and worked - self._behind_mentioned_at < self.stale_after / 6
        ):
            return
        self._behind_mentioned_at = worked
        for workload in [workload for workload in limits if workload not in self.waits.failed]:
            del limits[workload]
        for workload in list(self.waits.failed):
            if workload not in limits:  # Known from another source, such as the pod before a restart.
                limits[workload] = worked + _MOST_SECONDS_IN_LINE
            if worked < limits[workload]:
                self.mention(workload)

    def _let_expire(self, workload: str) -> None:
        """Lets it expire even behind a failing wrapper, unless it is tried again."""
        if self.waits.find(workload):
            self._in_line_until[workload] = 0.0

    def _place(self, record: Record, workload: str) -> None:
        self._settle_held(record, workload)
        self._verdict_due = False
        if self._last_reported.get(workload) != Placed:
            self._leave(record, Placed, workload)

    def _gone(self, record: Record, workload: str) -> None:
        if self._held and self._held.workload == workload:
            self.flush()
        told = Gone in (self._last_reported.get(workload), self._last_reported.get(bare_name(workload)))
        if not told or self.waits.find(workload):
            self._leave(record, Gone, workload)

    def _leave(self, record: Record, kind: type[Left], workload: str) -> None:
        for table in (self._figures, self._additional, self._in_line_until):
            table.pop(workload, None)
        self._note_namesake(workload)
        self._last_reported[workload] = kind
        self.observe(kind(record, workload))

    def _note_namesake(self, workload: str) -> None:
        if workload == self._last_noted:
            return
        self._last_noted, name = workload, bare_name(workload)
        known = self._namesakes.get(name, ())
        if not known or known[-1] != workload:
            others = [other for other in known if other not in (workload, name)]
            self._namesakes[name] = [*others, workload][-_MOST_NAMESAKES:]
        self._namesakes.move_to_end(name)
