"""In what order each scheduler takes its work, as far as its log shows."""

from collections.abc import Generator
from operator import attrgetter

from sidecar.adapters import schedulers
from sidecar.core.events import ATTEMPT, BLOCKED, SHORTAGE
from sidecar.core.order import BY_ARRIVAL, BY_ATTEMPT, BY_PLACEMENT, Turn
from sidecar.core.pipeline import Pipeline
from sidecar.core.text import rfc3339
from sidecar.core.tracker import Tracker
from sidecar.core.waiter import Waiter
from sidecar.views.query import Data, Query, Steps
from sidecar.views.waiting import chosen, matching

_MEANINGS = {
    (BY_ATTEMPT, True): "The last complete cycle, in the order tried.",
    (BY_ATTEMPT, False): "The latest attempts, oldest first. The log shows no complete cycle.",
    (BY_PLACEMENT, False): "The latest placements, oldest first. This does not say who is next.",
    (
        BY_ARRIVAL,
        False,
    ): "Those that wait, in the order in which they arrived. This does not say who is next.",
}
# Without these, a cycle would pass for the whole queue.
_CYCLE_NOTES = {
    "kueue": " It takes only the head of each ClusterQueue.",
    "slurm": " It is one pass, of the main scheduler or of backfill.",
    "spark": " It takes running applications too, as they arrived. A later one may be placed first.",
    "volcano": " It leaves out jobs that are not enqueued, or whose queue is skipped.",
}


def order(pipeline: Pipeline, query: Query) -> Steps:
    shown_by = {kind.name: kind.orders for kind in schedulers()}
    too_quiet = {name for name, _, visible in pipeline.schedulers_seen() if not visible}
    orders = []
    for tracker in chosen(pipeline, query):
        bases = shown_by.get(tracker.scheduler, (BY_ATTEMPT, BY_PLACEMENT, BY_ARRIVAL))
        failures = tracker.scheduler not in too_quiet and tracker.order.shows(SHORTAGE, BLOCKED)
        if BY_PLACEMENT in bases and not (failures or tracker.order.shows(ATTEMPT)):
            bases = tuple(
                basis for basis in bases if basis != BY_ATTEMPT
            )  # Those would only be its placements.
        for basis in [basis for basis in bases if query.basis in (None, "all", basis)]:
            if found := (yield from _one(tracker, basis, query)):
                orders.append({"scheduler": tracker.scheduler, "basis": basis, "bases": bases, **found})
                if query.basis is None:
                    break
    return {"orders": orders}


def _one(tracker: Tracker, basis: str, query: Query) -> Generator[None, None, Data | None]:
    cycle = False
    if basis == BY_ARRIVAL:
        waiters: list[Waiter] = []
        for part in matching([tracker], query):
            waiters += part
            yield
        if not len(tracker):
            return None
        for key in ("number", "since"):
            waiters.sort(key=attrgetter(key))
            yield
        total = len(waiters)
        rows = [
            _row(n, Turn(w.workload, w.queue, w.state, w.since))
            for n, w in enumerate(waiters[: query.limit], 1)
        ]
    else:
        turns, cycle = tracker.order.attempts() if basis == BY_ATTEMPT else (tracker.order.placed(), False)
        if not (turns or cycle):
            return None
        yield
        kept = [(n, turn) for n, turn in enumerate(turns, 1) if query.admits(turn.workload, turn.queue)]
        total = len(kept)
        shown = kept[: query.limit] if cycle else enumerate((turn for _, turn in kept[-query.limit :]), 1)
        rows = [_row(*entry) for entry in shown]
    return {
        "cycle": cycle,
        "meaning": _MEANINGS[basis, cycle] + (_CYCLE_NOTES.get(tracker.scheduler, "") if cycle else ""),
        "total": total,
        "truncated": len(rows) < total,
        "workloads": rows,
    }


def _row(position: int, turn: Turn) -> Data:
    return {
        "position": position,
        "workload": turn.workload,
        "queue": turn.queue,
        "outcome": turn.outcome,
        "time": rfc3339(turn.time),
    }
