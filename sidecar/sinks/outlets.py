"""All of a daemon's sinks together."""

import asyncio

from sidecar.config import Config
from sidecar.core.events import Event
from sidecar.core.levels import INFO, TRACE
from sidecar.core.output import Output, render_event
from sidecar.exposition import Exposition, by, labels
from sidecar.sinks.base import Sink
from sidecar.sinks.delivery import Delivery, Warn
from sidecar.sinks.spool import Spool
from sidecar.sinks.streams import FileSink, StdoutSink


def build_sinks(config: Config) -> list[Sink]:
    if config.output in (None, "-"):
        return [StdoutSink("stdout", TRACE, config.output_format)]
    return [FileSink("output", TRACE, config.output_format, str(config.output))]


class Outlets:
    def __init__(self, config: Config, warn: Warn) -> None:
        sinks = build_sinks(config)
        share = config.limits.spool_bytes // (len(sinks) + bool(config.events))
        self._logs = [Delivery(sink, Spool(), share, warn) for sink in sinks]
        self._events = None
        if config.events:
            self._events = Delivery(FileSink("events", TRACE, "json", config.events), Spool(), share, warn)
        self.all = [*self._logs, *filter(None, [self._events])]
        self.may_drop = True  # False when every source can wait for room instead.
        self._tasks: list[asyncio.Task[None]] = []

    @property
    def undelivered(self) -> int:
        return sum(delivery.spool.count for delivery in self.all)

    def start(self) -> None:
        self._tasks = [asyncio.create_task(delivery.run()) for delivery in self.all]

    def put(self, outputs: list[Output], events: list[Event]) -> int:
        """Returns the size of the cleaned stream, which is the most that any one sink was given."""
        largest = 0
        for delivery in self._logs if outputs else ():
            sink, size = delivery.sink, 0
            for output in outputs:
                if output.level >= sink.level:
                    payload = sink.encode(output)
                    delivery.spool.put(output.level, payload)
                    size += len(payload) + 1
            largest = max(largest, size)
            delivery.wake(may_drop=self.may_drop)
        if events and self._events:
            for event in events:
                self._events.spool.put(INFO, render_event(event))
            self._events.wake(may_drop=self.may_drop)
        return largest

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        for delivery in self.all:
            await delivery.sink.close()

    def add_metrics(self, page: Exposition) -> None:
        named = [(delivery.sink.name, delivery) for delivery in self.all]
        page.counter(
            "sink_delivered_total",
            "Entries that a sink took.",
            by("sink", [(n, d.delivered) for n, d in named]),
        )
        page.counter(
            "sink_errors_total", "Failed attempts to deliver.", by("sink", [(n, d.errors) for n, d in named])
        )
        page.counter(
            "sink_dropped_total",
            "Entries that a sink will never get.",
            [
                (labels(("sink", "reason"), (n, why)), count)
                for n, d in named
                for why, count in d.dropped.items()
            ],
        )
        page.gauge(
            "spool_bytes", "Size of what waits for a sink.", by("sink", [(n, d.spool.size) for n, d in named])
        )
        page.gauge(
            "spool_entries",
            "Entries that wait for a sink.",
            by("sink", [(n, d.spool.count) for n, d in named]),
        )
