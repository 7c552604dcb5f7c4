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
from sidecar.core.assembly import Batch
from sidecar.core.context import ErrorContext
from sidecar.core.levels import FATAL, INFO
from sidecar.core.origin import Origin
from sidecar.core.record import COLLAPSE, DROP, KEEP, Record, Site, wrapping_time
from sidecar.core.recorder import FILTERED, LEVEL_STEP
from sidecar.core.templates import Template
from sidecar.core.text import byte_length, cut_mark
from sidecar.dialects import PANIC, identify
from sidecar.dialects.base import Head
from sidecar.dialects.plain import PANIC_HEAD

if TYPE_CHECKING:
    from sidecar.core.pipeline import Pipeline


class Stream:
    def __init__(self, name: str, pipeline: Pipeline) -> None:
        self.origin = Origin(name)
        self.adapters: dict[type[Adapter], Adapter] = {}
        self.sites: dict[Hashable, Site] = {}
        self._pipeline = pipeline
        self._timeline = pipeline.timeline
        self._least_level = pipeline.least_level
        self._offer = pipeline.collapser.offer
        self._this_second: dict[Head, Site] = {}
        lines = pipeline.config.error_context
        self._context = ErrorContext(self.origin, lines, pipeline.calendar) if lines else None
        pipeline.streams[self] = None
        self._own_stamp = ""
        self._own_second: float | None = None
        self._second: float | None = None  # The same, unless a wrapping's stamp overrules it.

    def process(self, batch: Batch) -> None:
        texts, heads, stamps = batch
        if not texts:
            return
        known, handle = self._this_second.get, self._handle
        pipeline, marks, filtered = self._pipeline, [], 0
        start, pipeline.latest_clock = len(pipeline.outputs), self.origin.clock
        for text, head, stamp in zip(texts, heads, stamps, strict=True):
            site = known(head) or self._enter(text, head, stamp)
            if row := site.shortcut:
                row.records += 1
                row.bytes += len(text) + 1
                filtered += 1
                marks.append(site.mark)
            else:
                marks.append(handle(Record(site, text, self._second, stamp)))
        if pipeline.recorder:
            pipeline.recorder.add(self.origin, texts, stamps, marks)
        if self._context:
            self._context.insert(pipeline.outputs, start, texts, stamps, marks)
        stats, clock = pipeline.stats, self.origin.clock
        stats.input_records += len(texts)
        stats.filtered += filtered
        if self._second is not None and not clock.doubted:
            clock.fraction = (Record(site, text, self._second, stamp).time or 0.0) - self._second
            clock.read_at = self._pipeline.timeline.wall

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
        self._this_second.clear()

    def _enter(self, text: str, head: Head, stamp: str) -> Site:
        """The first record of a site in this second."""
        own_stamp, key = head
        site = self.sites.get((own_stamp[:1], key)) or self._discover(text, head)
        if own_stamp != self._own_stamp:
            self._own_stamp = own_stamp
            self._this_second.clear()
            self._own_second = site.dialect.second(own_stamp, self._pipeline.calendar) if own_stamp else None
        wrapped = wrapping_time(stamp) if stamp and not site.zoned else None
        second = self._own_second if wrapped is None else wrapped // 1
        if second != self._second:
            self._second = second
            self._move_clock(second)
        if own_stamp:
            self._this_second[head] = site
        return site

    def _move_clock(self, second: float | None) -> None:
        self.origin.clock.fraction = 0.0
        if second is not None:
            timeline = self._timeline
            self.origin.clock.observe(second, timeline.wall)
            timeline.observe(second)
            self._pipeline.close_due()

    def _discover(self, text: str, head: Head) -> Site:
        self._pipeline.make_room_for_site()
        dialect = PANIC if head == PANIC_HEAD else identify(text.partition("\n")[0])[0]
        site = Site(self.origin, dialect, dialect.describe(text), zoned=dialect.has_zone(head[0]))
        site.rules = self._pipeline.rulebook.candidates(site)
        site.user_rules = self._pipeline.user_rules.candidates(site)
        self.sites[head[0][:1], head[1]] = site
        return site

    def _handle(self, record: Record) -> int:
        """Returns its mark for the recorder."""
        site = record.site
        subject = None
        for rule, match in site.rules:
            if match is None:
                subject = subject or record.subject
                match = rule.compiled.match(subject)
            if match and (rule.when is None or rule.when(record)):
                self._apply(rule, match, record)
                break
        if site.user_rules:
            self._apply_user_rules(record)
        policy = record.policy
        if (record.level >= self._least_level and policy is not DROP) or policy is KEEP:
            return self._offer(record) + record.level * LEVEL_STEP
        self._pipeline.stats.filtered += 1
        row = site.template or self._first_filtered(record)
        row.records += 1
        row.bytes += len(record.text) + 1
        return FILTERED + record.level * LEVEL_STEP

    def _first_filtered(self, record: Record) -> Template:
        site = record.site
        site.template = self._pipeline.collapser.templates.find(record, site.dialect.body(record.text))
        level = site.level
        if site.rules:
            rule, certain = site.rules[0]
            level = FATAL if rule.handler or rule.when or not certain else _lowered(level, rule)
        if level < self._least_level and all(rule.only_drops for rule in site.user_rules):
            site.shortcut, site.mark = site.template, FILTERED + level * LEVEL_STEP
        return site.template

    def _apply_user_rules(self, record: Record) -> None:
        self._pipeline.user_rules.apply(record)

    def _apply(self, rule: Rule, match: Match[str], record: Record) -> None:
        site = record.site
        if rule.level is not None:
            record.level = _lowered(record.level, rule)
        record.policy = rule.policy
        if rule.handler:
            adapter = self.adapters.get(rule.adapter) or self.start(rule.adapter, {})
            if adapter.name:
                self.origin.scheduler = adapter.name
                if not rule.passive and adapter.tracker.life_seen_at != self._timeline.elapsed:
                    adapter.tracker.sign_of_life(record)
            try:
                rule.handler(adapter, record, match)
            except Exception as error:
                self._pipeline.adapter_failed(adapter.name, error)
                record.level, record.policy = site.level, COLLAPSE
                return
        if rule.once:
            record.variant = (rule.once,)
        if rule.dump and record.level >= self._least_level:
            _cut_dump(record, rule)

    def start(self, kind: type[Adapter], restored: Mapping[str, Raw]) -> Adapter:
        pipeline = self._pipeline
        context = Context(self.origin, pipeline.trackers, pipeline.config, pipeline.stats, restored)
        adapter = self.adapters[kind] = kind(context)
        return adapter


def _lowered(level: int, rule: Rule) -> int:
    return level if rule.level is None or level > INFO else min(rule.level, level)


def _cut_dump(record: Record, rule: Rule) -> None:
    assert rule.dump
    text = rule.dump.sub(_cut, record.text)
    if len(text) < len(record.text) and record.site.dialect.scan([text])[0]:  # JSON must stay JSON.
        record.text = text


def _cut(dump: Match[str]) -> str:
    mark = cut_mark(byte_length(dump[0]))
    if dump.string[dump.start() - 1] == " ":
        mark = mark.lstrip()
    return mark if len(mark) < len(dump[0]) else dump[0]
