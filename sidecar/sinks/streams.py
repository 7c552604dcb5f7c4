"""Standard output and files."""

import sys

from sidecar import files
from sidecar.core.output import Output, as_lines
from sidecar.errors import describe
from sidecar.sinks.base import Rejection, Sink, TryAgain
from sidecar.threads import Worker


class StreamSink(Sink):
    def __init__(self, name: str, level: int, output_format: str, descriptor: int) -> None:
        super().__init__(name, level)
        self._format = output_format
        self._descriptor = descriptor
        self._worker = Worker(name)
        self._written = 0  # Of the batch in hand, so that a retry repeats nothing.

    def encode(self, output: Output) -> bytes:
        return output.render(self._format)

    async def send(self, entries: list[bytes]) -> Rejection | None:
        try:
            await self._worker.run(lambda: self._write(as_lines(entries)))
        except BrokenPipeError:
            self._written = 0
            return Rejection(len(entries), "its reader has gone")
        except OSError as error:
            raise TryAgain(describe(error)) from None
        return None

    def _write(self, data: bytes) -> None:
        while self._written < len(data):
            self._written += files.write_some(self._descriptor, memoryview(data)[self._written :])
        self._written = 0


class StdoutSink(StreamSink):
    def __init__(self, name: str, level: int, output_format: str) -> None:
        super().__init__(name, level, output_format, sys.stdout.fileno())


class FileSink(StreamSink):
    def __init__(self, name: str, level: int, output_format: str, path: str) -> None:
        with files.failing(f"cannot write {path}"):
            super().__init__(name, level, output_format, files.open_for_append(path))
