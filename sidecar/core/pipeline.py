"""The synchronous core that every command drives: open readers, feed them, tick, drain."""

from collections import deque
from collections.abc import Callable

from sidecar.adapters import schedulers
from sidecar.adapters.base import Adapter
from sidecar.adapters.rulebook import Rulebook
from sidecar.config import Config
from sidecar.core.ages import Ages
from sidecar.core.calendar import Calendar, parse_zone
from sidecar.core.clock import SourceClock, Timeline
from sidecar.core.collapse import Collapser
from sidecar.core.events import Event
from sidecar.core.history import History
from sidecar.core.levels import FATAL, NAMES
from sidecar.core.notices import NEVER, Notices
from sidecar.core.origin import Origin
from sidecar.core.output import Output
from sidecar.core.reader import Reader
from sidecar.core.recorder import Recorder
from sidecar.core.series import SeriesTables
from sidecar.core.stats import Stats
from sidecar.core.stream import Stream
from sidecar.core.tracker import Shared, Tracker
from sidecar.rules.redaction import PatternRedactor
from sidecar.rules.user_rules import UserRules

MOST_SITES = 20_000
MOST_RETIRED = 1000
UNNAMED_SECONDS = 900.0  # For how long the views show a refusal that names no workload.


class Pipeline:
    def __init__(self, config: Config, wall: float, *, events: bool = False) -> None:
        """`wall` is the time, in seconds since 1970. Without `tick`, only the records move it on."""
        self.stats = Stats()
        self.timeline = Timeline(wall)
        self.calendar = Calendar(parse_zone(config.timezone) if config.timezone else None, wall)
        self.rulebook = Rulebook(config)
        self.make_stream: Callable[[str, Pipeline], Stream] = Stream
        self.streams: dict[Stream, None] = {}
        self.retired: deque[Origin] = deque(maxlen=MOST_RETIRED)
        self.unsettled: set[Reader] = set()
        self.recorder: Recorder | None = None
        self.history: History | None = None
        self.latest_clock: SourceClock | None = None  # Of the source that was last read.
        self.unnamed_seconds = UNNAMED_SECONDS
        self._finished = False
        self._sites = 0
        self.outputs: list[Output] = []
        self.events: list[Event] = []

        limits = config.limits
        self.collapser = Collapser(
            window=config.window,
            burst=config.burst,
            most=limits.templates,
            timeline=self.timeline,
            stats=self.stats,
            outputs=self.outputs,
        )
        self.notices = Notices(
            window=config.window,
            most=limits.notices,
            timeline=self.timeline,
            stats=self.stats,
            outputs=self.outputs,
        )
        adapters = schedulers(config.schedulers)
        self.series = SeriesTables({a.name: a.causes for a in adapters}, limits.series, self.stats)
        self.trackers: dict[str, Tracker] = {}
        wanted = self.events if events else None
        self._shared = Shared(
            self.timeline, self.series, self.notices, self.stats, wanted, limits.workloads, self.trackers
        )
        self.configure(config)

    def configure(self, config: Config) -> None:
        """Takes the settings that can change while it runs: the level, notices, rules and redaction."""
        self.config = config
        self.least_level = NAMES.index(config.level)
        self.notices.least_level = self.least_level if config.notices else FATAL
        self.user_rules = UserRules(config.rules, self.tracker, self.stats)
        self.redactor = PatternRedactor(config.redact, self.stats)
        for adapter in schedulers(config.schedulers):
            self.tracker(adapter.name, adapter.stale_after)
        for rule in config.rules:
            if rule.event:
                self.tracker(rule.scheduler)
        for stream in self.streams:
            stream.forget_sites()

    def tracker(self, scheduler: str, stale_after: float = Adapter.stale_after) -> Tracker:
        if scheduler not in self.trackers:
            stale_after = self.config.stale_after.get(scheduler, stale_after)
            self.trackers[scheduler] = Tracker(scheduler, stale_after, self._shared)
        return self.trackers[scheduler]

    def open(self, source: str) -> Reader:
        return Reader(source, self)

    def tick(self, wall: float) -> None:
        """Tells the time, and releases what quiet sources have left held."""
        self.advance(wall)
        for reader in list(self.unsettled):
            reader.tick(wall)

    def advance(self, wall: float) -> None:
        """Tells the time, which must not go back."""
        self.timeline.tick(wall)
        self.calendar.today = wall
        self.close_due()

    def finish(self) -> None:
        """Writes all open counts. Close the readers first."""
        self._finished = True
        self.collapser.close_due(float("inf"))
        self.notices.close_window()

    def drain(self) -> tuple[list[Output], list[Event]]:
        drained = self.outputs[:], self.events[:]
        self.outputs.clear()
        self.events.clear()
        return drained

    def origins(self) -> list[Origin]:
        return [*self.retired, *(stream.origin for stream in self.streams)]

    @property
    def admitted(self) -> int:
        """How many waits have begun."""
        return self._shared.admitted

    def seconds_to_next_summary(self) -> float:
        windows = self.collapser.windows
        return min(windows[0].closes_at if windows else NEVER, self.notices.closes_at) - self.timeline.elapsed

    def ages(self) -> Ages:
        return Ages(self.origins(), self.timeline.wall)

    def catching_up(self) -> bool:
        racing = any(stream.origin.clock.catching_up(self.timeline.wall) for stream in self.streams)
        return racing or any(reader.held_up for reader in self.unsettled)

    def schedulers_seen(self) -> list[tuple[str, bool, bool]]:
        """Each with whether it is active, and whether its shortages are visible."""
        seen, origins = [], self.origins()
        for name in self.trackers:
            if own := [origin for origin in origins if origin.scheduler == name]:
                current = [origin for origin in own if not origin.clock.closed] or own[-1:]
                # A source that has gone leads no more, unless all input has ended, as in `filter`.
                leaders = [o for o in current if o.active and (self._finished or not o.clock.closed)]
                seen.append((name, bool(leaders), any(origin.visible for origin in leaders or current)))
        return seen

    def keep_history(self, *, all_of_it: bool) -> None:
        """For the views. A report covers its whole input, and a daemon about the last day."""
        self.history = self._shared.history = History(self.series, float("inf") if all_of_it else 128)
        self.unnamed_seconds = float("inf") if all_of_it else UNNAMED_SECONDS

    def close_due(self) -> None:
        elapsed = self.timeline.elapsed
        if self.history and elapsed >= self.history.due_at and self.latest_clock:
            self.history.sample(self.latest_clock.now(self.timeline.wall), elapsed)
        self.collapser.close_due(elapsed)
        if elapsed >= self.notices.closes_at:
            self.notices.close_window()

    def retire(self, stream: Stream) -> None:
        stream.origin.clock.closed = True
        self.retired.append(stream.origin)
        del self.streams[stream]

    def make_room_for_site(self) -> None:
        self._sites += 1
        if self._sites > MOST_SITES:
            self._sites = 0
            for stream in self.streams:
                stream.forget_sites()

    def adapter_failed(self, scheduler: str, error: Exception) -> None:
        self.stats.adapter_errors[scheduler] += 1
        if self.stats.adapter_errors[scheduler] == 1:
            self.stats.diagnostics.append(
                f"the {scheduler} adapter failed on a record ({type(error).__name__}); "
                "such records go on unchanged, and are counted in schedlog_adapter_errors_total"
            )
