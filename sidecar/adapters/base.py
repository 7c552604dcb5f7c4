"""What an adapter is made of: rules, and the state that its handlers keep for one source."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from msgspec import Raw, json

from sidecar.core.events import CAPACITY, QUOTA
from sidecar.core.levels import DEBUG
from sidecar.core.order import BY_ATTEMPT
from sidecar.core.record import ALWAYS, COLLAPSE, DEDUPE, ONCE, Record
from sidecar.core.table import Table
from sidecar.dialects.base import lead_of

if TYPE_CHECKING:
    from sidecar.config import Config
    from sidecar.core.origin import Origin
    from sidecar.core.stats import Stats
    from sidecar.core.tracker import Tracker

Handler = Callable[[Any, Record, re.Match[str]], None]
H = TypeVar("H", bound=Handler)

# Ends a rule that would hide an info record. A crash has no header, and joins the record before it.
ALONE = r"\s*+\Z"
_LITERAL = re.compile(r"(?:(?:[^\\.^$*+?{}\[\]|()]|\\\W)(?![*?{]))*")
_NESTED = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|\((?:\\.|[^()\[\\])*\)")


@dataclass(frozen=True)
class Rule:
    """`pattern` is matched at the start of a record's subject. The first rule that matches decides.

    Start it with literal text: that is compared once per site, and the pattern is run only on
    records that can match. `caller` narrows a pattern that has to start with a variable part; such
    a rule is tried last. `when` narrows one whose words other programs use too.
    """

    pattern: str
    level: int | None = None  # Lowers a record at info or below.
    policy: str = COLLAPSE
    once: str = ""  # What the summaries call a record with the policy ONCE.
    dump: re.Pattern[str] | None = None  # Each match is cut from the record, after extraction.
    caller: str | None = None  # Searched for in the record's caller.
    when: Callable[[Record], object] | None = None  # A record that it declines goes on to the next rule.
    handler: Handler | None = None
    passive: bool = False
    adapter: type[Adapter] = None  # type: ignore[assignment]  # Filled in when the class is defined.

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern, re.ASCII)

    @cached_property
    def prefix(self) -> str:
        """The text that every match starts with."""
        outline, before = self.pattern, ""
        while "|" in outline and outline != before:
            outline, before = _NESTED.sub("", outline), outline
        found = _LITERAL.match(self.pattern)
        return "" if "|" in outline or not found else re.sub(r"\\(.)", r"\1", found[0])

    @cached_property
    def lead(self) -> str:
        return lead_of(self.prefix)

    @cached_property
    def is_literal(self) -> bool:
        return _LITERAL.fullmatch(self.pattern) is not None


def rule(
    pattern: str,
    *,
    chatter: bool = False,
    keep: bool = False,
    always: bool = False,
    once: str = "",
    dump: str | None = None,
    caller: str | None = None,
    when: Callable[[Record], object] | None = None,
) -> Rule:
    """`chatter` lowers to debug, `keep` forbids collapsing, and `always` forbids dedupe as well."""
    policy = ONCE if once else ALWAYS if always else DEDUPE if keep else COLLAPSE
    return Rule(
        pattern, DEBUG if chatter else None, policy, once, re.compile(dump) if dump else None, caller, when
    )


def chatter(*patterns: str) -> tuple[Rule, ...]:
    return tuple(rule(pattern, chatter=True) for pattern in patterns)


def keep(*patterns: str) -> tuple[Rule, ...]:
    return tuple(rule(pattern, keep=True) for pattern in patterns)


def on(pattern: str, *, passive: bool = False, **options: Any) -> Callable[[H], H]:
    """Makes a method the handler of a `rule`. A handled record identifies the source's scheduler.

    It also shows the scheduler at work, which ages the waiters, unless it is `passive`: a line, such as
    an arrival or a deletion, that would go on being written if the scheduling loop hung.
    """

    def register(handler: H) -> H:
        vars(handler).setdefault("rules", []).insert(
            0, replace(rule(pattern, **options), handler=handler, passive=passive)
        )
        return handler

    return register


@dataclass(frozen=True, slots=True)
class Context:
    origin: Origin
    trackers: dict[str, Tracker]
    config: Config
    stats: Stats
    restored: Mapping[str, Raw]  # Saved tables, by name.


class Adapter:
    """One instance serves one source, from the first record that one of its handlers takes."""

    name: ClassVar[str] = ""  # Empty for a library that several schedulers use.
    dialects: ClassVar[tuple[str, ...]]
    causes: ClassVar[tuple[str, ...]] = (CAPACITY, QUOTA)
    stale_after: ClassVar[float] = 86_400  # Seconds of life without a mention, until a waiter expires.
    orders: ClassVar[tuple[str, ...]] = (BY_ATTEMPT,)  # Which orders its log truly shows.
    rules: ClassVar[tuple[Rule, ...]] = ()  # Those without a handler. Handlers are tried before them.
    tracker: Tracker

    def __init_subclass__(cls) -> None:
        handled = [r for member in vars(cls).values() for r in getattr(member, "rules", ())]
        # Those with no literal start go last, or no record of their callers could be filtered unread.
        ordered = sorted((*handled, *cls.rules), key=lambda rule: not rule.prefix)
        cls.rules = tuple(replace(rule, adapter=cls) for rule in ordered)

    def __init__(self, context: Context) -> None:
        self.context = context
        self.origin = context.origin
        self.tables: dict[str, Table] = {}
        if self.name:
            self.tracker = context.trackers[self.name]

    def table(
        self,
        name: str,
        most: int | None = None,
        *,
        lossy: bool = False,
        shared: bool = False,
        saved: type | None = None,
    ) -> Table:
        """A `lossy` table is meant to fill up, so that is not counted. A `shared` one serves all sources.

        A `saved` one is kept across restarts, with values of that type. Its name and type are then a
        stored format, so save only what a restored waiter needs in order to be named and ended.
        """
        table = Table(
            most or self.context.config.limits.workloads, None if lossy else self.context.stats, saved
        )
        if saved and name in self.context.restored:
            table.update(json.decode(self.context.restored[name], type=dict[str, saved]))  # type: ignore[valid-type]
        return (self.tracker.memory if shared else self.tables).setdefault(name, table)

    def flush(self) -> None:
        """Called when the source ends or falls quiet: emit what was waiting for a further line."""

    def spellings(self, workload: str) -> list[str]:
        """Patterns for the other ways in which its lines name the workload. Start each with literal text."""
        return []

    def too_quiet(self, advice: str) -> None:
        """The log shows a verbosity too low to reveal shortages. Says so once."""
        if self.origin.visible:
            self.origin.visible = False
            message = f"{self.origin.name}: {self.name} logs too little to reveal shortages; {advice}"
            self.context.stats.diagnostics.append(message)
