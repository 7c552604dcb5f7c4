"""Keeps the series current, by filing each waiter under its labels as the transitions come.

A waiter changes and is refused many times between two readings, so most of the work waits for `catch_up`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

from msgspec import Struct

from sidecar.metrics.diagnosed import Diagnosed, Receipt
from sidecar.metrics.series import SeriesTables, ShortageSeries, WaitSeries
from sidecar.model.clock import Timeline
from sidecar.model.events import SCHEDULED, namespace_of
from sidecar.model.reason import Reason
from sidecar.model.sighting import Sighting, time_of
from sidecar.model.transitions import (
    Began,
    Changed,
    Ended,
    Forgotten,
    NameChanged,
    Rebuffed,
    Refusal,
    Restored,
    Transitions,
    WaiterTransition,
)
from sidecar.model.waiter import Waiter

MOST_SHELVES = 2000
MOST_UNFILED = 2000  # Waiters. Filing more at once would hold up the stream.
_NO_WAIT = WaitSeries()  # For the shelf of a refusal that leaves no waiter.


# With no slots, it is not weighed as a part of each waiter. Its repr would spell out all the others.
@dataclass(eq=False, repr=False)
class _Shelf:
    """The series of all waiters with the same labels and resources, and what they have yet to be told."""

    wait: WaitSeries
    shortages: Sequence[ShortageSeries]  # One for each resource.
    events: int = 0
    latest: Sighting | float | None = None
    turn: int = 0  # Of its latest event, among those of all shelves.


class _Place(Struct):
    """Where a waiter belongs, and where it was last filed."""

    shelf: _Shelf
    filed_on: _Shelf | None = None
    bottleneck: ShortageSeries | None = None
    receipt: Receipt = ()


class Filing:
    def __init__(
        self, tables: SeriesTables, diagnosed: Diagnosed, transitions: Transitions, timeline: Timeline
    ) -> None:
        self._tables = tables
        self._diagnosed = diagnosed
        self._timeline = timeline
        self._shelves: dict[tuple[object, ...], _Shelf] = {}
        self._unfiled: dict[Waiter, None] = {}
        self._refused: list[_Shelf] = []  # Those that hold events.
        self._turn = 0
        tables.catch_up = diagnosed.catch_up = self.catch_up
        transitions.listen(self._changed, Began, Changed)
        transitions.listen(self._shelve, Restored, NameChanged)
        transitions.listen(self._ended, Ended)
        transitions.listen(self._remove, Forgotten)
        transitions.listen(self._rebuffed, Rebuffed)
        transitions.listen(self._count, Refusal)

    def catch_up(self) -> None:
        self._hand_on_events()
        for waiter in self._unfiled:
            place: _Place = waiter.place
            _unfile(waiter, place)
            _file(waiter, place)
            place.receipt = self._diagnosed.refile(waiter, place.receipt)
        self._unfiled.clear()

    def _changed(self, change: Changed) -> None:
        shelf, reason, before = self._shelve(change), change.waiter.reason, change.before
        if reason is not None and (before is None or before.resources != reason.resources):
            _count_starts(shelf.shortages, reason, before)

    def _shelve(self, transition: WaiterTransition) -> _Shelf:
        waiter, reason = transition.waiter, transition.waiter.reason
        namespace = namespace_of(waiter.workload)
        key = (waiter.scheduler, namespace, waiter.queue, reason and (reason.resources, reason.cause))
        if (shelf := self._shelves.get(key)) is None:
            if len(self._shelves) >= MOST_SHELVES:
                self._shelves.clear()
            wait = self._tables.wait((waiter.scheduler, namespace or "", waiter.queue or "", waiter.state))
            shortages = self._shortages(waiter, reason) if reason else ()
            # Labels that were folded share one, or each waiter might keep its own.
            shelf = self._shelves[key] = self._shelves.setdefault((wait, shortages), _Shelf(wait, shortages))
        if waiter.place is None:
            waiter.place = _Place(shelf)
        else:
            waiter.place.shelf = shelf
        self._unfiled[waiter] = None
        if len(self._unfiled) > MOST_UNFILED:
            self.catch_up()
        return shelf

    def _remove(self, transition: WaiterTransition) -> None:
        waiter = transition.waiter
        place, waiter.place = waiter.place, None
        self._unfiled.pop(waiter, None)
        if place and place.receipt:
            _unfile(waiter, place)
            self._diagnosed.unfile(waiter, place.receipt)

    def _ended(self, end: Ended) -> None:
        waiter = end.waiter
        self._remove(end)
        if end.outcome == SCHEDULED and waiter.first_shortage is not None:
            waited = max(end.time - waiter.first_shortage, 0)
            self._tables.observe_wait(waiter.scheduler, waiter.last_bottleneck, waited)

    def _rebuffed(self, refusal: Rebuffed) -> None:
        if refusal.final:
            _count_starts(self._shortages(refusal, refusal.reason), refusal.reason, refusal.before)

    def _count(self, event: Refusal) -> None:
        at, waiter = event.at, event.waiter
        if waiter is not None:
            shelf = waiter.place.shelf
        else:
            shelf = _Shelf(_NO_WAIT, self._shortages(event, event.reason) if event.reason else ())
        if not shelf.events:
            if len(self._refused) >= MOST_SHELVES:
                self._hand_on_events()
            self._refused.append(shelf)
        shelf.events += 1
        shelf.turn = self._turn = self._turn + 1
        shelf.latest = (
            at.slim() if at.second and not at.origin.clock.doubted else time_of(at, self._timeline.wall)
        )

    def _hand_on_events(self) -> None:
        for shelf in sorted(self._refused, key=attrgetter("turn")):
            for series in shelf.shortages:
                series.events += shelf.events
                series.latest = shelf.latest
            shelf.events, shelf.latest = 0, None
        self._refused.clear()

    def _shortages(self, who: Waiter | Rebuffed | Refusal, reason: Reason) -> Sequence[ShortageSeries]:
        labels = (who.scheduler, namespace_of(who.workload) or "", who.queue or "")
        return tuple([self._tables.shortage((*labels, r, reason.cause or "")) for r in reason.resources])


def _file(waiter: Waiter, place: _Place) -> None:
    shelf, reason = place.shelf, waiter.reason
    place.filed_on, place.bottleneck = shelf, None
    shelf.wait.add(waiter, waiter.since)
    if reason:
        for resource, since, series in zip(
            reason.resources, waiter.short_since, shelf.shortages, strict=True
        ):
            series.add(waiter, since)
            if resource in reason.shortfall:
                series.shortfalls[waiter] = reason.shortfall[resource]
            if resource == reason.bottleneck:
                series.bottlenecks += 1
                place.bottleneck = series


def _unfile(waiter: Waiter, place: _Place) -> None:
    if shelf := place.filed_on:
        del shelf.wait.since[waiter]
        for series in shelf.shortages:
            series.since.pop(waiter, None)  # Past the cap, two of its resources can share a series.
            series.shortfalls.pop(waiter, None)
        if place.bottleneck:
            place.bottleneck.bottlenecks -= 1


def _count_starts(shortages: Sequence[ShortageSeries], reason: Reason, before: Reason | None) -> None:
    lacked = before.resources if before else ()
    for resource, series in zip(reason.resources, shortages, strict=True):
        if resource not in lacked:
            series.started += 1
