"""Joins lines into records. The last record is held, since its next line may belong to it."""

from sidecar.core.stats import Stats
from sidecar.core.text import byte_length, cut_mark
from sidecar.dialects import KLOG, PANIC, PLAIN, identify
from sidecar.dialects.base import Dialect, Head
from sidecar.dialects.plain import CRASH_PREAMBLES

# Parallel lists: each record's text, its head, and the stamp that a wrapping gave it, if any.
Batch = tuple[list[str], list[Head], list[str]]


class Assembler:
    def __init__(self, most_bytes: int, stats: Stats) -> None:
        self._most = most_bytes
        self._stats = stats
        self._expected: Dialect = KLOG  # Tried first, on whole batches. Only a matter of speed.
        self.had_strays = False  # Whether any record so far was not klog text.
        self.held: list[str] = []
        self.held_stamp = ""
        self._dialect: Dialect = PLAIN
        self._head: Head = ("", "")
        self._size = 0
        self._dropped = 0

    @property
    def expects_more(self) -> bool:
        """Whether more of the held record is likely to come."""
        return bool(self.held) and (
            len(self.held) > 1 or self._dialect is PANIC or self.held[0].endswith(("=<", ":", ": "))
        )

    def scan(self, lines: list[str]) -> list[Head | None]:
        return self._expected.scan(lines)

    def feed(self, lines: list[str], stamps: list[str], heads: list[Head | None]) -> Batch:
        """`heads` is what `scan` has just given."""
        expected = self._expected
        batch: Batch = ([], [], [])
        start = 0
        for index in positions_of_none(heads):
            if start < index:
                self._take_run(expected, lines[start:index], heads[start:index], stamps[start:index], batch)
            self._take_stray(lines[index], stamps[index], batch)
            start = index + 1
        if start < len(lines):
            self._take_run(expected, lines[start:], heads[start:], stamps[start:], batch)
        return batch

    def flush(self) -> Batch:
        batch: Batch = ([], [], [])
        self._release(batch)
        return batch

    def _take_run(
        self, dialect: Dialect, lines: list[str], heads: list[Head | None], stamps: list[str], batch: Batch
    ) -> None:
        """Takes lines that each start a record."""
        self._release(batch)
        batch[0].extend(lines)
        batch[1].extend(heads)  # type: ignore[arg-type]  # A run holds no None.
        batch[2].extend(stamps)
        if dialect.multiline:
            self.held = [batch[0].pop()]
            self._dialect, self._head, self.held_stamp = dialect, batch[1].pop(), batch[2].pop()
            self._size = byte_length(self.held[0])

    def _take_stray(self, line: str, stamp: str, batch: Batch) -> None:
        dialect, head = identify(line)
        if dialect is PANIC and 0 < len(self.held) < 8 and self.held[0].startswith(CRASH_PREAMBLES):
            dialect, head = PLAIN, PLAIN.head_of(line)
        if dialect is PLAIN and self.held and self._dialect.continues(line, self.held):
            size = byte_length(line) + 1
            if self._size + size <= self._most and not self._dropped:
                self.held.append(line)
                self._size += size
                return
            if self._dialect not in (PLAIN, PANIC) and line[:1] in " \t":
                self._dropped += size
                return
            # Nothing shows that this line is part of a dump, so it is kept, in a record of its own.
            self._stats.limits_hit["record_bytes"] += not self._dropped
            if self._dialect is PANIC:
                dialect, head = PANIC, self._head
        self.had_strays |= dialect is not KLOG
        if dialect not in (PLAIN, PANIC):
            self._expected = dialect
        self._take_run(dialect, [line], [head], [stamp], batch)

    def _release(self, batch: Batch) -> None:
        if not self.held:
            return
        text = "\n".join(self.held)
        if self._dropped:
            self._stats.limits_hit["record_bytes"] += 1
            text += cut_mark(self._dropped)
        batch[0].append(text)
        batch[1].append(self._head)
        batch[2].append(self.held_stamp)
        self.held, self._dropped = [], 0


def positions_of_none(heads: list[Head | None]) -> list[int]:
    return [] if all(heads) else [index for index, head in enumerate(heads) if head is None]
