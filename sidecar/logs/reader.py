"""One source's parsing state, from bytes to records."""

from collections.abc import Callable, Iterable

from sidecar.logs.cleaner import Cleaner
from sidecar.logs.dialects import KLOG
from sidecar.logs.dialects.base import RawRecord, Start
from sidecar.logs.hurry import Hurry
from sidecar.logs.lines.assembly import Assembler, positions_of_none
from sidecar.logs.lines.forms import Forms, is_inert
from sidecar.logs.lines.framing import Framer
from sidecar.logs.lines.headers import is_exact
from sidecar.logs.lines.unwrap import STAMPED, UNWRAPPED, Run, Unwrapper, remove_stamps
from sidecar.logs.lines.wrappings import BARE, Channel, may_be_wrapped
from sidecar.logs.redaction import LaunchContextRedactor, may_hold_context
from sidecar.logs.skimming import Skimmer
from sidecar.logs.stream import Stream

# How long a held record waits for its next line: briefly, unless more is plainly on its way.
HOLD_SECONDS = 0.1
LONG_HOLD_SECONDS = 1.0
SETTLE_SECONDS = 2.0
SPLIT_LINE_SECONDS = 5.0
HELD_UP_SECONDS = 5.0
MOST_CHANNELS = 256
FIRST_BYTES = 2048


class ChannelReader:
    """The lines of one channel. A writer's stdout and stderr have one each, and share a stream."""

    def __init__(self, channel: Channel, stream: Stream, cleaner: Cleaner) -> None:
        self.channel = channel
        self.stream = stream
        self.assembler = Assembler(cleaner.config.limits.record_bytes, cleaner.stats)
        self.launch_contexts = LaunchContextRedactor(cleaner.stats)
        self.hurry: Hurry | None = None
        wants_each = cleaner.tallies_filtered or cleaner.config.error_context
        self._skimmer = None if wants_each else Skimmer(cleaner.routes[stream.origin])
        self._suspect = False  # Whether any line so far might be part of a launch context.
        self._cleaner = cleaner

    def feed(self, lines: list[str], stamps: list[str], starts: list[Start | None] | None = None) -> None:
        self._suspect = self._suspect or self.launch_contexts.exported or may_hold_context("".join(lines))
        self._process(self.assembler.feed(lines, stamps, starts or self.assembler.scan(lines)))

    def feed_block(self, block: str, count: int, wrapping: str) -> bool:
        """Unwraps, splits and scans in one pass. Does nothing unless each of the lines starts a record."""
        assembler = self.assembler
        if not assembler.regular:
            return False
        self._suspect = self._suspect or may_hold_context(block)
        if wrapping == UNWRAPPED and self._skim(block, count):
            return True
        if len(batch := assembler.expected.scan_block(block, wrapping)) != count:
            return False
        if self._cleaner.redactor.patterns and not self._redact(block, batch):
            self.feed([raw[1] for raw in batch], [raw[0] for raw in batch])
        else:
            self._process(assembler.feed_records(batch))
        return True

    def _skim(self, block: str, count: int) -> bool:
        skimmer, assembler, stats = self._skimmer, self.assembler, self._cleaner.stats
        if skimmer is None or assembler.expected is not KLOG or self._suspect or not skimmer.begin_block():
            return False
        counted = stats.redactions, stats.limits_hit["pattern_time"]
        if (batch := skimmer.scan(self._cleaner.redactor.apply_to_block(block))) is None:
            stats.redactions, stats.limits_hit["pattern_time"] = counted  # The long way finds them again.
            return False
        self.stream.process(assembler.feed_records(batch))
        self.stream.count_skimmed(count - len(batch))
        return True

    def _redact(self, block: str, batch: list[RawRecord]) -> bool:
        """Returns whether each line still starts a record."""
        changes = self._cleaner.redactor.changes(block[1:], len(batch), lambda number: batch[number][1])
        starts = self.assembler.scan(list(changes.values()))
        for (number, text), start in zip(changes.items(), starts, strict=True):
            batch[number] = (batch[number][0], text, *(start or ("", "")))
        return all(starts)

    def flush(self) -> None:
        self._process(self.assembler.flush())

    def _process(self, batch: list[RawRecord]) -> None:
        if self._suspect and self._cleaner.config.redact.launch_context:
            self.launch_contexts.apply(batch)
        self.stream.process(self.hurry.thin(self.stream.origin, batch) if self.hurry else batch)


