"""Says that a workload began to wait, waits for another reason, or stopped waiting."""

from sidecar.core.clock import Timeline
from sidecar.core.events import GONE, SCHEDULED, Reason
from sidecar.core.levels import INFO, WARNING
from sidecar.core.output import NOTICE, Output
from sidecar.core.record import Record
from sidecar.core.stats import Stats
from sidecar.core.text import duration
from sidecar.core.waiter import Waiter

NEVER = float("inf")


class Notices:
    def __init__(
        self,
        *,
        window: float,
        most: int,
        timeline: Timeline,
        stats: Stats,
        outputs: list[Output],
    ) -> None:
        self.least_level = INFO
        self._window = window
        self._most = most
        self._timeline = timeline
        self._stats = stats
        self._outputs = outputs
        self.closes_at = NEVER
        self._sent = 0
        self._withheld = 0
        self._last_withheld: Record | None = None
        # Who has changed reason in this window, with the record of a further change if there was one.
        self._changed: dict[Waiter, Record | None] = {}
        self._said: set[tuple[str | None, ...]] = set()

    def waiting(self, record: Record, waiter: Waiter) -> None:
        assert waiter.reason
        if waiter.announced is None:
            self._announce(record, waiter, WARNING, "is waiting")
        elif waiter in self._changed:
            self._changed[waiter] = record.slim()
        elif self._announce(record, waiter, INFO, "is waiting for another reason"):
            self._changed[waiter] = None

    def ended(self, record: Record, waiter: Waiter, kind: str, node: str | None, waited: float) -> None:
        if waiter.reason is None and waiter.announced is None:
            return
        if kind == SCHEDULED:
            outcome = f"was scheduled on {node}" if node else "was scheduled"
        else:
            outcome = "is gone" if kind == GONE else "is no longer mentioned, and presumed gone,"
        after = "" if record.time is None else f" after {duration(waited)}"
        text = f"{waiter.workload} {outcome}{after}".rstrip(",")
        self._send(record, INFO, text, waiter.scheduler, waiter.workload)

    def untracked(
        self,
        record: Record,
        scheduler: str,
        workload: str | None,
        queue: str | None,
        reason: Reason,
        final: bool,
    ) -> None:
        """A failure that leaves no waiter behind is told once a window."""
        key = (scheduler, workload, queue, reason.signature)
        if key not in self._said:
            who = workload or (f"work in queue {queue}" if queue else "unnamed work")
            verb = "was rejected" if final else "had a failed attempt" if workload else "is waiting"
            text = f"{who} {verb}: {reason.text}"
            if self._send(record, WARNING, text, scheduler, workload):
                self._said.add(key)

    def withdraw(self, waiter: Waiter) -> None:
        self._changed.pop(waiter, None)

    def close_window(self) -> None:
        changed, self._changed = self._changed, {}
        for waiter, record in changed.items():
            if record and waiter.reason and waiter.reason.signature != waiter.announced:
                self._announce(record, waiter, INFO, "is waiting for another reason")
        if record := self._last_withheld:
            text = f"{self._withheld} more notices were left out, past {self._most} in one window"
            self._outputs.append(
                Output(NOTICE, WARNING, record, text, {"workload": None, "omitted": self._withheld})
            )
        self.closes_at, self._sent, self._withheld, self._last_withheld = NEVER, 0, 0, None
        self._said.clear()

    def _announce(self, record: Record, waiter: Waiter, level: int, verb: str) -> bool:
        assert waiter.reason
        waiter.announced = waiter.reason.signature
        text = f"{waiter.workload} {verb}: {waiter.reason.text}"
        return self._send(record, level, text, waiter.scheduler, waiter.workload)

    def _send(self, record: Record, level: int, text: str, scheduler: str, workload: str | None) -> bool:
        if level < self.least_level:
            return False
        if self.closes_at == NEVER:
            self.closes_at = self._timeline.elapsed + self._window
        if self._sent >= self._most:
            self._stats.limits_hit["notices"] += 1
            self._withheld += 1
            self._last_withheld = record
            return False
        self._sent += 1
        self._stats.notices += 1
        output = Output(NOTICE, level, record, text, {"workload": workload})
        output.scheduler = scheduler
        self._outputs.append(output)
        return True
