"""Takes one source's records through the adapters, the level filter and the collapser.

This is the hot path. All that can be decided from a record's head is decided once, on its `Site`,
and the clock moves only when the stamp's second changes. A record that is filtered costs one lookup.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from re import Match
from typing import TYPE_CHECKING

from msgspec import Raw

from sidecar.adapters.base import Adapter, Context, Rule
from sidecar.adapters.rulebook import Step
from sidecar.core.context import ErrorContext
from sidecar.core.levels import FATAL
from sidecar.core.origin import Origin
from sidecar.core.record import COLLAPSE, DROP, KEEP, Record, Site, wrapping_time
from sidecar.core.recorder import FILTERED, LEVEL_STEP
from sidecar.core.templates import Template
from sidecar.core.text import byte_length, cut_mark
from sidecar.dialects import PANIC, identify
from sidecar.dialects.base import Row
from sidecar.dialects.plain import PANIC_HEAD

if TYPE_CHECKING:
    from sidecar.core.pipeline import Pipeline


class Stream:
    def __init__(self, name: str, pipeline: Pipeline) -> None:
        self.origin = Origin(name)
        self.adapters: dict[type[Adapter], Adapter] = {}
        self.sites: dict[str, dict[Hashable, Site]] = {}  # By the stamp's first character, and the key.
        self._pipeline = pipeline
        self._timeline = pipeline.timeline
        self._least_level = pipeline.least_level
        self._offer = pipeline.collapser.offer
        lines = pipeline.config.error_context
        self._context = ErrorContext(self.origin, lines, pipeline.calendar) if lines else None
        pipeline.streams[self] = None
        self._own_stamp = ""
        self._own_second: float | None = None
        self._second: float | None = None  # The same, unless a wrapping's stamp overrules it.

    def process(self, rows: list[Row]) -> None:
        if not rows:
            return
        pipeline, handle, offer = self._pipeline, self._handle, self._offer
        start, offered = len(pipeline.outputs), pipeline.stats.offered
        pipeline.latest_clock = self.origin.clock
        marks: list[int] = []
        own_now, second = None, None
        low = high = ""  # The wrapping's stamps of the present second sort between these.
        known: dict[Hashable, Site] = {}
        for stamp, text, own, key in rows:
            site = known.get(key)
            if site is None or own != own_now or (stamp is not low and not low <= stamp < high):
                site = self._enter(stamp, text, own, key)
                own_now, second, known, low = own, self._second, self.sites[own[:1]], stamp[:19]
                high = low + "~" if len(low) == 19 else low
            if (row := site.shortcut) is not None:
                row.records += 1
                row.chars += len(text)
                marks.append(site.mark)
            elif site.unruled:
                marks.append(site.mark + offer(Record(site, text, second, stamp, site.level)))
            else:
                marks.append(handle(Record(site, text, second, stamp, site.level)))
        pipeline.stats.input_records += len(rows)
        pipeline.stats.filtered += len(rows) - (pipeline.stats.offered - offered)
        if pipeline.recorder:
            pipeline.recorder.add(self.origin, rows, marks)
        if self._context:
            self._context.insert(pipeline.outputs, start, rows, marks)
        self._note_last_time(rows)

    def settle(self) -> None:
        """Has the adapters give up waiting for the rest of an attempt."""
        for adapter in self.adapters.values():
            try:
                adapter.flush()
            except Exception as error:
                self._pipeline.adapter_failed(adapter.name, error)

    def forget_sites(self) -> None:
        self._least_level = self._pipeline.least_level
        self.sites.clear()

    def start(self, kind: type[Adapter], restored: Mapping[str, Raw]) -> Adapter:
        pipeline = self._pipeline
        context = Context(self.origin, pipeline.trackers, pipeline.config, pipeline.stats, restored)
        adapter = self.adapters[kind] = kind(context)
        return adapter

    def _enter(self, stamp: str, text: str, own: str, key: Hashable) -> Site:
        """A record with a new site, or in a new second."""
        site = self.sites.get(own[:1], {}).get(key) or self._discover(text, own, key)
        if own != self._own_stamp:
            self._own_stamp, self._own_second = own, self._read_second(site, own)
        wrapped = wrapping_time(stamp) if stamp and not site.zoned else None
        second = self._own_second if wrapped is None else wrapped // 1
        if second != self._second:
            self._second = second
            self._move_clock(second)
        return site

    def _read_second(self, site: Site, own: str) -> float | None:
        calendar = self._pipeline.calendar
        second = site.dialect.second(own, calendar) if own else None
        return calendar.unfold(second, self.origin.clock.latest) if second and not site.zoned else second

    def _move_clock(self, second: float | None) -> None:
        if second is not None:
            timeline = self._timeline
            self.origin.clock.fraction = 0.0
            self.origin.clock.observe(second, timeline.wall)
            timeline.observe(second)
            self._pipeline.close_due()

    def _note_last_time(self, rows: list[Row]) -> None:
        """To the microsecond, which the loop over records has no time for."""
        clock = self.origin.clock
        if clock.latest is None or clock.doubted:
            return
        for stamp, text, own, key in reversed(rows):
            if (stamp or own) and (site := self.sites.get(own[:1], {}).get(key)):
                second = self._own_second if own == self._own_stamp else self._read_second(site, own)
                if (time := Record(site, text, second, stamp, site.level).time) is not None:
                    clock.fraction, clock.read_at = time % 1, self._timeline.wall
                    return

    def _discover(self, text: str, own: str, key: Hashable) -> Site:
        self._pipeline.make_room_for_site()
        dialect = PANIC if (own, key) == PANIC_HEAD else identify(text.partition("\n")[0])[0]
        site = Site(self.origin, dialect, dialect.describe(text), zoned=dialect.has_zone(own))
        site.steps = self._pipeline.rulebook.candidates(site)
        site.user_rules = self._pipeline.user_rules.candidates(site)
        self.sites.setdefault(own[:1], {})[key] = site
        return site

    def _handle(self, record: Record) -> int:
        """Returns its mark for the recorder. Written as one piece, since calls are what it costs."""
        site, subject = record.site, None
        for step in site.steps:
            if not (match := step.certain):
                if subject is None:
                    subject = record.text.partition(site.divider)[2] if site.divider else record.subject
                if not (match := step.match(subject)):
                    continue
            if step.when and not step.when(record):
                continue
            record.step, record.level, record.policy = step, step.level, step.policy
            if handler := step.handler:
                if step.seen_at != self._timeline.elapsed or self.origin.scheduler is not step.scheduler:
                    self._witness(step, record)
                try:
                    handler(step.adapter, record, match)
                except Exception as error:
                    self._pipeline.adapter_failed(step.scheduler, error)
                    record.level, record.policy = site.level, COLLAPSE
                    break
            if step.reshapes:
                self._reshape(step.rule, record)
            break
        if site.user_rules:
            self._apply_user_rules(record)
        level, policy = record.level, record.policy
        if (level >= self._least_level and policy is not DROP) or policy is KEEP:
            if not (site.steps or site.user_rules):
                site.unruled, site.mark = True, level * LEVEL_STEP
            return self._offer(record) + level * LEVEL_STEP
        row = site.template or self._first_filtered(record)
        row.records += 1
        row.chars += len(record.text)
        return FILTERED + level * LEVEL_STEP

    def _witness(self, step: Step, record: Record) -> None:
        """A handled record tells whose log this is, and mostly that the scheduler is at work."""
        kind = step.rule.adapter
        adapter = step.adapter = self.adapters.get(kind) or self.start(kind, {})
        step.seen_at = self._timeline.elapsed
        if kind.name:
            self.origin.scheduler = kind.name
            if not step.rule.passive and adapter.tracker.life_seen_at != step.seen_at:
                adapter.tracker.sign_of_life(record)

    def _first_filtered(self, record: Record) -> Template:
        site = record.site
        site.template = self._pipeline.collapser.templates.find(record)
        level = site.level
        if site.steps:
            step = site.steps[0]
            level = FATAL if step.handler or step.when or not step.certain else step.level
        if level < self._least_level and all(rule.only_drops for rule in site.user_rules):
            site.shortcut, site.mark = site.template, FILTERED + level * LEVEL_STEP
        return site.template

    def _apply_user_rules(self, record: Record) -> None:
        self._pipeline.user_rules.apply(record)

    def _reshape(self, rule: Rule, record: Record) -> None:
        if rule.once:
            record.variant = (rule.once,)
        if rule.dump and record.level >= self._least_level:
            text = rule.dump.sub(_cut, record.text)
            if len(text) < len(record.text) and record.site.dialect.scan([text])[0]:  # JSON must stay JSON.
                record.text = text


def _cut(dump: Match[str]) -> str:
    mark = cut_mark(byte_length(dump[0]))
    if dump.string[dump.start() - 1] == " ":
        mark = mark.lstrip()
    return mark if len(mark) < len(dump[0]) else dump[0]
