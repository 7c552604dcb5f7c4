"""Who waits, and since when."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain

import msgspec
from msgspec import Struct

from sidecar.core.events import Reason
from sidecar.core.origin import Origin
from sidecar.core.pipeline import Pipeline
from sidecar.core.waiter import Waiter
from sidecar.state.part import Change, Part, encode

MOST_SHARED_REASONS = 1000


class SavedReason(Struct, omit_defaults=True):
    text: str
    signature: str
    cause: str | None = None
    resources: tuple[str, ...] = ()
    shortfall: dict[str, float] = {}
    nodes: dict[str, int] = {}


class SavedWaiter(Struct, omit_defaults=True):
    source: str
    since: float
    queue: str | None = None
    reason: SavedReason | None = None
    short_since: dict[str, float] = {}
    first_shortage: float | None = None
    last_bottleneck: str = ""
    announced: bool = False


_decode = msgspec.json.Decoder(SavedWaiter).decode


class Waiters(Part):
    """A checkpoint looks at every waiter, which spares the hot path from keeping a list of changes."""

    space = "waiter"

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._looked_at: tuple[int, int] | None = None
        self._reasons: dict[bytes, Reason] = {}

    def restore(self, key: str, value: bytes) -> None:
        scheduler, _, workload = key.partition("\n")
        tracker = self._pipeline.trackers.get(scheduler)
        if tracker is None:  # Left in the file for when that scheduler is looked for again.
            return
        saved = _decode(value)
        if saved.source not in self._origins:
            ended = self._origins[saved.source] = Origin(saved.source)
            ended.clock.closed, ended.clock.latest = True, saved.since
        waiter = Waiter(tracker.scheduler, workload, self._origins[saved.source], saved.since)
        waiter.queue, waiter.reason = saved.queue, self._reason(saved.reason) if saved.reason else None
        waiter.first_shortage, waiter.last_bottleneck = saved.first_shortage, saved.last_bottleneck
        if saved.announced:
            waiter.announced = saved.reason.signature if saved.reason else ""
        tracker.restore(waiter, saved.short_since)
        waiter.stored, waiter.in_store = waiter.reason, True

    def changes(self) -> Iterator[Change]:
        pipeline = self._pipeline
        # Only a record, or a source that falls quiet, changes a waiter.
        before, self._looked_at = self._looked_at, (pipeline.stats.input_records, len(pipeline.unsettled))
        for scheduler, tracker in pipeline.trackers.items():
            while tracker.departed:
                yield f"{scheduler}\n{tracker.departed.pop()}", None
            if before == self._looked_at and not pipeline.unsettled:
                continue
            waiters = chain(dict.values(tracker.failed), dict.values(tracker.queued))
            for waiter in [w for w in waiters if w.stored is not w.reason]:
                waiter.stored, waiter.in_store = waiter.reason, True
                yield f"{scheduler}\n{waiter.workload}", encode(_saved(waiter))

    @cached_property
    def _origins(self) -> dict[str, Origin]:
        return {origin.name: origin for origin in self._pipeline.origins()}

    def _reason(self, saved: SavedReason) -> Reason:
        """Waiters share their reasons, as they did before."""
        key = encode(saved)
        if key not in self._reasons:
            if len(self._reasons) >= MOST_SHARED_REASONS:
                self._reasons.clear()
            reason = Reason(
                saved.text, saved.cause, saved.resources, shortfall=saved.shortfall, nodes=saved.nodes
            )
            reason.signature = saved.signature
            self._reasons[key] = reason
        return self._reasons[key]


def _saved(waiter: Waiter) -> SavedWaiter:
    r = waiter.reason
    return SavedWaiter(
        waiter.origin.name,
        waiter.since,
        waiter.queue,
        SavedReason(r.text, r.signature, r.cause, r.resources, r.shortfall, r.nodes) if r else None,
        waiter.short_since(),
        waiter.first_shortage,
        waiter.last_bottleneck,
        waiter.announced is not None,
    )
