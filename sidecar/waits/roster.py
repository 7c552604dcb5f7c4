"""One scheduler's waiters, and how a wait begins, changes and ends.

`Tracker` inherits from it rather than holds it, which spares each observation a step.
"""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from itertools import chain

from sidecar.model import observations as seen
from sidecar.model.budget import Holding
from sidecar.model.clock import STEP_BACK_SECONDS, Timeline
from sidecar.model.events import EXPIRED, MOST_NAME_CHARS, SCHEDULED
from sidecar.model.reason import Reason
from sidecar.model.sighting import Moment, Sighting, time_of
from sidecar.model.traits import Traits
from sidecar.model.transitions import (
    Began,
    Changed,
    Ended,
    Forgotten,
    Restored,
    Returned,
    Transitions,
)
from sidecar.model.waiter import Waiter
from sidecar.waits.causes import give_cause
from sidecar.waits.owners import Owners
from sidecar.waits.preemptions import Preemptions
from sidecar.waits.work_clock import WorkClock


class Roster:
    def __init__(
        self,
        scheduler: str,
        traits: Traits,
        timeline: Timeline,
        transitions: Transitions,
        take_number: Callable[[], int],
    ) -> None:
        """`take_number` makes room for one more waiter."""
        self.scheduler = scheduler
        self.traits = traits
        # Each in order of last mention.
        self.failed: OrderedDict[str, Waiter] = OrderedDict()
        self.queued: OrderedDict[str, Waiter] = OrderedDict()
        self.expired: OrderedDict[str, Waiter] = OrderedDict()  # Mentioned, here, when they expired.
        self._owners = Owners()
        self.preemptions = Preemptions(traits.owner_of)
        self.work_clock = WorkClock(timeline, traits.stale_after / 3)
        self._timeline = timeline
        self._publish = transitions.publish
        self._take_number = take_number

    def __len__(self) -> int:
        return len(self.failed) + len(self.queued)

    def __iter__(self) -> Iterator[Waiter]:
        # As plain dictionaries they are read several times quicker, in the order of first mention.
        return chain(dict.values(self.failed), dict.values(self.queued))

    @property
    def worked(self) -> float:
        return self.work_clock.seconds

    def find(self, workload: str) -> Waiter | None:
        return self.failed.get(workload) or self.queued.get(workload)

    def holdings(self) -> Iterator[Holding]:
        return chain(self._owners.holdings(), self.preemptions.holdings())

    def restore(self, waiters: list[Waiter]) -> None:
        """They were waiting when we stopped, and are given in the order of their arrival."""
        for waiter in waiters:
            waiter.number = self._take_number()
            self._table_of(waiter)[waiter.workload] = waiter
            self._owners.join(waiter)
            self._publish(Restored(waiter))
        for waiter in sorted(self, key=lambda waiter: waiter.mentioned_at):
            self._table_of(waiter).move_to_end(waiter.workload)

    def give_owner(self, waiter: Waiter, owner: str) -> None:
        self._owners.leave(waiter)
        waiter.owner = owner
        self._owners.join(waiter)

    def _wait(
        self,
        at: Sighting,
        workload: str,
        reason: Reason | None,
        queue: str | None,
        refused: bool,
        entry: seen.Listed | None = None,
    ) -> Waiter:
        """It waits for this reason now. `refused` tells that the reason has just been given."""
        kind: type[Changed] | None = None
        waiter = self._mention(workload)
        if waiter is None:
            kind, waiter = Began, self._admit(at, workload)
        before, since, caused_at = waiter.reason, None, at
        if entry:
            since = entry.since
            if self._describe(waiter, entry.name, entry.owner):
                kind = kind or Changed
            if entry.size and not entry.size.items() <= (waiter.size or {}).items():
                kind, waiter.size = kind or Changed, entry.size
            if entry.preemption and not waiter.preemption:
                kind, waiter.preemption = kind or Changed, entry.preemption
            if since is not None and kind is Began:
                caused_at = Moment(at.origin, since)
        if since is None and refused and at.second and waiter.since > at.second + STEP_BACK_SECONDS:
            since = self._mend_start(at, waiter)
        if since is not None and since != waiter.since:
            kind, waiter.since, waiter.stage_since = kind or Changed, since, min(since, waiter.stage_since)
            self.give_owner(waiter, waiter.owner)
        if entry and entry.owner_since is not None and entry.owner_since < waiter.owner_since:
            kind, waiter.owner_since = kind or Changed, entry.owner_since
            self.give_owner(waiter, waiter.owner)
        if queue and (queue := queue[:MOST_NAME_CHARS]) != waiter.queue:
            kind, waiter.queue = kind or Changed, queue
        if refused and not (waiter.refused and waiter.origin is at.origin):
            kind, waiter.refused, waiter.origin = kind or Changed, True, at.origin
        if reason is not before or (
            refused and reason and reason.diagnosis is not (waiter.unrefined or waiter.diagnosis)
        ):
            kind = kind or Changed
            diagnosis = reason.diagnosis if reason else self.traits.untried
            give_cause(waiter, reason, diagnosis, caused_at, self._timeline.wall)
            if before is None or reason is None:
                del (self.queued if reason else self.failed)[workload]
                self._table_of(waiter)[workload] = waiter
        if kind:
            if kind is Began and self.preemptions.unclaimed:
                self.preemptions.claim(waiter)
            self._publish(kind(waiter, at, before))
        return waiter

    def _admit(self, at: Sighting, workload: str) -> Waiter:
        number = self._take_number()
        if (waiter := self._take_back(workload)) is None:
            now, traits = self._time_of(at), self.traits
            waiter = Waiter(
                self.scheduler, workload, at.origin, now, traits.owner_of(workload), traits.untried
            )
            waiter.stage_since = now
        waiter.number, waiter.mentioned_at = number, self.work_clock.seconds
        self._table_of(waiter)[workload] = waiter
        self._owners.join(waiter)
        return waiter

    def _describe(self, waiter: Waiter, name: str | None, owner: str | None) -> bool:
        """Returns whether that was news."""
        before = (waiter.name, waiter.owner)
        if name:
            waiter.name = name[:MOST_NAME_CHARS]
        if owner and owner != waiter.owner:
            self.give_owner(waiter, owner[:MOST_NAME_CHARS])
        return (waiter.name, waiter.owner) != before

    def _mend_start(self, at: Sighting, waiter: Waiter) -> float | None:
        """A wait that began on a wild stamp lies in the future, and begins anew. Returns its new start."""
        now = self._time_of(at)
        if waiter.since <= now + STEP_BACK_SECONDS:
            return None
        waiter.short_since = (now,) * len(waiter.short_since)
        waiter.first_shortage = now if waiter.short_since else None
        return now

    def _mention(self, workload: str) -> Waiter | None:
        waiter = self.failed.get(workload)
        if waiter is None and (waiter := self.queued.get(workload)) is None:
            return None
        if waiter.mentioned_at != self.work_clock.seconds:
            waiter.mentioned_at = self.work_clock.seconds
            (self.queued if waiter.reason is None else self.failed).move_to_end(workload)
        return waiter

    def _end(self, at: Sighting, workload: str, outcome: str, node: str | None) -> Waiter | None:
        if waiter := self._take_out(workload):
            now = self._time_of(at)
            self._owners.leave(waiter, None if outcome == SCHEDULED else now)
            if outcome == EXPIRED:
                waiter.mentioned_at, self.expired[workload] = self.worked, waiter
            self._publish(Ended(waiter, at, outcome, now, node))
        elif outcome == SCHEDULED and (waiter := self._take_back(workload)):
            self._publish(Ended(waiter, at, outcome, self._time_of(at), node))
        elif workload in self.expired:
            self._forget(workload)
        return waiter

    def _forget(self, workload: str) -> Waiter | None:
        if waiter := self._take_out(workload):
            self._owners.leave(waiter)
        if known := waiter or self.expired.pop(workload, None):
            self._publish(Forgotten(known))
        return waiter

    def _take_back(self, workload: str) -> Waiter | None:
        if waiter := self.expired.pop(workload, None):
            self._publish(Returned(waiter))
        return waiter

    def _take_out(self, workload: str) -> Waiter | None:
        if workload in self.queued:
            return self.queued.pop(workload)
        return self.failed.pop(workload) if workload in self.failed else None

    def _table_of(self, waiter: Waiter) -> OrderedDict[str, Waiter]:
        return self.failed if waiter.reason else self.queued

    def _time_of(self, at: Sighting) -> float:
        return time_of(at, self._timeline.wall)
