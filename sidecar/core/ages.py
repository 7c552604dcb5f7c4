"""How long ago something was, by the logs' own clocks."""

from collections.abc import Iterable

from sidecar.core.clock import SourceClock
from sidecar.core.origin import Origin
from sidecar.core.series import WaitSeries


class Ages:
    """A wait is measured on the clock of the source that reported it, while that source is open."""

    def __init__(self, origins: Iterable[Origin], wall: float) -> None:
        self._wall = wall
        clocks = (origin.clock for origin in origins)
        self.newest = max((c.exact_now(wall) for c in clocks if c.latest is not None), default=wall)

    def since(self, start: float, clock: SourceClock | None) -> float:
        ended = clock is None or (clock.closed and clock.latest is not None)
        now = self.newest if clock is None or ended else clock.exact_now(self._wall)
        return round(max(now - max(start, clock.set_at if clock else 0), 0.0), 3)

    def oldest(self, series: WaitSeries) -> float:
        return self.since(series.earliest(), series.clock) if series.since else 0
