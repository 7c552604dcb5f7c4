"""`schedlog filter`: files in, cleaned stream out, on the records' time alone."""

import os
import sys
import time
from argparse import Namespace

from sidecar import files, metrics, settings
from sidecar.console import say
from sidecar.core.output import as_lines, render_event
from sidecar.core.pipeline import Pipeline
from sidecar.errors import Failure, UsageError


class Writer:
    """Writes the pipeline's output as it comes."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._config = config = pipeline.config
        self._output = _open(config.output) if config.output not in (None, "-") else sys.stdout.fileno()
        self._events = _open(config.events) if config.events else None

    def refuse_to_read_own_output(self, paths: list[str]) -> None:
        written = [os.fstat(descriptor) for descriptor in (self._output, self._events) if descriptor]
        for path in paths:
            if os.path.isfile(path) and any(os.path.samestat(os.stat(path), info) for info in written):
                raise UsageError(f"{path} is both an input and an output")

    def write(self) -> None:
        outputs, events = self._pipeline.drain()
        stats = self._pipeline.stats
        if outputs:
            data = as_lines(output.render(self._config.output_format) for output in outputs)
            stats.output_bytes += len(data)
            with files.failing(f"cannot write {self._config.output or 'to stdout'}"):
                files.write_all(self._output, data)
        if events and self._events:
            with files.failing(f"cannot write {self._config.events}"):
                files.write_all(self._events, as_lines(map(render_event, events)))
        while stats.diagnostics:
            say(stats.diagnostics.popleft())

    def write_metrics(self) -> None:
        if self._config.metrics_file:
            files.replace_file(self._config.metrics_file, metrics.collect(self._pipeline).text())


def main(options: Namespace) -> int:
    config = settings.load(options.config, os.environ, vars(options))
    paths = options.files or ["-"]
    files.check_readable(paths)
    pipeline = Pipeline(config, time.time(), events=bool(config.events))
    writer = Writer(pipeline)
    writer.refuse_to_read_own_output(paths)
    writer.write_metrics()  # A bad path should not be found only after an hour's work.
    status = 0
    try:
        for path in paths:
            status |= _filter_one(path, pipeline, writer)
    except KeyboardInterrupt:
        status = 130
    pipeline.finish()
    writer.write()
    writer.write_metrics()
    return status


def _filter_one(path: str, pipeline: Pipeline, writer: Writer) -> int:
    """A damaged file gives what could be read from it, and does not stop the others."""
    reader, chunks = pipeline.open(files.source_name(path)), files.read_chunks(path)
    try:
        while True:
            try:
                chunk = next(chunks, None)
            except Failure as failure:
                say(str(failure))
                return failure.status
            if chunk is None:
                return 0
            reader.feed(chunk)
            writer.write()
    finally:
        reader.close()


def _open(path: str | None) -> int:
    with files.failing(f"cannot write {path}"):
        return files.open_for_append(str(path))
