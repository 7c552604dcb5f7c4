"""What YARN's handlers share: who runs and in which queue, the step in progress, and the log's level."""

from msgspec import Struct

from sidecar.logs.record import Record
from sidecar.model.levels import DEBUG
from sidecar.model.observations import Placed, Refused
from sidecar.model.reason import Reason
from sidecar.schedulers.adapter import Adapter, Context
from sidecar.schedulers.yarn import limits, reasons

# The kinds of step that take several lines.
PLACEMENT, RESERVATION, FAIR_RESERVATION = "placement", "reservation", "fair reservation"


class Step(Struct):
    """A placement or a reservation, whose further lines may still come."""

    kind: str
    record: Record
    app: str | None
    lines: set[str] = set()  # Each kind of line comes once in a step.
    serial: str = ""
    queue: str | None = None
    node: str | None = None
    wanted: str = ""
    available: str = ""


def _seconds_apart(earlier: float | None, record: Record) -> float:
    return abs((record.second or 0) - (earlier or 0))


class YarnState(Adapter):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._dominant = context.config.yarn_calculator == "dominant"
        self._queues = self.table("queues")
        self._running = self.table("running")  # One that runs and wants more is no waiter.
        self._step: Step | None = None
        self._debug_at: float | None = None
        self._mid_stream = True  # The DEBUG line for the next INFO one may lie before where we began.

    def flush(self) -> None:
        step, self._step = self._step, None
        if step is None:
            return
        if step.kind != PLACEMENT:
            self._fail(step.record, step.app, self._reservation_reason(step), step.queue, node=step.node)
        elif step.app:
            self._report_placed(step.record, step.app, step.node)

    def _flush_if_old(self, record: Record) -> None:
        """Other threads write between the lines of a step, so it is given a second."""
        if self._step and _seconds_apart(self._step.record.second, record) > 1:
            self.flush()

    def _step_for(self, kind: str, line: str, record: Record, app: str | None) -> Step:
        """The open step if this line can belong to it, or else a new one."""
        self._note_level(record)
        self._flush_if_old(record)
        step = self._step
        if step is None or step.kind != kind or line in step.lines or step.app not in (None, app):
            self.flush()
            step = self._step = Step(kind, record.slim(), app)
        step.app = app
        step.lines.add(line)
        return step

    def _reservation_reason(self, step: Step) -> Reason:
        kind = limits.RESERVED if step.app else limits.NODE_FULL
        every_type = self._dominant or step.kind == FAIR_RESERVATION
        return reasons.does_not_fit(kind, step.wanted, step.available, every_type)

    def _report_placed(self, record: Record, app: str, node: str | None = None) -> None:
        self._running[app] = True
        self.observe(Placed(record, app, self._queues.get(app), node=node))

    def _learn_queue(self, app: str, queue: str | None) -> None:
        if queue and app not in self._queues:
            self._queues[app] = queue

    def _hold_back(self, record: Record, app: str, reason: Reason, queue: str | None = None) -> None:
        """A failure that shows that the application has no master."""
        self.flush()
        self._running.pop(app, None)
        self._fail(record, app, reason, queue)

    def _reject(self, record: Record, app: str | None, reason: Reason, queue: str | None = None) -> None:
        self.flush()
        record.variant = reason.variant
        queue = queue or self._queues.get(app or "")
        self.observe(Refused(record, app, limits.in_queue(reason, queue), queue, final=True))

    def _fail(
        self,
        record: Record,
        app: str | None,
        reason: Reason,
        queue: str | None = None,
        *,
        node: str | None = None,
        partition: str | None = None,
    ) -> None:
        if self._step:
            self.flush()
        self._note_level(record)
        record.variant = reason.variant
        queue = queue or self._queues.get(app or "")
        reason, waits = limits.in_queue(reason, queue), app not in self._running
        self.observe(Refused(record, app, reason, queue, waits=waits, node=node, partition=partition or None))

    def _note_level(self, record: Record) -> None:
        if record.site.level <= DEBUG:
            self._debug_at, self.origin.visible = record.second, True

    def _expect_debug(self, record: Record) -> None:
        """For an INFO line that at DEBUG always comes just after a line that we handle."""
        self._note_level(record)
        if not self._mid_stream and (self._debug_at is None or _seconds_apart(self._debug_at, record) > 60):
            self.too_quiet("set org.apache.hadoop.yarn.server.resourcemanager.scheduler to DEBUG")
        self._mid_stream = False
