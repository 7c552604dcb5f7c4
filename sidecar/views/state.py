"""All the views in one."""

from collections import Counter

from msgspec.structs import replace

from sidecar import __version__
from sidecar.core.history import steady
from sidecar.core.pipeline import Pipeline
from sidecar.core.text import rfc3339
from sidecar.views.noise import noise
from sidecar.views.order import order
from sidecar.views.query import Data, Query, Steps
from sidecar.views.waiting import identity, waiting

MOST_CHARTED = 8
MOST_TEMPLATES = 100
_AT_WORK = (True, True)  # For a scheduler whose source has since shown another.


def state(pipeline: Pipeline, query: Query) -> Steps:
    now = pipeline.ages().newest
    seen = {name: (active, visible) for name, active, visible in pipeline.schedulers_seen()}
    return {
        "version": __version__,
        "time": rfc3339(now),
        "catching_up": pipeline.catching_up(),
        "schedulers": [
            {
                "scheduler": name,
                "active": seen.get(name, _AT_WORK)[0],
                "shortage_visible": seen.get(name, _AT_WORK)[1],
                "events": tracker.counts,
            }
            for name, tracker in pipeline.trackers.items()
            if query.scheduler in (None, name)
            and (name in seen or len(tracker) or any(tracker.counts.values()))
        ],
        "waiting": (yield from waiting(pipeline, query)),
        "orders": (yield from order(pipeline, replace(query, limit=query.each or query.limit)))["orders"],
        "noise": (yield from noise(pipeline, replace(query, limit=min(query.limit, MOST_TEMPLATES)))),
        "history": _history(pipeline, now),
        "ended": _ended(pipeline, query),
    }


def _history(pipeline: Pipeline, now: float) -> Data:
    history = pipeline.history
    points = [*history.points, history.present(now)] if history else []
    peaks: Counter[str] = Counter()
    events: Counter[str] = Counter()
    for point in points:
        for name, count in point.short.items():
            peaks[name] = max(peaks[name], count)
        events.update(point.events)
    names = sorted(peaks | events, key=lambda name: (-peaks[name], -events[name]))[:MOST_CHARTED]
    return {
        "times": steady([round(point.time, 3) for point in points]),
        "short": {name: [point.short[name] for point in points] for name in sorted(names)},
        "events": {name: [point.events[name] for point in points] for name in sorted(names)},
    }


def _ended(pipeline: Pipeline, query: Query) -> Data:
    history = pipeline.history
    longest = [
        entry
        for entry in sorted(history.ended if history else (), reverse=True)
        if query.scheduler in (None, entry.waiter.scheduler)
        and query.admits(entry.waiter.workload, entry.waiter.queue)
    ]
    return {
        "total": history.ended_count if history else 0,
        "workloads": [
            identity(entry.waiter) | {"outcome": entry.outcome, "waited_seconds": round(entry.waited, 3)}
            for entry in longest[: query.each or query.limit]
        ],
    }
