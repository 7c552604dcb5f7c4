"""Spares a flooding caller's records their routes, which cost even more than their templates.

Where each record opens with words of its own, each is a call site of its own. One whose words no rule could
match goes out from here, and all others take the usual way.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache
from itertools import compress, islice, repeat
from operator import itemgetter
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from sidecar.logs.cleaner import Cleaner
from sidecar.logs.dialects.base import Header, RawRecord, lead_of
from sidecar.logs.output import Forwarded, Joined
from sidecar.logs.record import CallSite, Record
from sidecar.logs.recorder import FORWARDED, LEVEL_STEP
from sidecar.logs.repeats.novelty import MOST_CALLERS, Caller
from sidecar.logs.route import Interpreter, Routes
from sidecar.logs.screen import Screen
from sidecar.logs.shortage_words import KEYS
from sidecar.model.levels import FATAL

Clock = Callable[[CallSite, str, str], float | None]  # Takes a record's two stamps, and gives its second.
LEAST_RUN = 16  # Fewer are quicker one by one.
_DIGITS = b"0123456789"
_SHORTAGES = Screen([f"(?i:{key})" for key in KEYS])


class Lane(Struct):
    caller: Caller
    site: CallSite  # With no lead.
    ruled: dict[str, tuple[str, ...]]  # The leads that rules open with, by their first character.


class Flood:
    """One stream's, until the config changes."""

    def __init__(
        self, cleaner: Cleaner, routes: Routes, interpreters: Sequence[Interpreter], clock: Clock
    ) -> None:
        self.config = cleaner.config
        self._cleaner = cleaner
        self._routes = routes
        self._interpreters = interpreters
        self._clock = clock
        self._header_end = ""
        self._lanes: dict[str, dict[str, Lane]] = {}  # As routes are, but by the header's part of the key.
        self._count = 0

    def open_lane(self, caller: Caller, site: CallSite, header_stamp: str, key: Hashable) -> None:
        end = site.dialect.header_end
        if not (end and isinstance(key, str) and self._cleaner.least_level <= site.level < FATAL):
            return
        head = key.partition(end)[0]
        lane = self._lanes.get(header_stamp[:1], {}).get(head)
        if (lane and lane.caller is caller) or not (head + end).endswith(site.divider):
            return
        openings = frozenset(text for each in self._interpreters for text in each.openings(site))
        if "" in openings:
            return
        if self._count >= MOST_CALLERS or end != self._header_end:
            self._lanes, self._count, self._header_end = {}, 0, end
        header = Header(site.level, site.caller, "", False, site.divider)
        bare = CallSite(site.origin, site.dialect, header, zoned=site.zoned)
        self._lanes.setdefault(header_stamp[:1], {})[head] = Lane(caller, bare, _leads(openings))
        self._count += 1

    def sift(self, batch: list[RawRecord], fates: list[int]) -> Iterator[RawRecord]:
        """Yields those that it does not forward itself. One piece, since calls are what it costs."""
        cleaner = self._cleaner
        novelty, outputs = cleaner.collapser.novelty, cleaner.outputs
        novelty.make_room()
        seen, end = novelty.seen, self._header_end or "\n"
        passed: list[str] = []
        models: list[Record] = []  # For each of those, a record with its site and second.
        present = moment = wrapped = second = last = None
        rest, next_try = iter(batch), 0
        for raw in rest:
            stamp, text, header_stamp, key = raw
            if header_stamp != present:
                present = header_stamp
                lanes, routes = self._lanes.get(present[:1], {}), self._routes.get(present[:1], {})
                moment = moment if moment == present[1:] else None
            if type(key) is str and key not in routes:
                head, _, lead = key.partition(end)
                if lane := lanes.get(head):
                    caller, site, ruled = lane.caller, lane.site, lane.ruled
                    if moment is None or (stamp and stamp[:19] != wrapped):
                        second = self._clock(site, stamp, header_stamp)
                        moment, wrapped = header_stamp[1:], stamp[:19]
                    if caller.passes and not (lead[:1] in ruled and lead.startswith(ruled[lead[:1]])):
                        # Only a lead in quotes can hold digits.
                        digest = hash(key.encode().translate(None, _DIGITS) if lead[0] == '"' else key)
                        if digest not in seen and (tally := caller.tally):
                            seen.add(digest)
                            caller.passes -= 1
                            tally.records += 1
                            tally.forwarded += 1
                            tally.chars += len(text)
                            level = site.level
                            passed.append(text)
                            models.append(record := Record(site, site.origin, text, second, stamp, level))
                            outputs.append(Forwarded(record))
                            fates.append(FORWARDED + level * LEVEL_STEP)
                            if lane is last and (done := len(fates)) >= next_try:
                                ahead = batch[done : done + caller.passes]
                                texts = self._pass_run(lane, record, raw, ahead)
                                count = len(texts)
                                next_try = done + (count or len(ahead))
                                passed += texts
                                models += [record] * count
                                fates += fates[-1:] * count
                                next(islice(rest, count, count), None)
                            last = lane
                            continue
                        caller.repeated()
            yield raw
            present = moment = None
        cleaner.stats.forwarded += len(passed)
        if passed:
            self._watch(passed, models)

    def _pass_run(self, lane: Lane, record: Record, raw: RawRecord, ahead: list[RawRecord]) -> Sequence[str]:
        """Forwards at once those `ahead` in the second of `record`, if `sift` would forward each of them.

        Gives their texts. Every loop here runs in C.
        """
        stamp, _, header_stamp, key = raw
        if len(ahead) >= LEAST_RUN and ahead[-1][2] != header_stamp:
            ahead = ahead[: list(map(itemgetter(2), ahead)).count(header_stamp)]
        head, end, _ = str(key).partition(self._header_end)
        if (count := len(ahead)) < LEAST_RUN or not str(ahead[-1][3]).startswith(head + end):
            return ()
        stamps, texts, header_stamps, keys = zip(*ahead, strict=True)
        if header_stamps.count(header_stamp) < count:
            return ()
        if stamps.count(stamp) < count and not min(stamps)[:19] == max(stamps)[:19] == stamp[:19]:
            return ()
        cleaner, caller, digests = self._cleaner, lane.caller, set(map(hash, keys))
        seen = cleaner.collapser.novelty.seen
        if len(digests) < count or not seen.isdisjoint(digests) or not _unruled(keys, head + end, lane):
            return ()
        if not self._routes.get(header_stamp[:1], {}).keys().isdisjoint(keys) or not (tally := caller.tally):
            return ()
        seen |= digests
        caller.passes -= count
        tally.records += count
        tally.forwarded += count
        tally.chars += sum(map(len, texts))
        if cleaner.joins_records:
            cleaner.outputs.append(Joined(record, texts))
        else:
            site, origin = repeat(record.site), repeat(record.origin)
            second, level = repeat(record.second), repeat(record.level)
            cleaner.outputs += map(Forwarded, map(Record, site, origin, texts, second, stamps, level))
        return texts

    def _watch(self, texts: list[str], models: list[Record]) -> None:
        """Any of them may be a shortage in a wording that we lack."""
        joined = "\n".join(texts)
        numbers = _SHORTAGES.suspects(joined)
        if numbers and joined.count("\n") >= len(texts):  # Some have several lines.
            numbers = _SHORTAGES.among(texts)
        for number in numbers:
            self._cleaner.understanding.untaken(replace(models[number], text=texts[number]))


def _unruled(keys: Sequence[Any], start: str, lane: Lane) -> bool:
    """Whether each key is `start`, and then a lead that is not in quotes and that no rule opens with."""
    if set(map(type, keys)) != {str} or not (min(keys).startswith(start) and max(keys).startswith(start)):
        return False
    letters = list(map(itemgetter(slice(len(start), len(start) + 1)), keys))
    openings = list(map(lane.ruled.get, letters))
    ruled = map(str.startswith, compress(keys, openings), filter(None, openings), repeat(len(start)))
    return '"' not in letters and not any(ruled)


@lru_cache(maxsize=64)
def _leads(openings: frozenset[str]) -> dict[str, tuple[str, ...]]:
    """A structured message is in quotes. One with no lead may open in any way."""
    table = {"": ("",), '"': tuple(f'"{opening}' for opening in openings)}
    for opening in openings:
        table[opening[0]] = (*table.get(opening[0], ()), lead_of(opening))
    return table
