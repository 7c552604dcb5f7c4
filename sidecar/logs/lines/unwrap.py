"""Sorts wrapped lines by who wrote them, and joins those that a runtime split."""

import re

from msgspec import Struct, field

from sidecar.logs.calendar import Calendar
from sidecar.logs.lines.framing import BOM, Framer, clean
from sidecar.logs.lines.headers import has_header
from sidecar.logs.lines.stamps import RFC3339
from sidecar.logs.lines.wrappings import BARE, Channel, Piece, Wrappings, may_be_wrapped

MOST_SPLIT_LINES = 16
_ALL_STAMPS = re.compile(rf"(?:{RFC3339}\n)*+", re.ASCII).fullmatch
UNWRAPPED = "()"
STAMPED = r"([^ \n]*+) "

Run = tuple[Channel, list[str], list[str]]  # One writer's adjacent lines, and their stamps.


class SplitLine(Struct):
    stamp: str
    data: bytearray = field(default_factory=bytearray)  # Bytes, since a split can fall inside a character.
    excess: int = 0


class Unwrapper:
    def __init__(self, framer: Framer, calendar: Calendar) -> None:
        self.wrappings = Wrappings(calendar)
        self.split: dict[Channel, SplitLine] = {}
        self.active = False  # Whether the last line was wrapped.
        self._framer = framer

    def feed(self, lines: list[str]) -> list[Run]:
        if run := self._whole_cri_lines(lines):
            self.active = True
            return [run]
        if not self.wrappings.indent and not any(map(may_be_wrapped, lines)):
            self.active = False
            return [(BARE, lines, [""] * len(lines))]
        runs: list[Run] = []
        for line in lines:
            piece = self.wrappings.remove(line)
            self.active = piece.text is not line
            if not piece.complete or piece.channel in self.split:
                self._join(piece, runs)
            elif piece.escaped:
                _add(runs, piece.channel, piece.stamp, clean(piece.text))
            else:
                _add(runs, piece.channel, piece.stamp, piece.text)
        return runs

    def simple_wrapping(self, channel: Channel) -> str | None:
        """A pattern for what stands before this channel's whole lines, if that is all there is to remove."""
        if self.wrappings.indent or channel in self.split or channel.pod or channel.program:
            return None
        return f"({RFC3339}) {channel.stream} F " if channel.stream else UNWRAPPED

    def flush(self) -> list[Run]:
        runs: list[Run] = []
        for channel in list(self.split):
            self._end(channel, runs)
        return runs

    def _whole_cri_lines(self, lines: list[str]) -> Run | None:
        """The common case, with no work in Python for each line."""
        stream = "stdout" if " stdout F " in lines[0][:48] else "stderr"
        separator, channel = f" {stream} F ", Channel("", "", stream)
        if channel in self.split or self.wrappings.indent or separator not in lines[0][:48]:
            return None
        stamps, separators, texts = zip(*[line.partition(separator) for line in lines], strict=True)
        if all(separators) and _ALL_STAMPS("\n".join(stamps) + "\n"):
            return channel, _unmarked(texts), list(stamps)
        return None

    def _join(self, piece: Piece, runs: list[Run]) -> None:
        if piece.escaped and piece.channel in self.split and has_header(piece.text):
            self._end(piece.channel, runs)  # An export in Docker's layout, without the line feeds.
        if piece.channel not in self.split:
            if len(self.split) >= MOST_SPLIT_LINES:
                self._end(next(iter(self.split)), runs)
            self.split[piece.channel] = SplitLine(piece.stamp)
        line, data = self.split[piece.channel], piece.text.encode(errors="surrogateescape")
        room = self._framer.most_bytes + 1 - len(line.data)
        line.data += data[:room]
        line.excess += max(len(data) - room, 0)
        if piece.complete:
            self._end(piece.channel, runs)

    def _end(self, channel: Channel, runs: list[Run]) -> None:
        line = self.split.pop(channel)
        text = self._framer.decode(self._framer.cut(bytes(line.data), line.excess))
        _add(runs, channel, line.stamp, clean(text))


def remove_stamps(lines: list[str]) -> list[Run]:
    """For a source that puts a time and a space before every line."""
    stamps, _, texts = zip(*[line.partition(" ") for line in lines], strict=True)
    return [(BARE, _unmarked(texts), list(stamps))]


def _unmarked(texts: tuple[str, ...]) -> list[str]:
    return [text.removeprefix(BOM) for text in texts] if BOM in "".join(texts) else list(texts)


def _add(runs: list[Run], channel: Channel, stamp: str, text: str) -> None:
    if not runs or runs[-1][0] != channel:
        runs.append((channel, [], []))
    for line in text.split("\n"):  # Docker's JSON can hold several.
        runs[-1][1].append(line)
        runs[-1][2].append(stamp)