class Reader:
    def __init__(self, name: str, cleaner: Cleaner, readers: "Readers") -> None:
        self.name = name
        self.stamped = False
        self.backlog = False  # Set by a source that has more to read: its silence is ours, not the writer's.
        self.channels: dict[Channel, ChannelReader] = {}
        self._cleaner = cleaner
        self._readers = readers
        self._framer = Framer(name, cleaner.config.limits.record_bytes, cleaner.stats)
        self.unwrapper = Unwrapper(self._framer, cleaner.calendar)
        self.forms = Forms(cleaner.config.limits.record_bytes)
        self._current: ChannelReader | None = None
        self._fed_at = 0.0
        self.hurry = Hurry(cleaner)
        self._hurried = self._has_gaps = False

    @property
    def hurried(self) -> bool:
        """Set by a source that is far behind a writer that must not wait."""
        return self._hurried

    @hurried.setter
    def hurried(self, hurried: bool) -> None:
        self._hurried = hurried
        for reader in self.channels.values():
            reader.hurry = self.hurry if hurried else None

    @property
    def mid_line(self) -> bool:
        return self._framer.mid_line

    @property
    def held_up(self) -> bool:
        """Its source has long had more to read, so what it last said may no longer be true."""
        return self.backlog and self._cleaner.timeline.wall - self._fed_at >= HELD_UP_SECONDS

    def feed(self, data: bytes) -> None:
        self._cleaner.stats.last_input = self._cleaner.timeline.wall
        self.wake()
        if not self.channels:  # A few lines tell which dialect to try first, and spare the rest the search.
            self._take(self._framer.feed(data[:FIRST_BYTES]))
            data = data[FIRST_BYTES:]
        self._take(self._framer.feed(data))

    def wake(self) -> None:
        """Starts the timers for what is held."""
        self._fed_at = self._cleaner.timeline.wall
        self._readers.unsettled.add(self)

    def end_line(self) -> None:
        """The unterminated line will not go on."""
        self._take(self._framer.flush())

    def put_back(self, size: int) -> None:
        """The unterminated line, which came in `size` bytes, will be fed again."""
        self._framer.put_back(size)

    def skip(self) -> None:
        """Lines are missing here, the unterminated one among them. No record spans the gap."""
        self._framer.put_back(0)
        self._give_up_waiting()
        self.settle()
        self._has_gaps = True
        for reader in self.channels.values():
            reader.launch_contexts.exported = True

    def tick(self, wall: float) -> None:
        if self.backlog:
            return
        quiet = wall - self._fed_at
        if quiet >= SPLIT_LINE_SECONDS:
            self._give_up_waiting()
        indented = self._framer.tail.startswith((b" ", b"\t"))
        for reader in self.channels.values():
            if quiet >= (LONG_HOLD_SECONDS if indented or reader.assembler.expects_more else HOLD_SECONDS):
                reader.flush()
        if quiet >= SETTLE_SECONDS and not self.unwrapper.split and not self.forms.holding:
            self.settle()

    def settle(self) -> None:
        """Lets go of all but lines that have no end yet."""
        for reader in self.channels.values():
            reader.flush()
        for stream in self._streams():
            stream.settle()
        self._readers.unsettled.discard(self)

    def close(self) -> None:
        """The source has ended: nothing that is held will be completed."""
        self.end_line()
        self._give_up_waiting()
        self.settle()
        for stream in self._streams():
            stream.close()
        self.channels.clear()

    def channel_reader(self, channel: Channel) -> ChannelReader:
        if channel not in self.channels:
            if len(self.channels) >= MOST_CHANNELS:
                self._drop_oldest_channel()
            twins = (reader.stream for other, reader in self.channels.items() if other[:2] == channel[:2])
            stream = next(twins, None) or self._readers.make_stream(channel.pod or self.name, self._cleaner)
            self.channels[channel] = ChannelReader(channel, stream, self._cleaner)
        return self.channels[channel]

    def _take(self, block: str) -> None:
        if not block or self._take_like_the_last(block):
            return
        lines = block[1:].split("\n")
        if self.stamped:
            self.take_runs(
                remove_stamps(list(map(self._framer.repair, lines)) if self._framer.damaged else lines)
            )
        elif not self._take_bare(lines):
            self.take_runs(self.unwrapper.feed(lines))

    def _take_like_the_last(self, block: str) -> bool:
        """The usual case: these lines have the writer, the wrapping and the dialect of the one before."""
        reader, unwrapper = self._current, self.unwrapper
        if reader is None or self._framer.damaged:
            return False
        if reader.channel not in self.forms.bare or not is_exact(reader.assembler.expected):
            return False
        wrapping = STAMPED if self.stamped else unwrapper.simple_wrapping(reader.channel)
        return wrapping is not None and reader.feed_block(block, self._framer.lines, wrapping)

    def _take_bare(self, lines: list[str]) -> bool:
        """A line with a header is not wrapped, so a plain log pays nothing for the search."""
        reader = self.channels.get(BARE)
        if reader is None or self.unwrapper.active or self._framer.damaged:
            return False
        if BARE not in self.forms.bare or not is_exact(reader.assembler.expected):
            return False
        starts = reader.assembler.scan(lines)
        strays = map(lines.__getitem__, positions_of_none(starts))
        if any(may_be_wrapped(line) or not is_inert(line) for line in strays):
            return False
        self._turn_to(reader)
        hidden = self._cleaner.redactor.apply_to_all(lines)
        reader.feed(hidden, [""] * len(lines), starts if hidden is lines else None)
        return True

    def take_runs(self, runs: list[Run]) -> None:
        for channel, lines, stamps in runs:
            if self._framer.damaged:
                lines = list(map(self._framer.repair, lines))
            self._deliver(self.forms.feed((channel, lines, stamps)))

    def _give_up_waiting(self) -> None:
        self.take_runs(self.unwrapper.flush())
        self._deliver(self.forms.flush())

    def _deliver(self, runs: Iterable[Run]) -> None:
        redactor = self._cleaner.redactor
        for channel, lines, stamps in runs:
            if redactor.patterns:
                lines = redactor.apply_to_all(lines)
                channel = channel._replace(pod=redactor.apply(channel.pod))
            reader = self.channel_reader(channel)
            reader.launch_contexts.exported = self.forms.peeled or self._has_gaps
            self._turn_to(reader)
            reader.feed(lines, stamps)

    def _turn_to(self, reader: ChannelReader) -> None:
        """Keeps the records in order, short of tearing a trace apart."""
        before, self._current = self._current, reader
        if before and before is not reader and not before.assembler.expects_more:
            before.flush()

    def _streams(self) -> list[Stream]:
        return list(dict.fromkeys(reader.stream for reader in self.channels.values()))

    def _drop_oldest_channel(self) -> None:
        self._cleaner.stats.limits_hit["writers"] += 1
        reader = self.channels.pop(next(iter(self.channels)))
        reader.flush()
        if reader.stream not in self._streams():
            reader.stream.settle()
            reader.stream.close()


class Readers:
    """Opens a reader for each source, and keeps the timers of those that hold something."""

    def __init__(self, cleaner: Cleaner) -> None:
        self.cleaner = cleaner
        self.make_stream: Callable[[str, Cleaner], Stream] = Stream
        self.unsettled: set[Reader] = set()

    @property
    def held_up(self) -> bool:
        return any(reader.held_up for reader in self.unsettled)

    def open(self, source: str) -> Reader:
        return Reader(source, self.cleaner, self)

    def tick(self, wall: float) -> None:
        """Releases what quiet sources have left held."""
        for reader in list(self.unsettled):
            reader.tick(wall)
