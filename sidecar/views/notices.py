"""Says that a workload began to wait, waits for another reason, or stopped waiting."""

from collections.abc import Iterable
from functools import partial

from msgspec.structs import replace

from sidecar.logs.output import NOTICE, Extra, Output
from sidecar.logs.record import record_at
from sidecar.model.clock import Timeline
from sidecar.model.events import GONE
from sidecar.model.levels import INFO, WARNING
from sidecar.model.sighting import Sighting
from sidecar.model.stats import Stats
from sidecar.model.transitions import (
    Began,
    Changed,
    Ended,
    Event,
    Forgotten,
    HandedOver,
    NameChanged,
    Rebuffed,
    Refusal,
    Restored,
    Shed,
    Transitions,
    WaiterTransition,
)
from sidecar.model.waiter import Waiter
from sidecar.views import notice_wording as wording
from sidecar.views.owner_notices import OwnerNotices
from sidecar.views.rows import notice_fields
from sidecar.views.withdrawals import Withdrawals

NEVER = float("inf")
_BY_AN_AUTOSCALER = "announced by an autoscaler"  # Its scheduler's first reason is then no news.


class Notices:
    def __init__(
        self,
        transitions: Transitions,
        *,
        window: float,
        most: int,
        timeline: Timeline,
        stats: Stats,
        outputs: list[Output],
    ) -> None:
        self.least_level = INFO
        self._transitions = transitions
        self.closes_at = NEVER
        self._window = window
        self._most = most
        self._timeline = timeline
        self._stats = stats
        self._outputs = outputs
        self._sent = 0
        self._withheld = 0
        self._last_withheld: Sighting | None = None
        # Who has changed reason in this window, with the sighting of a further change if there was one.
        self._changed: dict[Waiter, Sighting | None] = {}
        self._said: set[int] = set()  # Hashes, since names and reasons may be long.
        self.by_owner: OwnerNotices | None = None
        self._withdrawals = Withdrawals(transitions, self._told_by_name)  # Before `_forget`.
        transitions.listen(self._waiting, Began, Changed)
        transitions.listen(self._restored, Restored)
        transitions.listen(self._shed, Shed)
        transitions.listen(self._handed_over, HandedOver)
        transitions.listen(self._ended, Ended)
        transitions.listen(self._forget, Forgotten, NameChanged)  # Readers know it only by the old name.
        transitions.listen(self._rebuffed, Rebuffed)

    def group_by_owner(self, wanted: bool, waiters: Iterable[Waiter]) -> None:
        if wanted and not self.by_owner:
            self.by_owner = OwnerNotices(self._timeline, self._stats, self._put, self._open_window)
            if self._sighted not in self._transitions.listeners(Event):  # The default does not pay for it.
                self._transitions.listen(self._sighted, Event, Refusal)
            for waiter in waiters:
                if waiter.last_notice is not None and not waiter.origin.retold:
                    self.by_owner.adopt(waiter)
        elif self.by_owner and not wanted:
            self.by_owner.close()
            self.by_owner = None

    def close_due(self, elapsed: float) -> None:
        if elapsed < self.closes_at:
            return
        changed, self._changed = self._changed, {}
        for waiter, at in changed.items():
            if at and waiter.reason and waiter.reason.signature != waiter.last_notice:
                self._announce(at, waiter, INFO, wording.CHANGED)
        if self.by_owner:
            self.by_owner.close()
        if at := self._last_withheld:
            text = wording.left_out(self._withheld, self._most)
            extra = {"workload": None, "owner": None, "diagnosis": None, "omitted": self._withheld}
            self._outputs.append(Output(NOTICE, WARNING, record_at(at), text, extra))
        self.closes_at, self._sent, self._withheld, self._last_withheld = NEVER, 0, 0, None
        self._said.clear()

    def _waiting(self, change: Changed) -> None:
        at, waiter, before = change.at, change.waiter, change.before
        if self.by_owner and not at.origin.retold:
            if waiter.reason and waiter.refused:
                waiter.last_notice = waiter.reason.signature
            if waiter.last_notice is not None:
                self.by_owner.waiting(at, waiter)
            return
        if not (waiter.reason and waiter.refused):
            return
        announced = waiter.last_notice
        if announced is None:
            self._announce(at, waiter, WARNING, wording.WAITING)
        elif announced is _BY_AN_AUTOSCALER:
            waiter.last_notice = waiter.reason.signature
        elif waiter.reason.signature == (before.signature if before else announced):
            return
        elif before and before.stands_for(waiter.reason):
            waiter.last_notice = waiter.reason.signature
        elif waiter in self._changed:
            self._changed[waiter] = at.slim()
        elif self._announce(at, waiter, INFO, wording.CHANGED):
            self._changed[waiter] = None

    def _sighted(self, event: Event) -> None:
        if self.by_owner:
            self.by_owner.sighted(event)

    def _restored(self, restoration: Restored) -> None:
        if (waiter := restoration.waiter).refused:
            waiter.last_notice = waiter.reason.signature if waiter.reason else ""
            if self.by_owner:
                self.by_owner.adopt(waiter)

    def _shed(self, shed: Shed) -> None:
        if (
            (waiter := shed.waiter).reason
            and waiter.last_notice is not None
            and not self._changed.get(waiter)
        ):
            waiter.last_notice = waiter.reason.signature  # The one before may be long.

    def _handed_over(self, handover: HandedOver) -> None:
        if handover.before.last_notice is not None:
            handover.waiter.last_notice = _BY_AN_AUTOSCALER
            if self.by_owner:
                self.by_owner.hand_over(handover.before, handover.waiter)

    def _ended(self, end: Ended) -> None:
        waiter = end.waiter
        if waiter.reason or waiter.refused:
            waited = None if end.at.time is None else end.time - waiter.since
            created = end.outcome == GONE and waiter.reason and waiter.reason.uncreated
            text = wording.end(wording.CREATED if created else end.outcome, waiter.workload, end.node, waited)
            if self.by_owner:
                self.by_owner.ended(end, text)
            else:
                self._send(end.at, INFO, text, waiter)
        self._forget(end)

    def _forget(self, transition: WaiterTransition) -> None:
        transition.waiter.last_notice = None
        self._changed.pop(transition.waiter, None)
        if self.by_owner:
            self.by_owner.forget(transition.waiter)

    def _told_by_name(self, waiter: Waiter) -> bool:
        return not self.by_owner and waiter.last_notice is not None

    def _rebuffed(self, refusal: Rebuffed) -> None:
        """Told once a window."""
        if refusal.quiet:
            return
        workload, queue = refusal.workload, refusal.queue
        key = hash((refusal.scheduler, workload, queue, refusal.reason.signature))
        if key not in self._said:
            verb = wording.REJECTED if refusal.final else wording.FAILED if workload else wording.WAITING
            text = wording.refusal(verb, workload, queue, refusal.reason.text)
            if self._send(refusal.at, WARNING, text, refusal):
                self._said.add(key)

    def _announce(self, at: Sighting, waiter: Waiter, level: int, verb: str) -> bool:
        assert waiter.reason
        waiter.last_notice = waiter.reason.signature
        text = wording.refusal(verb, waiter.workload, None, waiter.reason.text)
        return self._send(at, level, text, waiter)

    def _send(self, at: Sighting, level: int, text: str, about: Waiter | Rebuffed) -> bool:
        if level < self.least_level or at.origin.retold:  # There, the first notice is passed on.
            return False
        for name in self._withdrawals.take(about.scheduler, about.workload):
            extra: dict[str, object] = {"workload": name, "owner": None, "diagnosis": None}
            self._put(at, INFO, wording.end(wording.WITHDRAWN, name, None, None), about.scheduler, extra)
        return self._put(at, level, text, about.scheduler, partial(notice_fields, replace(about)))

    def _open_window(self) -> None:
        if self.closes_at == NEVER:
            self.closes_at = self._timeline.elapsed + self._window

    def _put(self, at: Sighting, level: int, text: str, scheduler: str, extra: Extra) -> bool:
        if level < self.least_level or at.origin.retold:
            return False
        self._open_window()
        if self._sent >= self._most:
            self._stats.limits_hit["notices"] += 1
            self._withheld += 1
            self._last_withheld = at
            return False
        self._sent += 1
        self._stats.notices += 1
        output = Output(NOTICE, level, record_at(at), text, extra)
        output.scheduler = scheduler
        self._outputs.append(output)
        return True
