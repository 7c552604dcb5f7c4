"""Sends the lines that show no header to be peeled, and sorts what comes of them by writer."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from sidecar.logs.dialects import KLOG, identify
from sidecar.logs.dialects.base import Dialect
from sidecar.logs.lines.headers import is_exact
from sidecar.logs.lines.unwrap import Run
from sidecar.logs.lines.wrappings import Channel

if TYPE_CHECKING:
    from sidecar.logs.lines.peeling import Line, Peeler

MOST_PEELERS = 256
MOST_NAME = 512
# A time, JSON, or the name of slurmctld, slurmd or slurmdbd.
_may_hold_header = re.compile(r'\d[ T]\d\d:\d\d:|"ts|slurm[cd]|^\{').search


def is_inert(line: str) -> bool:
    """Among bare records, a line that plainly holds no header, and that no peeler would change."""
    return line[:1] in " \t" or not _may_hold_header(line)


def _is_banner(line: str) -> bool:
    """Words before the first header, which start no document or table. They spare us a peeler's import."""
    return not _may_hold_header(line) and frozenset(',;\t"[{').isdisjoint(line)


class Forms:
    def __init__(self, most_bytes: int) -> None:
        # The channels whose last header had nothing around it. Their headers need not come here.
        self.bare: set[Channel] = set()
        self.peelers: dict[Channel, Peeler] = {}
        self.peeled = False
        self._most = most_bytes
        self._dialect: Dialect = KLOG  # Tried first. Only a matter of speed.

    @property
    def holding(self) -> bool:
        return any(peeler.held for peeler in self.peelers.values())

    def feed(self, run: Run) -> Iterator[Run]:
        channel, lines, stamps = run
        runs: list[Run] = []
        starts = self._dialect.scan(lines)
        if channel in self.bare and all(starts):
            yield run
            return
        bare = channel in self.bare
        for line, stamp, start in zip(lines, stamps, starts, strict=True):
            if (bare and (start or is_inert(line))) or self._opens_bare(channel, line):
                bare = True
                _add(runs, channel, line, stamp)
                continue
            if channel not in self.peelers and _is_banner(line):
                _add(runs, channel, line, stamp)
                continue
            peeler = self.peelers.get(channel) or self._open(channel, runs)
            taken, bare = peeler.take(line), peeler.bare
            if peeler.peeled and not self.peeled:
                yield from runs
                runs, self.peeled = [], True
            self._sort(channel, taken, stamp, runs)
            (self.bare.add if bare else self.bare.discard)(channel)
        yield from runs

    def flush(self) -> Iterator[Run]:
        for channel, peeler in self.peelers.items():
            runs: list[Run] = []
            self._sort(channel, peeler.flush(), "", runs)
            self.peeled |= peeler.peeled
            yield from runs

    def _opens_bare(self, channel: Channel, line: str) -> bool:
        """A log that is all bare records never needs a peeler."""
        peeler = self.peelers.get(channel)
        if (peeler and not peeler.bare) or not is_exact(dialect := identify(line)[0]):
            return False
        self._dialect = dialect
        if dialect.name == "slurm" and not is_inert(line[line.find("]") :]):
            return False  # Its stamp may be a prefix.
        if len(self.bare) >= 4 * MOST_PEELERS:
            self.bare &= self.peelers.keys()
        self.bare.add(channel)
        return True

    def _open(self, channel: Channel, runs: list[Run]) -> Peeler:
        from sidecar.logs.lines.peeling import Peeler

        if len(self.peelers) >= MOST_PEELERS:
            oldest = next(iter(self.peelers))
            self._sort(oldest, self.peelers.pop(oldest).flush(), "", runs)
        peeler = self.peelers[channel] = Peeler(self._most)
        peeler.bare = channel in self.bare
        return peeler

    def _sort(self, outer: Channel, lines: list[Line], stamp: str, runs: list[Run]) -> None:
        for line in lines:
            channel = outer
            if line.writer:
                name = line.writer[:MOST_NAME]
                channel = outer._replace(pod=f"{outer.pod}/{name}" if outer.pod else name)
            _add(runs, channel, line.text, line.stamp or stamp)


def _add(runs: list[Run], channel: Channel, line: str, stamp: str) -> None:
    if not runs or runs[-1][0] != channel:
        runs.append((channel, [], []))
    runs[-1][1].append(line)
    runs[-1][2].append(stamp)
