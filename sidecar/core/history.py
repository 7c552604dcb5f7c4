"""Shortages over time, for the chart, and the longest waits that have ended."""

import heapq
from collections import Counter
from typing import NamedTuple

from sidecar.core.series import SeriesTables
from sidecar.core.waiter import Waiter

MOST_POINTS = 600
MOST_RESOURCES = 16
MOST_ENDED = 1000


class Point(NamedTuple):
    """It stands for the time since the point before."""

    time: float
    short: Counter[str]  # Workloads, by each resource that they lack.
    events: Counter[str]


class Ended(NamedTuple):
    waited: float
    number: int
    waiter: Waiter
    outcome: str


class History:
    """Points get coarser as they pile up, until `longest_step`. After that the oldest are let go."""

    def __init__(self, series: SeriesTables, longest_step: float) -> None:
        self.points: list[Point] = []
        self.ended: list[Ended] = []  # A heap.
        self.ended_count = 0
        self.due_at = 0.0
        self._series = series
        self._step = 1.0
        self._longest_step = longest_step
        self._events: Counter[str] = Counter()

    def present(self, time: float) -> Point:
        short: Counter[str] = Counter()
        events: Counter[str] = Counter()
        for key, series in self._series.shortages.items():
            if series.events or series.since:
                short[key[3]] += len(series.since)
                events[key[3]] += series.events
        return Point(max(time, self.points[-1].time if self.points else time), +short, events - self._events)

    def sample(self, time: float, elapsed: float) -> None:
        self.due_at = elapsed + self._step
        point = self.present(time)
        self._events += point.events
        points = self.points
        points.append(Point(point.time, _largest(point.short), _largest(point.events)))
        if len(points) >= MOST_POINTS and self._step >= self._longest_step:
            del points[0]
        elif len(points) >= MOST_POINTS:
            self._step *= 2
            pairs = zip(points[::2], points[1::2], strict=True)
            points[:] = (
                Point(b.time, _largest(a.short | b.short), _largest(a.events + b.events)) for a, b in pairs
            )

    def end(self, waiter: Waiter, outcome: str, waited: float) -> None:
        self.ended_count += 1
        entry = Ended(max(waited, 0), waiter.number, waiter, outcome)
        (heapq.heappushpop if len(self.ended) >= MOST_ENDED else heapq.heappush)(self.ended, entry)


def _largest(counts: Counter[str]) -> Counter[str]:
    return counts if len(counts) <= MOST_RESOURCES else Counter(dict(counts.most_common(MOST_RESOURCES)))
