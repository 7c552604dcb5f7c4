"""The rules by which an adapter picks out its scheduler's records."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from sidecar.logs.dialects.base import lead_of
from sidecar.logs.record import ALWAYS, COLLAPSE, DEDUPE, ONCE, Record
from sidecar.model.levels import DEBUG

Handler = Callable[[Any, Record, re.Match[str]], None]
H = TypeVar("H", bound=Handler)

# Ends a rule that would hide an info record. A crash has no header, and joins the record before it.
ALONE = r"\s*+\Z"
_LITERAL = re.compile(r"(?:(?:[^\\.^$*+?{}\[\]|()]|\\\W)(?![*?{]))*")
_NESTED = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|\((?:\\.|[^()\[\\])*\)")


class Rule(Struct, frozen=True, dict=True):
    """`pattern` is matched at the start of a record's subject. The first rule that matches decides.

    Start it with literal text: that is compared once per call site, and the pattern is run only on
    records that can match. `caller` narrows a pattern that has to start with a variable part; such
    a rule is tried last. `when` narrows one whose words other programs use too.
    """

    pattern: str
    level: int | None = None  # Lowers a record at info or below.
    policy: str = COLLAPSE
    once: str = ""  # What the summaries call a record with the policy ONCE.
    dump: str | None = None  # Its matches are cut from the record, after extraction.
    caller: str | None = None  # Searched for in the record's caller.
    when: Callable[[Record], object] | None = None  # A record that it declines goes on to the next rule.
    handler: Handler | None = None
    passive: bool = False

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
    return Rule(pattern, DEBUG if chatter else None, policy, once, dump, caller, when)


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
