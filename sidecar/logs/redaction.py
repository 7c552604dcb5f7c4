"""Removes secrets before anything is forwarded, stored or served."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from copy import copy
from typing import TYPE_CHECKING

from sidecar.logs.dialects import identify
from sidecar.logs.dialects.base import RawRecord
from sidecar.logs.dialects.plain import PANIC_START
from sidecar.logs.patterns import all_matches, compile_pattern
from sidecar.model.config import Redact
from sidecar.model.stats import Stats
from sidecar.model.text import REDACTED

if TYPE_CHECKING:
    import regex

    from sidecar.logs.relayed_context import RelayedContext

_TITLE = "YARN executor launch context"
_ARROW = re.compile(r">(?<= ->) ")  # Found by its rarest character, in half the time.


class PatternRedactor:
    """Users' patterns. They run on lines, before those are parsed, so that events are clean too."""

    def __init__(self, settings: Redact, stats: Stats) -> None:
        self.patterns = [compile_pattern(pattern) for pattern in settings.patterns]
        self._stats = stats
        self._screen = None
        if settings.patterns:
            from sidecar.logs.outlines import screen_for

            self._screen = screen_for(list(settings.patterns))

    def apply_to_block(self, block: str) -> str:
        """Gives the same text if nothing is to be hidden."""
        if not self.patterns:
            return block
        suspects = self._screen.suspects(block) if self._screen else range(block.count("\n") + 1)
        if not suspects:
            return block
        lines = block.split("\n", suspects[-1] + 1)
        changes = self._changes(suspects, lines.__getitem__)
        for number, hidden in changes.items():
            lines[number] = hidden
        return "\n".join(lines) if changes else block

    def changes(self, text: str, count: int, line_at: Callable[[int], str]) -> dict[int, str]:
        """Those of `count` lines that hold a secret, redacted, by number. `text` has each on a line."""
        suspects = self._screen.suspects(text) if self._screen else range(count)
        return self._changes(suspects, line_at)

    def _changes(self, suspects: Iterable[int], line_at: Callable[[int], str]) -> dict[int, str]:
        return {n: hidden for n in suspects if (hidden := self.apply(line := line_at(n))) != line}

    def apply_to_all(self, lines: list[str]) -> list[str]:
        """Gives the same list if nothing is to be hidden."""
        if not self.patterns:
            return lines
        suspects = self._screen.among(lines) if self._screen else range(len(lines))
        changes = self._changes(suspects, lines.__getitem__)
        return [changes.get(number, line) for number, line in enumerate(lines)] if changes else lines

    def apply(self, line: str) -> str:
        try:
            for pattern in self.patterns:
                if matches := all_matches(pattern, line):
                    line = self._hide(line, matches)
        except TimeoutError:
            self._stats.limits_hit["pattern_time"] += 1
            return f"{REDACTED} (a redaction pattern ran out of time on this line)"
        return line

    def _hide(self, line: str, matches: list[regex.Match[str]]) -> str:
        """The group `secret` may repeat, or lie outside its match. Without it, all of the match is hidden."""
        spans: list[tuple[int, int]] = []
        for found in matches:
            secrets = found.spans("secret") if "secret" in found.re.groupindex else None
            spans += secrets or [found.span()]
        kept, done = [], 0
        for start, end in sorted(spans):
            if done <= start < end:
                kept += [line[done:start], REDACTED]
                self._stats.redactions += 1
            if start < end:
                done = max(done, end)
        return "".join([*kept, line[done:]])


def may_hold_context(text: str) -> bool:
    """A search for one character is many times quicker, and most blocks of klog text fail it."""
    return ("Y" in text and _TITLE in text) or (">" in text and _ARROW.search(text) is not None)


class LaunchContextRedactor:
    """Spark prints each executor's environment and command line, and before 3.5 hides nothing in them."""

    def __init__(self, stats: Stats) -> None:
        self.exported = False  # Its lines came out of a search or an export, so some may be missing.
        self._stats = stats
        self._inside = False  # A pause can cut the record short, and its rest then has no header.
        self._relayed: RelayedContext | None = None

    def apply(self, batch: list[RawRecord]) -> None:
        if not (self._inside or self._relayed or self._may_hold_entries("".join([raw[1] for raw in batch]))):
            return
        for index, (stamp, text, header_stamp, key) in enumerate(batch):
            if (hidden := self._redact_record(text, header_stamp)) != text:
                # The key holds a message's opening words, which may have been a secret's.
                dialect, start = identify(hidden.partition("\n")[0])
                same = dialect is identify(text.partition("\n")[0])[0] and (header_stamp, key) != PANIC_START
                batch[index] = (stamp, hidden, *start) if same else (stamp, hidden, header_stamp, key)

    def for_storing(self, held: str) -> str:
        """A record that is not yet complete."""
        counted = self._stats.redactions  # They are counted when it is complete.
        if self._relayed:
            held = copy(self._relayed).redact(held)
        elif self._inside or _TITLE in held or self._has_lone_entry(held):
            held = self._redact(held)
        self._stats.redactions = counted
        return held

    def _may_hold_entries(self, text: str) -> bool:
        return may_hold_context(text) or (self.exported and ("-D" in text or "-\\u003e" in text))

    def _redact_record(self, text: str, header_stamp: str) -> str:
        self._inside = _TITLE in text or (self._inside and not header_stamp)
        if _TITLE in text:
            from sidecar.logs.relayed_context import RelayedContext

            self._relayed, text = RelayedContext(text, self._stats), self._redact(text)
        elif self._relayed:
            text = self._relayed.redact(text)
        elif self._inside or self._has_lone_entry(text):
            text = self._redact(text)
        if self._relayed and self._relayed.ended:
            self._relayed, self._inside = None, False
        return text

    def _has_lone_entry(self, text: str) -> bool:
        if not self._may_hold_entries(text):
            return False
        from sidecar.logs.relayed_context import has_lone_entry

        return has_lone_entry(text, options=self.exported)

    def _redact(self, text: str) -> str:
        from sidecar.logs.launch_context import redact

        return redact(text, self._stats)
