"""Picks, once per site, the rules that its records can match."""

import re

from sidecar.adapters import all_adapters
from sidecar.adapters.base import Rule
from sidecar.config import Config
from sidecar.core.record import Site

Candidates = list[tuple[Rule, re.Match[str] | None]]


class Rulebook:
    def __init__(self, config: Config) -> None:
        only = config.schedulers
        self._adapters = [kind for kind in all_adapters() if not (only and kind.name) or kind.name in only]
        self._by_opening: dict[tuple[str, str], list[Rule]] = {}

    def candidates(self, site: Site) -> Candidates:
        found: Candidates = []
        lead = site.lead
        for rule in self._opening_with(site.dialect.name, lead[:1]):
            # A prefix can outrun the lead only through a character that ends a lead.
            if not (lead.startswith(rule.prefix) or rule.lead == lead):
                continue
            if rule.caller and not re.search(rule.caller, site.caller or ""):
                continue
            if site.structured or (rule.is_literal and len(lead) >= len(rule.prefix)):
                if match := rule.compiled.match(lead):
                    found.append((rule, match))
                    if rule.when is None:
                        break
            else:
                found.append((rule, None))
        return found

    def _opening_with(self, dialect: str, letter: str) -> list[Rule]:
        key = (dialect, letter if letter.isascii() else "")
        if key not in self._by_opening:
            rules = (rule for kind in self._adapters if dialect in kind.dialects for rule in kind.rules)
            self._by_opening[key] = [rule for rule in rules if not key[1] or rule.prefix[:1] in ("", letter)]
        return self._by_opening[key]
