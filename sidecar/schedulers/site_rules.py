"""Applies the adapters' rules to one call site's records."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

from sidecar.logs.record import COLLAPSE, CallSite, Record
from sidecar.logs.shortage_words import looks_like_shortage
from sidecar.model.clock import Timeline
from sidecar.model.levels import FATAL
from sidecar.model.observations import AtWork
from sidecar.schedulers.adapter import Adapter
from sidecar.schedulers.dumps import cut_dumps
from sidecar.schedulers.rulebook import Candidate
from sidecar.schedulers.rules import Rule

OPENING_CHARS = 200  # Further on, a dump may quote an earlier failure.


class Everyone(Protocol):
    """What the adapters of all origins share."""

    timeline: Timeline
    least_level: int

    def note_failure(self, scheduler: str, error: Exception) -> None: ...


class AdapterRules:
    __slots__ = ("_adapter_for", "_all", "_timeline", "_usual", "candidates")

    def __init__(
        self, candidates: list[Candidate], adapter_for: Callable[[type[Adapter]], Adapter], everyone: Everyone
    ) -> None:
        self.candidates = candidates
        self._adapter_for = adapter_for
        self._all = everyone
        self._timeline = everyone.timeline
        self._usual: _UsualRule | None = None

    def usual_rule(self, record: Record) -> _UsualRule | None:
        if self._usual and self._usual.name == record.rule:
            return self._usual
        for number, rule in enumerate(self.candidates):
            started = rule.adapter or not rule.handler
            if rule.name == record.rule and started and not (rule.when or rule.catch_all):
                sure = rule.certain and rule.handler and not (number or rule.reshapes)
                kind = _SureRule if sure else _UsualRule
                self._usual = kind(rule, self.candidates[:number], record.site, self, self._all)
                return self._usual
            if rule.certain:
                break
        return None

    def level_unread(self, level: int) -> int:
        first = self.candidates[0]
        return FATAL if first.handler or first.when or not first.certain else first.level

    def apply(self, record: Record) -> None:
        """The first rule that matches decides. Written as one piece, since calls are what it costs."""
        site, subject = record.site, None
        for rule in self.candidates:
            if not (match := rule.certain):
                if subject is None:
                    subject = record.text.partition(site.divider)[2] if site.divider else record.subject
                if not (match := rule.match(subject)):
                    continue
            try:
                if rule.when and not rule.when(record):
                    continue
                record.rule, record.level, record.policy = rule.name, rule.level, rule.policy
                if handler := rule.handler:
                    self.witness(rule, record)
                    handler(rule.adapter, record, match)
            except Exception as error:
                self._all.note_failure(rule.scheduler, error)
                record.level, record.policy = site.level, COLLAPSE
                return
            if rule.reshapes and (rule.catch_all or rule.rule.once or record.level >= self._all.least_level):
                if rule.catch_all:
                    _doubt(rule, record)
                self.reshape(rule.rule, record)
            return

    def witness(self, rule: Candidate, record: Record) -> None:
        """A handled record tells whose log this is, and mostly that the scheduler is at work."""
        adapter = rule.adapter = rule.adapter or self._adapter_for(rule.kind)
        if rule.scheduler:
            record.origin.scheduler = rule.scheduler
        if rule.shows_work and adapter.seen_at_work != self._timeline.elapsed:
            adapter.seen_at_work = self._timeline.elapsed
            adapter.observe(AtWork(record))

    def reshape(self, rule: Rule, record: Record) -> None:
        if rule.once:
            record.variant = (rule.once,)
        if rule.dump and record.level >= self._all.least_level:
            cut_dumps(rule.dump, record)


class _UsualRule:
    """What is left of `AdapterRules.apply` for one rule, which took the call site's last record."""

    __slots__ = (
        "_all",
        "_divider",
        "_earlier",
        "_origin",
        "_rule",
        "_rules",
        "_settled",
        "_timeline",
        "level",
        "name",
        "policy",
    )

    def __init__(
        self,
        rule: Candidate,
        earlier: list[Candidate],
        site: CallSite,
        rules: AdapterRules,
        everyone: Everyone,
    ) -> None:
        self.name, self.level, self.policy = rule.name, rule.level, rule.policy
        self._rule: Any = rule
        self._earlier = tuple(earlier)
        self._settled = None if earlier else rule.certain
        self._divider, self._origin = site.divider, site.origin
        self._rules, self._all, self._timeline = rules, everyone, everyone.timeline

    def take(self, record: Record) -> bool:
        rule = self._rule
        if not (match := self._settled):
            subject = record.text.partition(self._divider)[2] if self._divider else record.subject
            if self._earlier:
                for other in self._earlier:
                    if other.match(subject):
                        return False
            if not (match := rule.certain or rule.match(subject)):
                return False
        if handler := rule.handler:
            try:
                if self._origin.scheduler is not rule.scheduler or (
                    rule.shows_work and rule.adapter.seen_at_work != self._timeline.elapsed
                ):
                    self._rules.witness(rule, record)
                handler(rule.adapter, record, match)
            except Exception as error:
                return self._failed(record, error)
        if rule.reshapes and (record.level >= self._all.least_level or rule.rule.once):
            self._rules.reshape(rule.rule, record)
        return True

    def _failed(self, record: Record, error: Exception) -> bool:
        self._all.note_failure(self._rule.scheduler, error)
        record.level, record.policy = record.site.level, COLLAPSE
        return True


class _SureRule(_UsualRule):
    """The same, for a handler that is sure to take the record, and leaves its text alone."""

    __slots__ = ()

    def take(self, record: Record) -> bool:
        rule = self._rule
        try:
            if self._origin.scheduler is not rule.scheduler or (
                rule.shows_work and rule.adapter.seen_at_work != self._timeline.elapsed
            ):
                self._rules.witness(rule, record)
            handler = rule.handler  # Called as a method, it would be looked up the slow way.
            handler(rule.adapter, record, rule.certain)
        except Exception as error:
            return self._failed(record, error)
        return True


def _doubt(rule: Candidate, record: Record) -> None:
    """A rule that takes all sorts has not read a shortage. The call site's first record decides."""
    if looks_like_shortage(record.body[:OPENING_CHARS]):
        record.rule = None
    else:
        rule.catch_all, rule.reshapes = False, bool(rule.rule.once or rule.rule.dump)
