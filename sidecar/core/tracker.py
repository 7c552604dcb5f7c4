"""Follows one scheduler's events to know who waits. Only this module adds, changes and removes waiters."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass

from sidecar.core.clock import SAME_CLOCK_SECONDS, STEP_BACK_SECONDS, SourceClock, Timeline
from sidecar.core.events import (
    ATTEMPT,
    EXPIRED,
    KINDS,
    MOST_NAME_CHARS,
    QUEUED,
    SCHEDULED,
    Event,
    Reason,
    namespace_of,
)
from sidecar.core.history import History
from sidecar.core.notices import Notices
from sidecar.core.order import Order
from sidecar.core.record import Record
from sidecar.core.series import SeriesTables, ShortageSeries
from sidecar.core.stats import Stats
from sidecar.core.table import Table
from sidecar.core.waiter import Waiter

# A log that shows arrivals shows departures too, so a queued workload needs no retries to stay.
LEAST_QUEUED_STALE_SECONDS = 86_400
MOST_UNNAMED = 500


@dataclass(slots=True)
class Shared:
    """What the trackers of all schedulers use together."""

    timeline: Timeline
    series: SeriesTables
    notices: Notices
    stats: Stats
    events: list[Event] | None  # None if nobody reads them.
    room: int  # For how many more waiters.
    trackers: dict[str, "Tracker"]
    history: History | None = None
    admitted: int = 0


@dataclass(slots=True)
class Unnamed:
    """Failures with one queue and reason, for which the log names no workload."""

    queue: str | None
    reason: Reason
    clock: SourceClock
    shortages: Sequence[ShortageSeries]
    first: float
    last: float = 0.0
    count: int = 0


class Tracker:
    def __init__(self, scheduler: str, stale_after: float, shared: Shared) -> None:
        self.scheduler = scheduler
        self.counts = dict.fromkeys(KINDS, 0)
        # Each in order of last mention.
        self.failed: OrderedDict[str, Waiter] = OrderedDict()
        self.queued: OrderedDict[str, Waiter] = OrderedDict()
        self.unnamed: OrderedDict[tuple[object, ...], Unnamed] = OrderedDict()
        self.departed: list[str] = []  # Those that are in the state file, until the next checkpoint.
        self.order = Order()
        self.memory: dict[str, Table] = {}  # What its adapters know in common.
        self.life = 0.0  # Seconds for which the scheduler was seen at work.
        self.life_seen_at: float | None = None
        self._life_clock: SourceClock | None = None  # Of the source that last showed it,
        self._life_time = 0.0  # and what that read.
        self._stale_after = stale_after
        self._queued_stale_after = max(stale_after, LEAST_QUEUED_STALE_SECONDS)
        self._shared = shared
        self._events = shared.events

    def __len__(self) -> int:
        return len(self.failed) + len(self.queued)

    def find(self, workload: str) -> Waiter | None:
        return self.failed.get(workload) or self.queued.get(workload)

    def arrive(self, record: Record, workload: str, queue: str | None = None) -> None:
        """The workload entered the scheduler's queue. One that is already waiting keeps its age."""
        workload, queue = workload[:MOST_NAME_CHARS], queue and queue[:MOST_NAME_CHARS]
        waiter = self.find(workload)
        if waiter is None:
            waiter = self.queued[workload] = self._admit(record, workload)
            waiter.file(None, queue, waiter.since, self._shared.series)
        elif queue and queue != waiter.queue:
            waiter.file(waiter.reason, queue, self._now(record), self._shared.series)
        self.mention(workload)
        self._count(QUEUED, record, workload, waiter.queue)

    def requeue(self, record: Record, workload: str, queue: str | None = None) -> None:
        """Its reason has lapsed, but it still waits, and keeps its age."""
        workload = workload[:MOST_NAME_CHARS]
        if waiter := self.failed.pop(workload, None):
            self.queued[workload] = waiter
            waiter.file(None, waiter.queue, self._now(record), self._shared.series)
        self.arrive(record, workload, queue)

    def attempt(self, record: Record, workload: str, queue: str | None = None) -> None:
        """The scheduler is trying the workload."""
        waiter = self.failed.get(workload)
        if waiter and not queue and self._events is None:  # The hot path, which does the same with no calls.
            waiter.mentioned = self.life
            self.failed.move_to_end(workload)
            self.counts[ATTEMPT] += 1
            self.order.steps.append((ATTEMPT, waiter.workload, waiter.queue, record.second))
            return
        workload, queue = workload[:MOST_NAME_CHARS], queue and queue[:MOST_NAME_CHARS]
        waiter = self.mention(workload)
        self._count(ATTEMPT, record, workload, queue or (waiter.queue if waiter else None))

    def fail_again(self, record: Record, workload: str, reason: Reason) -> bool:
        """A quicker `fail` for a retry that changes nothing, as most do. False if this is not one."""
        waiter, origin, second = self.failed.get(workload), record.site.origin, record.second
        if not (
            waiter
            and waiter.reason is reason
            and waiter.origin is origin
            and waiter.mentioned == self.life
            and waiter.announced is not None
            and second
            and waiter.since < second + 1
            and len(record.text) <= 1024
            and not origin.clock.doubted
            and self._events is None
        ):
            return False
        for series in waiter.shortages:
            series.events += 1
            series.latest = record
        self.counts[reason.kind] += 1
        self.order.steps.append((reason.kind, waiter.workload, waiter.queue, second))
        return True

    def fail(
        self,
        record: Record,
        workload: str | None,
        reason: Reason,
        queue: str | None = None,
        *,
        final: bool = False,
        waits: bool = True,
        node: str | None = None,
        partition: str | None = None,
    ) -> None:
        """One attempt failed. A `final` failure is a rejection: the workload does not wait on.

        Unless it `waits`, the workload is only named, and no waiter is made or changed: it runs and
        wants more, or the line was read after its wait had ended.
        """
        shared = self._shared
        workload, queue = workload and workload[:MOST_NAME_CHARS], queue and queue[:MOST_NAME_CHARS]
        if workload is None and not final:
            shortages = self._note_unnamed(record, reason, queue).shortages
            shared.notices.untracked(record, self.scheduler, None, queue, reason, False)
        elif workload is None or final or not waits:
            waiter = (self.remove if final else self.find)(workload) if workload else None
            queue = queue or (waiter.queue if waiter else None)
            shortages = self._series(workload, queue, reason)
            if final:
                already = waiter.reason.resources if waiter and waiter.reason else ()
                for resource, series in zip(reason.resources, shortages, strict=True):
                    series.started += resource not in already
            shared.notices.untracked(record, self.scheduler, workload, queue, reason, final)
        else:
            waiter = self._wait(record, workload, reason, queue)
            shortages, queue = waiter.shortages, waiter.queue
        if shortages:
            # Reading a record's time to the microsecond can wait for a scrape.
            plain = record.second and len(record.text) <= 1024 and not record.site.origin.clock.doubted
            latest = record if plain else self._now(record)
            for series in shortages:
                series.events += 1
                series.latest = latest
        self._count(reason.kind, record, workload, queue, reason, node, partition)

    def leave(
        self,
        record: Record,
        kind: str,
        workload: str | None,
        queue: str | None = None,
        *,
        node: str | None = None,
        partition: str | None = None,
    ) -> None:
        """The workload was `SCHEDULED`, or is `GONE`. It need not have been known to wait."""
        workload, queue = workload and workload[:MOST_NAME_CHARS], queue and queue[:MOST_NAME_CHARS]
        if waiter := workload and self.end(record, kind, workload, node=node):
            queue = queue or waiter.queue
        self._count(kind, record, workload, queue, None, node, partition)
        if kind == SCHEDULED:
            self.order.placements.append(self.order.steps[-1])

    def mark(self, record: Record, workload: str, reason: Reason, queue: str | None = None) -> None:
        """As `fail`, with no event: another line counts the attempt."""
        self._wait(record, workload[:MOST_NAME_CHARS], reason, queue and queue[:MOST_NAME_CHARS])

    def end(self, record: Record, kind: str, workload: str, *, node: str | None = None) -> Waiter | None:
        """As `leave`, with no event: if there is one, it belongs to another line."""
        if waiter := self.remove(workload):
            now = self._now(record)
            if kind == SCHEDULED and waiter.first_shortage is not None:
                waited = max(now - waiter.first_shortage, 0)
                self._shared.series.observe_wait(self.scheduler, waiter.last_bottleneck, waited)
            self._shared.notices.ended(record, waiter, kind, node, now - waiter.since)
            if self._shared.history and (waiter.reason or waiter.announced is not None):
                self._shared.history.end(waiter, kind, now - waiter.since)
        return waiter

    def rename(self, old: str, new: str) -> None:
        """The wait goes on under another name. If that waits already, the old one is just dropped."""
        new = new[:MOST_NAME_CHARS]
        if old == new or (waiter := self.find(old)) is None:
            return
        if self.find(new):
            self.remove(old)
            return
        table = self.failed if waiter.reason else self.queued
        table[new] = table.pop(old)
        waiter.mentioned = self.life
        waiter.announced = None  # Readers know it only by the old name.
        self._shared.notices.withdraw(waiter)
        self._unstore(waiter)
        waiter.rename(new, self._shared.series)

    def restore(self, waiter: Waiter, short_since: dict[str, float]) -> None:
        """It was waiting when we stopped. No shortage starts, and no notice goes out."""
        waiter.number = self._take_room()
        (self.failed if waiter.reason else self.queued)[waiter.workload] = waiter
        waiter.enter(waiter.reason, waiter.queue, waiter.since, short_since, self._shared.series)

    def mention(self, workload: str) -> Waiter | None:
        """Puts off the workload's expiry, with no event."""
        for table in (self.failed, self.queued):
            if waiter := table.get(workload):
                waiter.mentioned = self.life
                table.move_to_end(workload)
                return waiter
        return None

    def remove(self, workload: str) -> Waiter | None:
        """Stops tracking the workload, with no event."""
        workload = workload[:MOST_NAME_CHARS]
        waiter = self.failed.pop(workload, None) or self.queued.pop(workload, None)
        if waiter:
            waiter.unfile()
            self._unstore(waiter)
            self._shared.room += 1
            self._shared.notices.withdraw(waiter)
        return waiter

    def sign_of_life(self, record: Record) -> None:
        """Only these age a waiter, and no gap counts in full: a hung scheduler expires nobody."""
        timeline, clock = self._shared.timeline, record.site.origin.clock
        now, last = clock.now(timeline.wall), self._life_clock
        if last and clock.catching_up(timeline.wall) and not (last.closed or last.catching_up(timeline.wall)):
            return  # Another replica's past says nothing of who waits now.
        if self.life_seen_at is not None:
            step, own_step = timeline.elapsed - self.life_seen_at, max(now - self._life_time, 0)
            if step > own_step + SAME_CLOCK_SECONDS and clock is last:
                step = own_step  # Another source's backlog has raced the timeline.
            self.life += min(step, self._stale_after / 3)
        self.life_seen_at, self._life_clock, self._life_time = timeline.elapsed, clock, now
        for table, patience in ((self.failed, self._stale_after), (self.queued, self._queued_stale_after)):
            while table and self.life - (oldest := next(iter(table.values()))).mentioned > patience:
                self.leave(record, EXPIRED, oldest.workload)

    def _wait(self, record: Record, workload: str, reason: Reason, queue: str | None) -> Waiter:
        waiter = self.failed.get(workload)
        if waiter:
            self.failed.move_to_end(workload)
        else:
            waiter = self.queued.pop(workload, None) or self._admit(record, workload)
            self.failed[workload] = waiter
        waiter.mentioned = self.life
        if record.second and waiter.since > record.second + STEP_BACK_SECONDS:
            now = self._now(record)  # Not the record's own time, if that is in doubt.
            if waiter.since > now + STEP_BACK_SECONDS:
                waiter.restart(now, self._shared.series)
        before, origin, queue = waiter.reason, record.site.origin, queue or waiter.queue
        in_place = waiter.origin is origin and queue == waiter.queue
        if before is reason and in_place and waiter.announced is not None:
            return waiter
        if before and in_place and _filed_alike(before, reason):
            waiter.reason = reason
        else:
            waiter.origin = origin
            waiter.file(reason, queue, self._now(record), self._shared.series)
        if waiter.announced is None or reason.signature != (before.signature if before else waiter.announced):
            self._shared.notices.waiting(record, waiter)
        return waiter

    def _unstore(self, waiter: Waiter) -> None:
        if waiter.in_store:
            self.departed.append(waiter.workload)
            waiter.in_store = False

    def _admit(self, record: Record, workload: str) -> Waiter:
        return Waiter(self.scheduler, workload, record.site.origin, self._now(record), self._take_room())

    def _series(self, workload: str | None, queue: str | None, reason: Reason) -> Sequence[ShortageSeries]:
        labels = (self.scheduler, namespace_of(workload) or "", queue or "")
        return [self._shared.series.shortage((*labels, r, reason.cause or "")) for r in reason.resources]

    def _note_unnamed(self, record: Record, reason: Reason, queue: str | None) -> Unnamed:
        key, clock = (queue, reason.signature, reason.resources), record.site.origin.clock
        now = self._now(record) if clock.doubted or not record.second else record.second
        if entry := self.unnamed.get(key):
            self.unnamed.move_to_end(key)
        else:
            entry = self.unnamed[key] = Unnamed(queue, reason, clock, self._series(None, queue, reason), now)
            if len(self.unnamed) > MOST_UNNAMED:
                self.unnamed.popitem(last=False)
        entry.reason, entry.clock, entry.last, entry.count = reason, clock, now, entry.count + 1
        return entry

    def _take_room(self) -> int:
        """Returns the new waiter's number."""
        shared = self._shared
        if shared.room <= 0:
            shared.stats.limits_hit["workloads"] += 1
            fullest = max(shared.trackers.values(), key=len)
            fullest.remove(next(iter(fullest.queued or fullest.failed)))
        shared.room -= 1
        shared.admitted += 1
        return shared.admitted

    def _now(self, record: Record) -> float:
        time, clock = record.time, record.site.origin.clock
        return clock.now(self._shared.timeline.wall) if time is None or clock.doubted else time

    def _count(
        self,
        kind: str,
        record: Record,
        workload: str | None,
        queue: str | None,
        reason: Reason | None = None,
        node: str | None = None,
        partition: str | None = None,
    ) -> None:
        self.counts[kind] += 1
        self.order.steps.append((kind, workload, queue, record.second))
        if self._events is not None:
            source = record.site.origin.name
            self._events.append(
                Event(kind, record.time, self.scheduler, workload, queue, reason, source, node, partition)
            )


def _filed_alike(one: Reason, other: Reason) -> bool:
    return (
        one.resources == other.resources
        and one.bottleneck == other.bottleneck
        and one.cause == other.cause
        and one.shortfall == other.shortfall
    )
