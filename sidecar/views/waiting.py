"""Who waits, for what, and since when."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice
from operator import attrgetter

from sidecar.core.ages import Ages
from sidecar.core.events import WAITING_STATES, Reason, namespace_of
from sidecar.core.pipeline import Pipeline
from sidecar.core.text import rfc3339
from sidecar.core.tracker import Tracker
from sidecar.core.waiter import Waiter
from sidecar.views.query import Data, Query, Steps

SLICE = 2000
MOST_GROUPS = 200
_NO_REASON: Data = {
    "reason": None,
    "cause": None,
    "resources": (),
    "bottleneck": None,
    "shortfall": {},
    "nodes": {},
}

Group = tuple[str, str | None, str | None]  # State, bottleneck, cause.


def chosen(pipeline: Pipeline, query: Query) -> list[Tracker]:
    return [tracker for name, tracker in pipeline.trackers.items() if query.scheduler in (None, name)]


def matching(trackers: list[Tracker], query: Query) -> Iterator[list[Waiter]]:
    """In slices, from a snapshot: the stream may move on between them."""
    waiters = list(
        chain.from_iterable(dict.values(table) for t in trackers for table in (t.failed, t.queued))
    )
    narrowed = any((query.namespace, query.queue, query.workload, query.search, query.resource, query.state))
    for start in range(0, len(waiters), SLICE):
        part = waiters[start : start + SLICE]
        yield [w for w in part if _fits(query, w.workload, w.queue, w.reason)] if narrowed else part


def waiting(pipeline: Pipeline, query: Query) -> Steps:
    groups: defaultdict[Group, list[Waiter]] = defaultdict(list)
    for part in matching(chosen(pipeline, query), query):
        for waiter in part:
            reason = waiter.reason
            groups[
                (reason.kind, reason.bottleneck, reason.cause) if reason else ("queued", None, None)
            ].append(waiter)
        yield
    rank = {"shortage": 0, "blocked": 1, "queued": 2}
    ordered = sorted(groups.items(), key=lambda group: (rank[group[0][0]], -len(group[1])))
    for index, (_, members) in enumerate(ordered):
        members.sort(key=attrgetter("since"))
        if len(members) > SLICE or index % SLICE == SLICE - 1:
            yield
    ages, rows = pipeline.ages(), []
    listed = chain.from_iterable(members[: query.each] for _, members in ordered)
    for waiter in islice(listed, min(query.offset, 10**9), min(query.offset, 10**9) + query.limit):
        rows.append(describe(waiter, ages))
        if len(rows) % (SLICE // 4) == 0:
            yield
    total = sum(len(members) for _, members in ordered)
    return {
        "total": total,
        "truncated": len(rows) < total,
        "states": {s: sum(len(m) for group, m in ordered if group[0] == s) for s in WAITING_STATES},
        "bottlenecks": [_group(group, members, ages) for group, members in ordered[:MOST_GROUPS]],
        "workloads": rows,
        "unnamed": list(islice(_unnamed(pipeline, query, ages), query.limit)),
    }


def identity(waiter: Waiter) -> Data:
    return {
        "workload": waiter.workload,
        "scheduler": waiter.scheduler,
        "namespace": namespace_of(waiter.workload),
        "queue": waiter.queue,
        "since": rfc3339(waiter.since),
        **_reason(waiter.reason),
        "source": waiter.origin.name,
    }


def describe(waiter: Waiter, ages: Ages) -> Data:
    return identity(waiter) | {
        "state": waiter.state,
        "age_seconds": ages.since(waiter.since, waiter.origin.clock),
    }


def _reason(reason: Reason | None) -> Data:
    if reason is None:
        return _NO_REASON
    return {"reason": reason.text} | {key: getattr(reason, key) for key in _NO_REASON if key != "reason"}


def _fits(query: Query, workload: str | None, queue: str | None, reason: Reason | None) -> bool:
    return (
        query.admits(workload, queue)
        and query.state in (None, reason.kind if reason else "queued")
        and (query.resource is None or (reason is not None and query.resource in reason.resources))
        and (
            query.search is None
            or query.search.lower()
            in f"{workload or ''}\n{queue or ''}\n{reason.text if reason else ''}".lower()
        )
    )


def _group(group: Group, members: list[Waiter], ages: Ages) -> Data:
    state, resource, cause = group
    oldest = ages.since(members[0].since, members[0].origin.clock)
    return {
        "state": state,
        "resource": resource,
        "cause": cause,
        "count": len(members),
        "oldest_seconds": oldest,
    }


def _unnamed(pipeline: Pipeline, query: Query, ages: Ages) -> Iterator[Data]:
    """Failures for which the log names no workload. It does not say when they end, either."""
    for tracker in chosen(pipeline, query):
        for entry in reversed(tracker.unnamed.values()):
            quiet = ages.since(entry.last, entry.clock)
            if _fits(query, None, entry.queue, entry.reason) and quiet <= pipeline.unnamed_seconds:
                yield {
                    "scheduler": tracker.scheduler,
                    "queue": entry.queue,
                    "state": entry.reason.kind,
                    **_reason(entry.reason),
                    "count": entry.count,
                    "since": rfc3339(entry.first),
                    "quiet_seconds": quiet,
                }
