"""One source's parsing state, from bytes to records."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sidecar.core.assembly import Assembler, positions_of_none
from sidecar.core.framing import Framer
from sidecar.core.unwrap import STAMPED, Run, Unwrapper, remove_stamps
from sidecar.core.wrappings import BARE, Channel, may_be_wrapped
from sidecar.rules.redaction import LaunchContextRedactor

if TYPE_CHECKING:
    from sidecar.core.pipeline import Pipeline
    from sidecar.core.stream import Stream
    from sidecar.dialects.base import Head, Row

# How long a held record waits for its next line: briefly, unless more is plainly on its way.
HOLD_SECONDS = 0.1
LONG_HOLD_SECONDS = 1.0
SETTLE_SECONDS = 2.0
SPLIT_LINE_SECONDS = 5.0
HELD_UP_SECONDS = 5.0
MOST_LANES = 256


class Lane:
    """The lines of one channel. A writer's stdout and stderr have a lane each, and share a stream."""

    def __init__(self, channel: Channel, stream: Stream, pipeline: Pipeline) -> None:
        self.channel = channel
        self.stream = stream
        self.assembler = Assembler(pipeline.config.limits.record_bytes, pipeline.stats)
        self.launch_contexts = LaunchContextRedactor(pipeline.stats)
        self._pipeline = pipeline

    def feed(self, lines: list[str], stamps: list[str], heads: list[Head | None] | None = None) -> None:
        self._process(self.assembler.feed(lines, stamps, heads or self.assembler.scan(lines)))

    def feed_block(self, block: str, count: int, wrapping: str) -> bool:
        """Unwraps, splits and scans in one pass. Does nothing unless each of the lines starts a record."""
        assembler = self.assembler
        if not assembler.regular or len(rows := assembler.expected.scan_block(block, wrapping)) != count:
            return False
        self._process(assembler.feed_rows(rows))
        return True

    def flush(self) -> None:
        self._process(self.assembler.flush())

    def _process(self, batch: list[Row]) -> None:
        if self.assembler.had_strays and self._pipeline.config.redact.launch_context:
            self.launch_contexts.apply(batch)
        self.stream.process(batch)


class Reader:
    def __init__(self, name: str, pipeline: Pipeline) -> None:
        self.name = name
        self.stamped = False
        self.backlog = False  # Set by a source that has more to read: its silence is ours, not the writer's.
        self.lanes: dict[Channel, Lane] = {}
        self._pipeline = pipeline
        self._framer = Framer(name, pipeline.config.limits.record_bytes, pipeline.stats)
        self.unwrapper = Unwrapper(self._framer, pipeline.calendar)
        self._current: Lane | None = None
        self._fed_at = 0.0

    @property
    def mid_line(self) -> bool:
        return bool(self._framer.tail)

    @property
    def held_up(self) -> bool:
        """Its source has long had more to read, so what it last said may no longer be true."""
        return self.backlog and self._pipeline.timeline.wall - self._fed_at >= HELD_UP_SECONDS

    def feed(self, data: bytes) -> None:
        self._pipeline.stats.last_input = self._pipeline.timeline.wall
        self.wake()
        self._take(self._framer.feed(data))

    def wake(self) -> None:
        """Starts the timers for what is held."""
        self._fed_at = self._pipeline.timeline.wall
        self._pipeline.unsettled.add(self)

    def end_line(self) -> None:
        """The unterminated line will not go on."""
        self._take(self._framer.flush())

    def put_back(self, size: int) -> None:
        """The unterminated line, which came in `size` bytes, will be fed again."""
        self._framer.put_back(size)

    def tick(self, wall: float) -> None:
        if self.backlog:
            return
        quiet = wall - self._fed_at
        if quiet >= SPLIT_LINE_SECONDS:
            self._take_runs(self.unwrapper.flush())
        indented = self._framer.tail.startswith((b" ", b"\t"))
        for lane in self.lanes.values():
            if quiet >= (LONG_HOLD_SECONDS if indented or lane.assembler.expects_more else HOLD_SECONDS):
                lane.flush()
        if quiet >= SETTLE_SECONDS and not self.unwrapper.split:
            self.settle()

    def settle(self) -> None:
        """Lets go of all but lines that have no end yet."""
        for lane in self.lanes.values():
            lane.flush()
        for stream in self._streams():
            stream.settle()
        self._pipeline.unsettled.discard(self)

    def close(self) -> None:
        """The source has ended: nothing that is held will be completed."""
        self.end_line()
        self._take_runs(self.unwrapper.flush())
        self.settle()
        for stream in self._streams():
            self._pipeline.retire(stream)
        self.lanes.clear()

    def lane(self, channel: Channel) -> Lane:
        if channel not in self.lanes:
            if len(self.lanes) >= MOST_LANES:
                self._drop_oldest_lane()
            twins = (lane.stream for other, lane in self.lanes.items() if other[:2] == channel[:2])
            stream = next(twins, None) or self._pipeline.make_stream(channel.pod or self.name, self._pipeline)
            self.lanes[channel] = Lane(channel, stream, self._pipeline)
        return self.lanes[channel]

    def _take(self, block: str) -> None:
        if not block or self._take_like_the_last(block):
            return
        lines = block[1:].split("\n")
        if self.stamped:
            self._take_runs(
                remove_stamps(list(map(self._framer.repair, lines)) if self._framer.damaged else lines)
            )
        elif not self._take_bare(lines):
            self._take_runs(self.unwrapper.feed(lines))

    def _take_like_the_last(self, block: str) -> bool:
        """The usual case: these lines have the writer, the wrapping and the dialect of the one before."""
        lane, unwrapper = self._current, self.unwrapper
        if lane is None or self._framer.damaged or self._pipeline.redactor.patterns:
            return False
        wrapping = STAMPED if self.stamped else unwrapper.simple_wrapping(lane.channel)
        return wrapping is not None and lane.feed_block(block, self._framer.lines, wrapping)

    def _take_bare(self, lines: list[str]) -> bool:
        """A line with a header is not wrapped, so a plain log pays nothing for the search."""
        lane = self.lanes.get(BARE)
        if lane is None or self.unwrapper.active or self._framer.damaged or self._pipeline.redactor.patterns:
            return False
        heads = lane.assembler.scan(lines)
        if any(may_be_wrapped(lines[index]) for index in positions_of_none(heads)):
            return False
        self._turn_to(lane)
        lane.feed(lines, [""] * len(lines), heads)
        return True

    def _take_runs(self, runs: list[Run]) -> None:
        redactor = self._pipeline.redactor
        for channel, lines, stamps in runs:
            if self._framer.damaged:
                lines = list(map(self._framer.repair, lines))
            if redactor.patterns:
                lines = list(map(redactor.apply, lines))
            lane = self.lane(channel)
            self._turn_to(lane)
            lane.feed(lines, stamps)

    def _turn_to(self, lane: Lane) -> None:
        """Keeps the records in order, short of tearing a trace apart."""
        before, self._current = self._current, lane
        if before and before is not lane and not before.assembler.expects_more:
            before.flush()

    def _streams(self) -> list[Stream]:
        return list(dict.fromkeys(lane.stream for lane in self.lanes.values()))

    def _drop_oldest_lane(self) -> None:
        self._pipeline.stats.limits_hit["writers"] += 1
        lane = self.lanes.pop(next(iter(self.lanes)))
        lane.flush()
        if lane.stream not in self._streams():
            lane.stream.settle()
            self._pipeline.retire(lane.stream)
