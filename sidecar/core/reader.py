"""One source's parsing state, from bytes to records."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sidecar.core.assembly import Assembler, Batch
from sidecar.core.framing import Framer
from sidecar.rules.redaction import LaunchContextRedactor

if TYPE_CHECKING:
    from sidecar.core.pipeline import Pipeline

# How long a held record waits for its next line: briefly, unless more is plainly on its way.
HOLD_SECONDS = 0.1
LONG_HOLD_SECONDS = 1.0
SETTLE_SECONDS = 2.0


class Reader:
    def __init__(self, name: str, pipeline: Pipeline) -> None:
        most_bytes = pipeline.config.limits.record_bytes
        self.stream = pipeline.make_stream(name, pipeline)
        self._pipeline = pipeline
        self._framer = Framer(name, most_bytes, pipeline.stats)
        self._assembler = Assembler(most_bytes, pipeline.stats)
        self._launch_contexts = LaunchContextRedactor(pipeline.stats)
        self._fed_at = 0.0
        self.backlog = False  # Set by a source that has more to read: its silence is ours, not the writer's.

    def feed(self, data: bytes) -> None:
        pipeline = self._pipeline
        self._fed_at = pipeline.stats.last_input = pipeline.timeline.wall
        pipeline.unsettled.add(self)
        self._take(self._framer.feed(data))

    def tick(self, wall: float) -> None:
        if self.backlog:
            return
        quiet = wall - self._fed_at
        more_coming = self._assembler.expects_more or self._framer.tail.startswith((b" ", b"\t"))
        if quiet >= (LONG_HOLD_SECONDS if more_coming else HOLD_SECONDS):
            self._process(self._assembler.flush())
        if quiet >= SETTLE_SECONDS:
            self.stream.settle()
            self._pipeline.unsettled.discard(self)

    def close(self) -> None:
        """The source has ended: nothing that is held will be completed."""
        self._take(self._framer.flush())
        self._process(self._assembler.flush())
        self.stream.settle()
        self._pipeline.unsettled.discard(self)
        self._pipeline.retire(self.stream)

    def _take(self, lines: list[str]) -> None:
        redactor = self._pipeline.redactor
        if redactor.patterns:
            lines = list(map(redactor.apply, lines))
        if lines:
            self._process(self._assembler.feed(lines, [""] * len(lines)))

    def _process(self, batch: Batch) -> None:
        if self._assembler.had_strays and self._pipeline.config.redact.launch_context:
            self._launch_contexts.apply(batch)
        self.stream.process(batch)
