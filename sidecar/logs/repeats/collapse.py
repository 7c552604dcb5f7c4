"""Dedupe and collapse: which records are forwarded, and which are counted.

A template's window opens with its first record and closes a fixed time later, however busy it is.

    in the window, a record that is     is
    equal to one that was forwarded     counted as deduplicated
    among the first `burst` distinct    forwarded, unless the window is muted
    anything else                       counted as collapsed

A window that saw more than `burst` distinct records mutes the next, if that follows within one window.
Closing writes the counts: one summary per repeated record, or a single one if anything was collapsed.
A record that comes back window after window is counted in a longer span instead: see `slow`.
"""

from collections import deque
from collections.abc import Iterator

from sidecar.logs.output import RECORD, Output
from sidecar.logs.record import ALWAYS, COLLAPSE, DEDUPE, KEEP, ONCE, Record
from sidecar.logs.recorder import COLLAPSED, DEDUPLICATED, FORWARDED
from sidecar.logs.repeats.novelty import Novelty
from sidecar.logs.repeats.slow import FAST, SlowRepeats
from sidecar.logs.repeats.summary import MOST_SAMPLES, Tally, sample_values, summarise
from sidecar.logs.repeats.templates import (
    MOST_TEMPLATE_CHARS,
    OneRun,
    Template,
    Templates,
    Untemplated,
    Window,
    first_line,
)
from sidecar.model.budget import Holding, first_of
from sidecar.model.clock import Timeline
from sidecar.model.levels import FATAL, WARNING
from sidecar.model.stats import Stats

_SAMPLED = 2 * MOST_SAMPLES


class Collapser:
    def __init__(
        self,
        *,
        window: float,
        back_off: bool,
        burst: int,
        most: int,
        timeline: Timeline,
        stats: Stats,
        outputs: list[Output],
    ) -> None:
        self.templates = Templates(most)
        self.windows: deque[Window] = deque()  # Oldest first.
        self.slow = SlowRepeats(window, most, stats, self._write)
        self.novelty = Novelty(window, self.windows, self.templates.untemplated)
        self.novelty.when_full.append(self.templates.forget_idle)
        self._back_off = back_off
        self._length = window
        self._burst = burst
        self._most = most
        self._timeline = timeline
        self._stats = stats
        self._outputs = outputs

    def offer(self, record: Record) -> int:
        """Returns its outcome."""
        policy = record.policy
        if policy is COLLAPSE and record.level != FATAL:
            template = self.templates.find(record, self.novelty)
        elif record.level == FATAL or policy is ALWAYS or policy is KEEP:
            return self._forward(record)
        else:
            template = self.template_of(record)
        size = len(record.text)
        template.records += 1
        template.chars += size
        if (window := template.window) is None:
            if isinstance(template, Untemplated):
                template.forwarded += 1
                return self._forward(record)
            window = self._open(template, policy is ONCE and _said(record, template))
        if not window.only_counts and (outcome := self._weigh(record, window)) != COLLAPSED:
            return outcome
        self._stats.collapsed += 1
        tally = window.collapsed
        if tally is None:
            tally = window.collapsed = Tally(record)
        tally.count += 1
        tally.last = record if size <= 1024 else record.slim()
        if tally.weighing:
            tally.weigh(record, template.text)
            if tally.count <= _SAMPLED and len(window.samples) < MOST_SAMPLES:
                sample = record.message[:MOST_TEMPLATE_CHARS]
                if sample not in window.samples:
                    window.samples.append(sample)
        return COLLAPSED

    def template_of(self, record: Record) -> Template:
        if record.policy is ONCE:
            template = self.templates.exact(record, record.variant, " ".join(record.variant or ()))
            template.variant = None
            return template
        if record.policy is DEDUPE:
            return self.templates.exact(record, hash(record.body), first_line(record.message))
        return self.templates.find(record)

    def close_due(self, elapsed: float) -> None:
        windows = self.windows
        while windows and windows[0].closes_at <= elapsed:
            self._close(windows.popleft())
        self.slow.close_due(elapsed)
        self.novelty.sample_due(elapsed)

    def holdings(self) -> Iterator[Holding]:
        yield Holding(self.windows, self._close_oldest, turn=2)
        yield from self.templates.holdings()
        yield from self.slow.holdings()

    def _close_oldest(self, share: float) -> None:
        for _ in first_of(self.windows, share):
            self._close(self.windows.popleft())

    def _weigh(self, record: Record, window: Window) -> int:
        """Forwards the record or counts it as a repeat, if it is either."""
        distinct, digest = window.distinct, hash(record.body)
        if digest in window.repeats:  # Then no span has it: only a forwarded record opens one.
            return self._count_repeat(window, digest, record)
        if self.slow.spans and self.slow.count(window.template, digest, record, self._timeline.elapsed):
            self._stats.deduplicated += 1
            return DEDUPLICATED
        if digest in distinct:
            if distinct.index(digest) < window.forwarded:
                window.repeats[digest] = (first_line(record.message), Tally(record))
                return self._count_repeat(window, digest, record)
        elif len(distinct) <= self._burst:
            distinct.append(digest)
            window.only_counts = window.muted and len(distinct) > self._burst
            if not window.muted and len(distinct) <= (1 if record.policy is ONCE else self._burst):
                window.forwarded += 1
                window.template.forwarded += 1
                # Each change of leader or configuration is an event, though it reads like the last.
                if self._back_off and (record.policy is COLLAPSE or record.level >= WARNING):
                    self.slow.note_forwarded(window.template, digest, self._timeline.elapsed)
                return self._forward(record)
        return COLLAPSED

    def _forward(self, record: Record) -> int:
        self._stats.forwarded += 1
        self._outputs.append(Output(RECORD, record.level, record))
        return FORWARDED

    def _count_repeat(self, window: Window, digest: int, record: Record) -> int:
        self._stats.deduplicated += 1
        text, tally = window.repeats[digest]
        tally.add(record, text)
        if tally.count + 1 == FAST:
            self.slow.forget(window.template, digest)
        return DEDUPLICATED

    def _open(self, template: Template, muted: bool) -> Window:
        if len(self.windows) >= self._most:
            self._stats.limits_hit["templates"] += 1
            self._close(self.windows.popleft())
        now = self._timeline.elapsed
        window = template.window = Window(template, now + self._length, muted or now < template.muted_until)
        self.windows.append(window)
        return window

    def _close(self, window: Window) -> None:
        template = window.template
        template.window = None
        template.muted_until = window.closes_at + self._length if len(window.distinct) > self._burst else -1.0
        self._write(template, summaries_of(window))

    def _write(self, template: Template, summaries: list[Output]) -> None:
        self._stats.summaries += len(summaries)
        template.summaries += len(summaries)
        self._outputs += summaries


def summaries_of(window: Window) -> list[Output]:
    template = window.template
    if window.collapsed is None:
        return [summarise(tally, template.level, text) for text, tally in window.repeats.values()]
    total = Tally(window.collapsed.last)
    for tally in (window.collapsed, *(tally for _, tally in window.repeats.values())):
        total.absorb(tally)
    short_of = f"short of {', '.join(template.variant)}" if template.variant else ""
    detail = "; ".join(filter(None, [short_of, sample_values(template.text, window.samples)]))
    return [summarise(total, template.level, template.text, detail)]


def _said(record: Record, template: Template) -> bool:
    """The source remembers, because an idle template may be forgotten."""
    if template.forwarded:
        return True
    return not isinstance(record.variant, OneRun) and not record.site.origin.say_once(template.text)
