"""What each source's reader holds, and knows of its writers."""

from collections.abc import Iterator

import msgspec
from msgspec import Raw, Struct

from sidecar.adapters import schedulers
from sidecar.core.origin import Origin
from sidecar.core.pipeline import Pipeline
from sidecar.core.reader import Lane, Reader
from sidecar.core.stream import Stream
from sidecar.core.unwrap import SplitLine
from sidecar.core.wrappings import Channel
from sidecar.state.part import Change, Part, encode
from sidecar.state.tables import saved_tables


class SavedWriter(Struct, omit_defaults=True):
    scheduler: str | None = None
    active: bool = True
    verbosity: int | None = None
    visible: bool = True
    said_once: list[str] = []
    latest: float | None = None
    read_at: float = 0.0
    set_at: float = 0.0
    tables: dict[str, dict[str, Raw]] = {}  # By scheduler and name.


class SavedLane(Struct, omit_defaults=True):
    channel: Channel
    writer: SavedWriter | None = None  # In the first of its lanes.
    held: str | None = None
    stamp: str = ""


class SavedSplit(Struct):
    channel: Channel
    stamp: str
    data: bytes
    excess: int


class SavedReader(Struct, omit_defaults=True):
    lanes: list[SavedLane] = []
    split: list[SavedSplit] = []


class Readers(Part):
    space = "reader"

    def __init__(self, pipeline: Pipeline) -> None:
        self.unclaimed: dict[str, Reader] = {}  # Restored, and not yet asked for by a source.
        self._pipeline = pipeline
        self._touched: dict[str, Reader | None] = {}
        self._digests: dict[str, int] = {}
        self._to_resume: list[tuple[Lane, SavedLane]] = []

    def touch(self, reader: Reader) -> None:
        self._touched[reader.name] = reader

    def forget(self, reader: Reader) -> None:
        self._touched[reader.name] = None

    def restore(self, key: str, value: bytes) -> None:
        saved = msgspec.json.decode(value, type=SavedReader)
        reader = self.unclaimed[key] = self._pipeline.open(key)
        self._digests[key] = hash(value)
        for entry in saved.lanes:
            lane = reader.lane(entry.channel)
            self._to_resume.append((lane, entry))
            if entry.writer:
                _restore_origin(lane.stream.origin, entry.writer)
        for line in saved.split:
            reader.unwrapper.split[line.channel] = SplitLine(line.stamp, bytearray(line.data), line.excess)
        reader.wake()
        self.touch(reader)

    def resume(self) -> None:
        """Once the waiters are back, since an adapter looks at them when it starts."""
        for lane, entry in self._to_resume:
            for kind in schedulers(self._pipeline.config.schedulers):
                if entry.writer and kind.name in entry.writer.tables:
                    lane.stream.start(kind, entry.writer.tables[kind.name])
            if entry.held is not None:
                lines = entry.held.split("\n")
                lane.feed(lines, [entry.stamp] * len(lines))
        self._to_resume.clear()

    def changes(self) -> Iterator[Change]:
        touched = self._touched
        # A timer can still change these.
        self._touched = {name: r for name, r in touched.items() if r in self._pipeline.unsettled}
        for name, reader in touched.items():
            if reader is None:
                self._digests.pop(name, None)
                yield name, None
            elif hash(value := encode(self._snapshot(reader))) != self._digests.get(name):
                self._digests[name] = hash(value)
                yield name, value

    def _snapshot(self, reader: Reader) -> SavedReader:
        saved, seen = SavedReader(), set()
        for channel, lane in reader.lanes.items():
            writer = None if lane.stream in seen else _writer(lane.stream)
            seen.add(lane.stream)
            saved.lanes.append(SavedLane(channel, writer, *_held(lane)))
        for channel, line in reader.unwrapper.split.items():
            text = self._pipeline.redactor.apply(line.data.decode(errors="surrogateescape"))
            data = text.encode(errors="surrogateescape")
            saved.split.append(SavedSplit(channel, line.stamp, data, line.excess))
        return saved


def _restore_origin(origin: Origin, saved: SavedWriter) -> None:
    origin.scheduler, origin.active, origin.visible = saved.scheduler, saved.active, saved.visible
    origin.verbosity, origin.said_once = saved.verbosity, set(saved.said_once)
    clock = origin.clock
    clock.latest, clock.read_at, clock.set_at = saved.latest, saved.read_at, saved.set_at


def _writer(stream: Stream) -> SavedWriter:
    origin, clock = stream.origin, stream.origin.clock
    tables = {adapter.name: saved_tables(adapter.tables) for adapter in stream.adapters.values()}
    return SavedWriter(
        origin.scheduler,
        origin.active,
        origin.verbosity,
        origin.visible,
        sorted(origin.said_once),
        clock.latest,
        clock.read_at,
        clock.set_at,
        {name: own for name, own in tables.items() if own},
    )


def _held(lane: Lane) -> tuple[str | None, str]:
    assembler = lane.assembler
    if not assembler.held:
        return None, ""
    return lane.launch_contexts.for_storing("\n".join(assembler.held)), assembler.held_stamp
