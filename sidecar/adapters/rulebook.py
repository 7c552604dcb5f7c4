"""Picks, once per site, the rules that its records can match."""

import re
from functools import lru_cache

from sidecar.adapters import all_adapters
from sidecar.adapters.base import Adapter, Rule
from sidecar.config import Config
from sidecar.core.levels import INFO
from sidecar.core.record import Site


class Step:
    """A rule as it applies to one site, with all that the hot path needs one attribute away."""

    __slots__ = (
        "adapter",
        "certain",
        "handler",
        "level",
        "match",
        "policy",
        "reshapes",
        "rule",
        "scheduler",
        "seen_at",
        "when",
    )

    def __init__(self, rule: Rule, level: int, certain: re.Match[str] | None) -> None:
        self.rule = rule
        self.certain = certain  # Its match, if the site's lead already settles that.
        self.level = level if rule.level is None or level > INFO else min(rule.level, level)
        self.match, self.when, self.handler, self.policy = (
            rule.compiled.match,
            rule.when,
            rule.handler,
            rule.policy,
        )
        self.reshapes = bool(rule.once or rule.dump)
        self.scheduler = rule.adapter.name
        self.adapter: Adapter | None = None
        self.seen_at: float | None = None


@lru_cache(maxsize=4096)
def _calls(pattern: str, caller: str) -> bool:
    return re.search(pattern, caller) is not None


class Rulebook:
    def __init__(self, config: Config) -> None:
        only = config.schedulers
        self._adapters = [kind for kind in all_adapters() if not (only and kind.name) or kind.name in only]
        self._by_opening: dict[tuple[str, str], list[Rule]] = {}

    def candidates(self, site: Site) -> list[Step]:
        found = []
        lead = site.lead
        for rule in self._opening_with(site.dialect.name, lead[:1]):
            # A prefix can outrun the lead only through a character that ends a lead.
            if not (lead.startswith(rule.prefix) or rule.lead == lead):
                continue
            if rule.caller and not _calls(rule.caller, site.caller or ""):
                continue
            if site.structured or (rule.is_literal and len(lead) >= len(rule.prefix)):
                if match := rule.compiled.match(lead):
                    found.append(Step(rule, site.level, match))
                    if rule.when is None:
                        break
            else:
                found.append(Step(rule, site.level, None))
        return found

    def _opening_with(self, dialect: str, letter: str) -> list[Rule]:
        key = (dialect, letter if letter.isascii() else "")
        if key not in self._by_opening:
            rules = (rule for kind in self._adapters if dialect in kind.dialects for rule in kind.rules)
            self._by_opening[key] = [rule for rule in rules if not key[1] or rule.prefix[:1] in ("", letter)]
        return self._by_opening[key]
