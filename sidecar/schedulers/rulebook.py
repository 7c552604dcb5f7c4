"""Picks, once per call site, the rules that its records can match."""

import re
from collections.abc import Iterable
from functools import lru_cache

from sidecar.logs.record import CallSite
from sidecar.model.levels import INFO
from sidecar.schedulers.adapter import Adapter
from sidecar.schedulers.rules import Rule

_WORD = re.compile(r"(?<![\w\[\\])[A-Za-z]{2}")  # Not a [tag].


class Candidate:
    """A rule as it applies to one call site, with all that the hot path needs one attribute away."""

    __slots__ = (
        "adapter",
        "catch_all",
        "certain",
        "handler",
        "kind",
        "level",
        "match",
        "name",
        "policy",
        "reshapes",
        "rule",
        "scheduler",
        "shows_work",
        "when",
    )

    def __init__(self, kind: type[Adapter], rule: Rule, level: int, certain: re.Match[str] | None) -> None:
        self.kind, self.scheduler = kind, kind.name
        self.rule, self.name = rule, f"{kind.name or kind.library}: {rule.pattern}"
        self.certain = certain  # Its match, if the call site's lead already settles that.
        self.level = level if rule.level is None or level > INFO else min(rule.level, level)
        self.match, self.when = rule.compiled.match, rule.when
        self.handler, self.policy = rule.handler, rule.policy
        # So few words say nothing of what follows them, which may be a failure in a new wording.
        self.catch_all = bool(kind.name) and not rule.handler and len(_WORD.findall(rule.pattern)) < 2
        self.reshapes = bool(rule.once or rule.dump or self.catch_all)
        self.adapter: Adapter | None = None
        self.shows_work = bool(kind.name) and not rule.passive


@lru_cache(maxsize=4096)
def _calls(pattern: str, caller: str) -> bool:
    return re.search(pattern, caller) is not None


class Rulebook:
    def __init__(self, kinds: Iterable[type[Adapter]]) -> None:
        self._kinds = list(kinds)
        self._by_dialect: dict[str, list[tuple[type[Adapter], Rule]]] = {}
        self._by_opening: dict[tuple[str, str], list[tuple[type[Adapter], Rule]]] = {}

    def candidates(self, site: CallSite) -> list[Candidate]:
        found = []
        lead = site.lead
        for kind, rule in self._opening_with(site.dialect.name, lead[:1]):
            # A prefix can outrun the lead only through a character that ends a lead.
            if not (lead.startswith(rule.prefix) or rule.lead == lead):
                continue
            if rule.caller and not _calls(rule.caller, site.caller or ""):
                continue
            if site.structured or (rule.is_literal and len(lead) >= len(rule.prefix)):
                if match := rule.compiled.match(lead):
                    found.append(Candidate(kind, rule, site.level, match))
                    if rule.when is None:
                        break
            else:
                found.append(Candidate(kind, rule, site.level, None))
        return found

    def openings(self, site: CallSite) -> list[str]:
        rules = (rule for _, rule in self._opening_with(site.dialect.name, ""))
        return [rule.prefix for rule in rules if not rule.caller or _calls(rule.caller, site.caller or "")]

    def _opening_with(self, dialect: str, letter: str) -> list[tuple[type[Adapter], Rule]]:
        if dialect not in self._by_dialect:
            # A header that was guessed may be a log4j pattern of the user's own.
            names = {dialect, "log4j"} if dialect == "general" else {dialect}
            kinds = (kind for kind in self._kinds if not names.isdisjoint(kind.dialects))
            self._by_dialect[dialect] = [(kind, rule) for kind in kinds for rule in kind.all_rules()]
        key = (dialect, letter if letter.isascii() else "")
        if key not in self._by_opening:
            rules = self._by_dialect[dialect]
            self._by_opening[key] = [r for r in rules if not key[1] or r[1].prefix[:1] in ("", letter)]
        return self._by_opening[key]
