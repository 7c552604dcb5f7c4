"""Joins the synchronous layers. Every command drives one: open readers, feed them, tick, drain."""

import math
from itertools import chain

from sidecar.app.budgets import make_budgets
from sidecar.app.own_output.spotting import OwnOutput
from sidecar.logs.cleaner import Cleaner
from sidecar.logs.output import Output
from sidecar.logs.reader import Reader, Readers
from sidecar.metrics import page
from sidecar.metrics.diagnosed import Diagnosed
from sidecar.metrics.exposition import Exposition
from sidecar.metrics.filing import Filing
from sidecar.metrics.series import SeriesTables
from sidecar.model.clock import Timeline
from sidecar.model.config import Config
from sidecar.model.levels import FATAL
from sidecar.model.origin import Origins
from sidecar.model.stats import Stats
from sidecar.model.traits import Traits
from sidecar.model.transitions import Ended, Event, Refusal
from sidecar.schedulers.adapter import Adapter
from sidecar.schedulers.dispatch import Adapters
from sidecar.schedulers.user_rules import UserRules
from sidecar.views.notices import Notices
from sidecar.views.withdrawals import Withdrawals
from sidecar.waits.board import Board
from sidecar.waits.hiding import Hiding
from sidecar.waits.lookout import ApiLookout
from sidecar.waits.polled import PolledLookout
from sidecar.waits.words import Words


class Pipeline:
    def __init__(self, config: Config, wall: float, *, events: bool = False) -> None:
        """`wall` is the time, in seconds since 1970. Without `tick`, only the records move it on."""
        self.config = config  # As it was at the start.
        self.stats = stats = Stats()
        self.timeline = timeline = Timeline(wall)
        self.origins = Origins(timeline)
        self.board = board = Board(timeline, config.limits.workloads, stats)
        self._words = Words(board, self.origins)
        self._hiding = Hiding()

        self.adapters = adapters = Adapters(config, board.trackers, timeline, stats)
        self._user_rules = UserRules(board.trackers, stats)
        self.cleaner = Cleaner(
            config, self.origins, stats, lambda o: (self.own_output, adapters.open(o), self._user_rules)
        )
        self.own_output: OwnOutput = OwnOutput(board, adapters, self.cleaner)
        self.readers = Readers(self.cleaner)

        causes = {name: kind.causes for name, kind in adapters.kinds.items()}
        self.series = SeriesTables(causes, config.limits.series, stats)
        self.diagnosed = Diagnosed(config.limits.series, stats)
        Filing(self.series, self.diagnosed, board.transitions, timeline)
        self.notices = Notices(
            board.transitions,
            window=config.window,
            most=config.limits.notices,
            timeline=timeline,
            stats=stats,
            outputs=self.cleaner.outputs,
        )
        self.cleaner.timers.append(self.notices.close_due)
        self.cleaner.timers.append(self._words.lapse_due)
        self.budgets = make_budgets(config.limits, board, adapters, self.cleaner, self.series, self.diagnosed)
        self.budgets.by_name["recent_waits"].cover(self._words.holdings)
        self.cleaner.timers.append(self.budgets.look)
        self.events: list[Event] = []
        if events:
            self._withdrawals = Withdrawals(board.transitions, lambda _: True, Ended)
            board.transitions.listen(self._keep, Event, Refusal)
        self.configure(config)

    def _keep(self, event: Event) -> None:
        event.withdrawn = self._withdrawals.take(event.scheduler, event.workload)
        self.events.append(event)

    def configure(self, config: Config) -> None:
        """Takes the settings that can change while it runs: the level, notices, rules and redaction."""
        self._user_rules.load(config.rules)
        self.adapters.configure(config)
        self.cleaner.configure(config)
        self._hiding.use(self.cleaner.redactor.apply if config.redact.patterns else None)
        self.notices.group_by_owner(config.notices == "owner", chain(*self.board.trackers.values()))
        self.notices.least_level = self.cleaner.least_level if config.notices else FATAL
        for name in (*self.adapters.kinds, *(rule.scheduler for rule in config.rules if rule.event)):
            kind = self.adapters.kinds.get(name, Adapter)
            stale_after = config.stale_after.get(name, kind.stale_after)
            self._words.hear(
                self.board.track(name, Traits(stale_after, kind.owner_of, kind.untried, kind.advises))
            )

    def open(self, source: str) -> Reader:
        return self.readers.open(source)

    def lookout(self, source: str, scheduler: str, *, polled: bool = False) -> ApiLookout | None:
        if (tracker := self.board.trackers.get(scheduler)) is None:
            return None
        kind = PolledLookout if polled else ApiLookout
        lookout = kind(source, tracker, self.origins, self._words, self._hiding)
        self.budgets.by_name["adapter_table"].cover(lookout.holdings)
        return lookout

    def tick(self, wall: float) -> None:
        """Tells the time, and releases what quiet sources have left held."""
        self.advance(wall)
        self.readers.tick(wall)

    def advance(self, wall: float) -> None:
        """Tells the time, which must not go back."""
        self.timeline.tick(wall)
        self.cleaner.calendar.today = wall
        self.cleaner.run_timers()
        self.cleaner.understanding.look(wall)

    def finish(self) -> None:
        """Writes all open counts. Close the readers first."""
        self.origins.input_ended = True
        self.cleaner.understanding.announce()
        self._words.lapse()
        self.cleaner.collapser.close_due(math.inf)
        self.notices.close_due(math.inf)

    def drain(self) -> tuple[list[Output], list[Event]]:
        drained = self.cleaner.outputs[:], self.events[:]
        self.cleaner.outputs.clear()
        self.events.clear()
        return drained

    def seconds_to_next_summary(self) -> float:
        windows = self.cleaner.collapser.windows
        return (
            min(windows[0].closes_at if windows else math.inf, self.notices.closes_at) - self.timeline.elapsed
        )

    def catching_up(self) -> bool:
        return self.origins.reading_backlog() or self.readers.held_up

    def metrics(self) -> Exposition:
        metrics, open_templates = Exposition(), len(self.cleaner.collapser.windows)
        page.add_shortages(metrics, self.series, self.origins.ages())
        page.add_diagnoses(metrics, self.diagnosed, self.origins.ages())
        page.add_schedulers(metrics, self.board, self.origins, catching_up=self.catching_up())
        page.add_accounts(metrics, self.stats, self.board.trackers, open_templates=open_templates)
        page.add_understanding(metrics, {f.problem: f.records for f in self.cleaner.understanding.findings()})
        return metrics
