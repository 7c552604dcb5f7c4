"""One waiting workload, and its place in the gauges."""

from sidecar.core.events import QUEUED, Reason, namespace_of
from sidecar.core.origin import Origin
from sidecar.core.series import SeriesTables, ShortageSeries, WaitSeries


class Waiter:
    __slots__ = (
        "_bottleneck",
        "_wait",
        "announced",
        "first_shortage",
        "in_store",
        "last_bottleneck",
        "mentioned",
        "number",
        "origin",
        "queue",
        "reason",
        "scheduler",
        "shortages",
        "since",
        "stored",
        "workload",
    )

    def __init__(self, scheduler: str, workload: str, origin: Origin, since: float, number: int = 0) -> None:
        self.number = number  # Orders those that arrived at one time.
        self.scheduler = scheduler
        self.workload = workload
        self.origin = origin
        self.since = since
        self.queue: str | None = None
        self.reason: Reason | None = None  # None while it is only queued.
        self.first_shortage: float | None = None
        self.last_bottleneck = ""
        self.mentioned = 0.0  # On its scheduler's clock of life.
        self.announced: str | None = None  # The signature of the reason in its last notice.
        self.shortages: tuple[ShortageSeries, ...] = ()  # One for each of the reason's resources.
        self.stored: Reason | bool | None = (
            False  # The reason with which it was saved; False if changed since.
        )
        self.in_store = False
        self._wait: WaitSeries | None = None
        self._bottleneck: ShortageSeries | None = None

    @property
    def state(self) -> str:
        return self.reason.kind if self.reason else QUEUED

    def file(self, reason: Reason | None, queue: str | None, now: float, tables: SeriesTables) -> None:
        """Moves it to the series for this reason and queue. A resource it still lacks keeps its age."""
        before = self.short_since()
        self.unfile()
        self.enter(reason, queue, now, before, tables)

    def rename(self, workload: str, tables: SeriesTables) -> None:
        before = self.short_since()
        self.unfile()
        self.workload = workload
        self.enter(self.reason, self.queue, self.since, before, tables)

    def enter(
        self,
        reason: Reason | None,
        queue: str | None,
        now: float,
        before: dict[str, float],
        tables: SeriesTables,
    ) -> None:
        """`before` has since when it has lacked each resource."""
        name, clock = self.workload, self.origin.clock
        self.reason, self.queue, self.stored = reason, queue, False
        labels = (self.scheduler, namespace_of(name) or "", queue or "")
        self._wait = tables.wait((*labels, self.state))
        self._wait.add(name, self.since, clock)
        if reason is None or reason.cause is None:
            return
        for resource in reason.resources:
            series = tables.shortage((*labels, resource, reason.cause))
            self.shortages += (series,)
            series.add(name, before.get(resource, now), clock)
            series.started += resource not in before
            if resource in reason.shortfall:
                series.shortfalls[name] = reason.shortfall[resource]
            if resource == reason.bottleneck:
                series.bottlenecks += 1
                self._bottleneck, self.last_bottleneck = series, resource
        if self.first_shortage is None:
            self.first_shortage = now

    def restart(self, now: float, tables: SeriesTables) -> None:
        """Its start turned out to lie in the future."""
        self.since, self.first_shortage = now, None
        for series in self.shortages:
            series.add(self.workload, now, self.origin.clock)
        self.file(self.reason, self.queue, now, tables)

    def short_since(self) -> dict[str, float]:
        if not (self.reason and self.shortages):
            return {}
        pairs = zip(self.reason.resources, self.shortages, strict=False)
        return {resource: series.since[self.workload] for resource, series in pairs}

    def unfile(self) -> None:
        for series in self.shortages:
            series.since.pop(self.workload, None)
            series.shortfalls.pop(self.workload, None)
        if self._bottleneck:
            self._bottleneck.bottlenecks -= 1
        if self._wait:
            del self._wait.since[self.workload]
        self.shortages, self._bottleneck, self._wait = (), None, None
