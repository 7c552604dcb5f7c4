"""The flight recorder: the latest records, with what became of each, in a ring that is bounded in bytes."""

from collections import deque
from sys import getsizeof
from typing import NamedTuple

from sidecar.core.origin import Origin
from sidecar.core.stats import OUTCOMES
from sidecar.dialects.base import Row

SEPARATOR = "\0"  # No record holds one.
BLOCK_OVERHEAD = 120
FORWARDED, DEDUPLICATED, COLLAPSED, FILTERED = range(len(OUTCOMES))
# A record's mark is one byte: its level times this, plus its outcome.
LEVEL_STEP = len(OUTCOMES)


class Block(NamedTuple):
    """One batch. Joined text costs the hot path one copy, and can be searched without a loop."""

    origin: Origin
    texts: str
    stamps: str
    marks: bytes


class Recorder:
    def __init__(self, most_bytes: int) -> None:
        self.blocks: deque[Block] = deque()
        self.size = 0
        self._most = most_bytes

    def add(self, origin: Origin, rows: list[Row], marks: list[int]) -> None:
        texts = SEPARATOR.join([row[1] for row in rows])
        stamps = SEPARATOR.join([row[0] for row in rows]) if rows[0][0] or rows[-1][0] else ""
        block = Block(origin, texts, stamps, bytes(marks))
        if _weight(block) > self._most // 4 and len(rows) > 1:  # It would leave too large a hole.
            for part in (slice(len(rows) // 2), slice(len(rows) // 2, None)):
                self.add(origin, rows[part], marks[part])
            return
        self.blocks.append(block)
        self.size += _weight(block)
        while self.size > self._most:
            self.size -= _weight(self.blocks.popleft())


def _weight(block: Block) -> int:
    return BLOCK_OVERHEAD + getsizeof(block.texts) + getsizeof(block.stamps) + getsizeof(block.marks)
