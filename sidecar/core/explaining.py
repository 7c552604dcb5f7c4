"""A stream that also notes what became of each record, and why."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import msgspec

from sidecar.core.levels import FATAL, NAMES
from sidecar.core.output import render_event
from sidecar.core.record import ALWAYS, COLLAPSE, DEDUPE, DROP, KEEP, ONCE, Record
from sidecar.core.recorder import LEVEL_STEP
from sidecar.core.stats import OUTCOMES
from sidecar.core.stream import Stream
from sidecar.core.text import rfc3339

if TYPE_CHECKING:
    from sidecar.core.pipeline import Pipeline

_WHY_FORWARDED = {
    COLLAPSE: "among the first of its template in this window",
    DEDUPE: "never collapsed, and not a repeat",
    ONCE: "the first of its kind from this source",
    ALWAYS: "always forwarded",
    KEEP: "kept by a rule",
}


class ExplainingStream(Stream):
    def __init__(self, name: str, pipeline: Pipeline, explanations: list[dict[str, Any]]) -> None:
        super().__init__(name, pipeline)
        self._explanations = explanations
        self._rules: list[str] = []
        self._line = 1
        self._last: dict[str, Any] | None = None

    def settle(self) -> None:
        seen = len(self._pipeline.events)
        super().settle()
        if self._last:
            self._last["events"] += self._events_since(seen)

    def _apply_user_rules(self, record: Record) -> None:
        if matched := self._pipeline.user_rules.apply(record):
            self._rules.append(f"config: {matched.name}")

    def _handle(self, record: Record) -> int:
        pipeline, site, lines = self._pipeline, record.site, record.text.count("\n") + 1
        seen = len(pipeline.events)
        self._rules = []
        mark = super()._handle(record)
        if step := record.step:
            self._rules.insert(0, f"{step.scheduler or 'client-go'}: {step.rule.pattern}")
        site.shortcut, site.unruled = None, False  # Every record has to come this way.
        fate = OUTCOMES[mark % LEVEL_STEP]
        self._last = {
            "source": self.origin.name,
            "line": self._line,
            "dialect": site.dialect.name,
            "time": rfc3339(record.time),
            "level": NAMES[record.level],
            "caller": site.caller,
            "message": record.message,
            "template": pipeline.collapser.template_of(record).text,
            "events": self._events_since(seen),
            "fate": fate,
            "why": self._why(fate, record),
            "rules": self._rules,
        }
        self._explanations.append(self._last)
        self._line += lines
        return mark

    def _events_since(self, seen: int) -> list[dict[str, Any]]:
        return [msgspec.json.decode(render_event(event)) for event in self._pipeline.events[seen:]]

    def _why(self, fate: str, record: Record) -> str:
        if fate == "filtered":
            return (
                "dropped by a rule"
                if record.policy is DROP
                else f"below the level {self._pipeline.config.level}"
            )
        if fate == "forwarded":
            return "fatal" if record.level == FATAL else _WHY_FORWARDED[record.policy]
        if fate == "deduplicated":
            return "equal to a record forwarded in this window"
        return "forwarded once already" if record.policy is ONCE else "its template is in a burst"
