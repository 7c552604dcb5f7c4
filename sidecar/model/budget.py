"""Caps in bytes. Tables are weighed now and then by a sample, so a line pays nothing for them."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Any, Protocol

from msgspec import Struct

from sidecar.model.clock import Timeline
from sidecar.model.stats import Stats
from sidecar.model.weight import weigh

MIB = 1024 * 1024
SLOT_BYTES = 90  # An entry's place in an ordered dictionary.
FEW_SAMPLES, MANY_SAMPLES = 8, 32
LOOK_EVERY_BYTES, LOOK_EVERY_SECONDS = 256 * 1024, 10
CALM_FACTOR = 4  # So much more input may pass while tables are under half full.
_LEAST_GUESS_BYTES = 2048  # For an entry that came since the last weighing.
_SHARE_OF_A_SAMPLE = 1 / 4  # The most of a budget that one may stand for, by that guess.
_GOLDEN = 0.6180339887  # Its multiples are spread evenly, and fall in with no rhythm of the input.


class Entries(Protocol):
    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Any]: ...


class Holding(Struct):
    """A table, as its budget sees it."""

    entries: Entries
    shed: Callable[[float], object]  # Lets go of this share of its weight.
    weigh: Callable[[Any], float] = weigh
    turn: int = 0  # The lowest sheds first, and among equals the heaviest.
    taken: int | None = None  # How many entries it has ever taken, if it counts them and they never grow.


def oldest_first(table: dict[Any, Any] | deque[Any], turn: int = 0) -> Holding:
    if isinstance(table, deque):
        return Holding(table, partial(_drop, table), turn=turn)
    return Holding(dict.items(table), partial(_drop, table), weigh_item, turn)


def weigh_item(item: tuple[Any, Any]) -> float:
    return SLOT_BYTES + weigh(shared=item)


def first_of(entries: Entries, share: float) -> list[Any]:
    return list(islice(entries, math.ceil(len(entries) * share)))


def _drop(table: dict[Any, Any] | deque[Any], share: float) -> None:
    for key in first_of(table, share):
        if isinstance(table, deque):
            table.popleft()
        else:
            del table[key]


def estimate(entries: Entries, weigh: Callable[[Any], float], samples: int, seed: int = 0) -> float:
    """From one entry in each of so many equal stretches."""
    count, walk, total, at = len(entries), iter(entries), 0.0, 0
    samples = min(samples, count)
    for number in range(samples):
        start, end = count * number // samples, count * (number + 1) // samples
        place = start + int((seed + number) * _GOLDEN % 1 * (end - start))
        total += weigh(next(islice(walk, place - at, None))) * (end - start)
        at = place + 1
    return total


class Budget:
    def __init__(self, most: float, lender: "Budget | None" = None, *, precious: bool = False) -> None:
        """It may also use what the `lender` does not. If `precious`, it weighs with care and sheds little."""
        self._precious = precious
        self.used = 0.0
        self._most = most
        self._lender = lender
        self._tables: list[Callable[[], Iterable[Holding]]] = []
        self._weighings = self._count = self._read = 0
        self._taken: list[int | None] = []

    @property
    def most(self) -> float:
        return self._most + (max(self._lender.most - self._lender.used, 0) if self._lender else 0)

    def cover(self, tables: Callable[[], Iterable[Holding]]) -> None:
        self._tables.append(tables)

    def look(self, read: int) -> bool:
        """`read` is the input so far. Returns whether it was full."""
        holdings = [holding for tables in self._tables for holding in tables() if holding.entries]
        count, most = sum(len(holding.entries) for holding in holdings), self.most
        each = max(self.used / max(self._count, 1), _LEAST_GUESS_BYTES)
        calm = self.used < most / 2 and self._weighings  # Input seldom swaps light entries for heavy ones.
        taken = [holding.taken for holding in holdings]
        if calm and taken == self._taken and None not in taken:
            self._read = read  # No entry came, so this input cannot have made them heavier.
        growth = max((count - self._count) * each, (read - self._read) / (CALM_FACTOR if calm else 1))
        if growth < max((most - self.used) / 2, most / (16 if self._precious else 4)) and self.used <= most:
            return False
        self._weighings += 1
        self._count, self._read, self._taken = count, read, taken
        # Enough that heavy entries cannot hide between two, as the newest of many light ones would.
        enough = math.ceil(count * _LEAST_GUESS_BYTES / max(most * _SHARE_OF_A_SAMPLE, 1))
        weights = self._weigh(holdings, max(FEW_SAMPLES if self.used < most / 2 else MANY_SAMPLES, enough))
        if self.used > most and self._precious:
            weights = self._weigh(holdings, 32 * MANY_SAMPLES)
        if self.used <= most:
            return False
        for holding, weight in sorted(zip(holdings, weights, strict=True), key=lambda p: (p[0].turn, -p[1])):
            if (excess := min(self.used - most * (31 / 32 if self._precious else 3 / 4), weight)) >= 1:
                holding.shed(excess / weight)
                self.used -= excess
        self._count = sum(len(holding.entries) for holding in holdings)  # Growth counts from what is left.
        return True

    def _weigh(self, holdings: list[Holding], samples: int) -> list[float]:
        """The longest table gets all the samples, and the others in proportion."""
        longest = max((len(holding.entries) for holding in holdings), default=1)
        weights = [
            estimate(h.entries, h.weigh, math.ceil(samples * len(h.entries) / longest), self._weighings)
            for h in holdings
        ]
        self.used = sum(weights)
        return weights


class Budgets:
    """By their label in `limit_hits_total`."""

    def __init__(self, budgets: Mapping[str, Budget], timeline: Timeline, stats: Stats) -> None:
        self.by_name = budgets
        self._stats = stats
        self._read = 0
        self._timeline = timeline
        self._wall = timeline.wall
        self._step: float = LOOK_EVERY_BYTES

    def look(self, elapsed: float) -> None:
        read, wall = self._stats.input_bytes, self._timeline.wall  # What an API says is no input.
        if read - self._read < self._step and wall - self._wall < LOOK_EVERY_SECONDS:
            return
        self._read, self._wall = read, wall
        for name, budget in self.by_name.items():
            if budget.look(read):
                self._stats.limits_hit[name] += 1
        calm = all(budget.used < budget.most / 2 for budget in self.by_name.values())
        least_room = min(budget.most - budget.used for budget in self.by_name.values())
        self._step = max(LOOK_EVERY_BYTES, least_room * 3 / 4 if calm else 0)
