"""Two readings of "now": one that only moves forward, for windows, and one per source, for ages."""

SAME_CLOCK_SECONDS = 5
MOST_CLOCKS = 8
STEP_BACK_SECONDS = 60
WILD_SECONDS = 30 * 86_400
BACKLOG_SECONDS = 60


class Timeline:
    """Seconds elapsed according to the logs, or the wall while they are quiet. Never goes back.

    Each distinct clock that is seen in the stamps (another zone, a replica that is behind, one wild
    line) gets an offset to this line. A stamp that fits a known clock continues it, so clocks that
    alternate neither race nor freeze the windows. A stamp that fits none is a gap if it lies ahead
    of the nearest, and a new clock if it lies behind.
    """

    def __init__(self, wall: float) -> None:
        self.elapsed = 0.0
        self.wall = wall
        self._offsets: list[float] = []

    def observe(self, stamp: float) -> None:
        offsets = self._offsets
        for index, offset in enumerate(offsets):
            if abs(stamp + offset - self.elapsed) <= SAME_CLOCK_SECONDS:
                self.elapsed = max(self.elapsed, stamp + offset)
                if index:
                    offsets.insert(0, offsets.pop(index))
                return
        nearest = min(offsets, key=lambda offset: abs(stamp + offset - self.elapsed), default=None)
        if nearest is not None and (gap := stamp + nearest - self.elapsed) > 0:
            self.elapsed += gap
            offsets.remove(nearest)
            offsets[:0] = nearest, nearest + gap  # The second is the way back, should this stamp prove wild.
        else:
            offsets.insert(0, self.elapsed - stamp)
        del offsets[MOST_CLOCKS:]

    def tick(self, wall: float) -> None:
        self.elapsed += max(wall - self.wall, 0)
        self.wall = wall


class SourceClock:
    """One source's newest stamp plus the time since it was read."""

    __slots__ = (
        "_least_lag",
        "_racing_until",
        "closed",
        "doubted",
        "fraction",
        "latest",
        "read_at",
        "set_at",
    )

    def __init__(self) -> None:
        self.latest: float | None = None
        self.fraction = 0.0  # How far past `latest`, a whole second, the last record lies.
        self.read_at = 0.0
        self.closed = False
        self.set_at = 0.0  # When it last leapt by weeks. No age reaches back past that.
        self.doubted: float | None = None
        self._least_lag = float("inf")
        self._racing_until = float("-inf")

    def observe(self, stamp: float, wall: float) -> None:
        """A step back, or a leap of weeks, is believed only once a different stamp bears it out."""
        step = 0 if self.latest is None else stamp - self.latest
        if not -STEP_BACK_SECONDS <= step <= WILD_SECONDS:
            doubted, self.doubted = self.doubted, stamp
            if doubted is None or not 0 < stamp - doubted <= WILD_SECONDS:
                return
            if step > 0:
                self.set_at = doubted
        self.doubted = None
        self.latest, self.read_at = stamp, wall
        # A backlog is old stamps that gain on the wall. A wrong zone gives old stamps that do not.
        lag = wall - stamp
        if lag < self._least_lag - 2:
            self._least_lag = lag
            self._racing_until = wall + 3 if lag > BACKLOG_SECONDS else wall
        elif lag > self._least_lag + BACKLOG_SECONDS:
            self._least_lag = lag

    def now(self, wall: float) -> float:
        return wall if self.latest is None else self.latest + wall - self.read_at

    def exact_now(self, wall: float) -> float:
        return self.now(wall) + self.fraction

    def catching_up(self, wall: float) -> bool:
        return not self.closed and wall < self._racing_until
