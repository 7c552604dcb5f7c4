"""The series of waiters by verdict and decisive resource."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache
from operator import ne

from sidecar.metrics.series import OVERFLOW, WaitSeries
from sidecar.model.diagnosis import total_needs
from sidecar.model.events import namespace_of
from sidecar.model.stats import Stats
from sidecar.model.waiter import Waiter

Key = tuple[str, str, str, str, str]  # scheduler, namespace, queue, verdict, resource
Receipt = tuple[Key, ...]  # Where a waiter was filed.


@dataclass(slots=True, eq=False)
class DiagnosedSeries(WaitSeries):
    """Its `since` are those of the owners."""

    _needs: float | None = None
    needs_known: bool = False  # Whether `_needs` is still true.

    def needs(self, resource: str) -> float | None:
        if not self.needs_known:
            self._needs, self.needs_known = total_needs((w.diagnosis for w in self.since), resource), True
        return self._needs


class Diagnosed:
    """`Filing` fills it. Near the cap, empty series go before any label is folded. They hold no counter."""

    def __init__(self, most: int, stats: Stats) -> None:
        self.catch_up: Callable[[], None] = lambda: None
        self._series: dict[Key, DiagnosedSeries] = {}
        self._empty: dict[Key, None] = {}
        self._most = most
        self._stats = stats

    @property
    def series(self) -> dict[Key, DiagnosedSeries]:
        self.catch_up()
        return self._series

    @property
    def tables(self) -> Iterable[Collection[tuple[str, ...]]]:
        return (self._series,)

    def stop_growing(self) -> None:
        """The labels are so long that the table counts as full."""
        self._most = min(self._most, len(self._series))

    def refile(self, waiter: Waiter, before: Receipt) -> Receipt:
        diagnosis = waiter.diagnosis
        labels = (
            waiter.scheduler,
            namespace_of(waiter.workload) or "",
            waiter.queue or "",
            diagnosis.verdict,
        )
        wanted = tuple([(*labels, resource) for resource in diagnosis.resources or ("",)])
        if wanted != before:
            self.unfile(waiter, before)
        keys = tuple([self._file(waiter, self._room_for(key)) for key in wanted])
        if keys != before:
            self._stats.limits_hit["series"] += sum(map(ne, keys, wanted))
        return _shared(keys)

    def _file(self, waiter: Waiter, key: Key) -> Key:
        series = self._series.get(key) or self._series.setdefault(key, DiagnosedSeries())
        series.add(waiter, waiter.owner_since)
        series.needs_known = False
        self._empty.pop(key, None)
        return key

    def unfile(self, waiter: Waiter, receipt: Receipt) -> None:
        for key in receipt:
            series = self._series[key]
            series.since.pop(waiter, None)
            series.needs_known = False
            if not series.since:
                self._empty[key] = None

    def _room_for(self, key: Key) -> Key:
        """Past the cap, namespace and queue fold away, and then the resource. The verdict never does."""
        if key in self._series or len(self._series) < self._most * 8 // 10:
            return key
        if self._empty:
            del self._series[self._empty.popitem()[0]]
            return key
        scheduler, _, _, verdict, resource = key
        key = (scheduler, OVERFLOW, OVERFLOW, verdict, resource)
        full = key not in self._series and len(self._series) >= self._most * 9 // 10
        return (scheduler, OVERFLOW, OVERFLOW, verdict, OVERFLOW) if full else key


@lru_cache(maxsize=4096)
def _shared(receipt: Receipt) -> Receipt:
    """Most waiters are filed like many others."""
    return receipt
