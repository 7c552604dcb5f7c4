"""Connects sources, the core, sinks and servers, and sees them from start to exit."""

import asyncio
import signal
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from functools import partial

from sidecar import files, metrics
from sidecar.config import Config
from sidecar.core.pipeline import Pipeline
from sidecar.core.reader import Reader
from sidecar.diagnostics import Diagnostics
from sidecar.errors import Failure, describe
from sidecar.sinks.outlets import Outlets
from sidecar.sources.base import Source, T
from sidecar.sources.command import FORWARDED_SIGNALS, Command
from sidecar.threads import Worker
from sidecar.waiting import pause
from sidecar.web.server import Server, monitoring_routes

BUSY_TICK_SECONDS = 0.04
IDLE_TICK_SECONDS = 0.25
METRICS_FILE_SECONDS = 2.0


class Daemon:
    def __init__(self, config: Config, sources: Sequence[Source]) -> None:
        self.config = config
        self.stopping = asyncio.Event()
        self.diagnostics = Diagnostics()
        self.warn = self.diagnostics.warn
        self._sources = sources
        self._command = next((source for source in sources if isinstance(source, Command)), None)
        self._epoch = time.time() - time.monotonic()
        self._finished = asyncio.Event()
        self._deadline = float("inf")
        self._failed = False
        self._next_tick: asyncio.TimerHandle | None = None
        self._idle = True
        self.pipeline = Pipeline(config, self._wall(), events=bool(config.events))
        self.stats = self.pipeline.stats
        self.outlets = Outlets(config, self.warn)
        self.outlets.may_drop = config.when_full == "drop" and not all(s.can_wait for s in sources)

    def open(self, name: str, *, stamped: bool = False) -> Reader:
        return self.pipeline.open(name)

    def suspend(self, reader: Reader) -> None:
        self.close(reader)

    def positions(self, prefix: str, kind: type[T]) -> dict[str, T]:
        return {}

    def remember(self, key: str, position: object) -> None:
        pass

    def feed(self, reader: Reader, data: bytes) -> None:
        self.pipeline.advance(self._wall())
        reader.feed(data)
        self._dispatch()
        if self._idle:
            self._schedule_tick()

    def close(self, reader: Reader) -> None:
        reader.close()
        self._dispatch()

    async def room(self) -> None:
        while any(d.crowded for d in self.outlets.all) and time.monotonic() < self._deadline:
            await asyncio.sleep(0.02)

    def metrics_text(self) -> str:
        self.pipeline.advance(self._wall())
        page = metrics.collect(self.pipeline)
        self.outlets.add_metrics(page)
        return page.text()

    async def run(self) -> int:
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self.diagnostics.flush)
            stack.push_async_callback(self.outlets.close)
            self._watch_signals()
            self._write_metrics_file(self.metrics_text())
            await self._listen(stack)
            if self._command:
                self._command.start()
            self.outlets.start()
            self._schedule_tick()
            keeper = asyncio.create_task(self._keep_metrics_file())
            await asyncio.gather(*map(self._read, self._sources))
            await self._deliver_the_rest()
            await keeper
        return self._command.status if self._command else int(self._failed)

    def _wall(self) -> float:
        """The time of day, but one that never steps."""
        return self._epoch + time.monotonic()

    def _watch_signals(self) -> None:
        loop = asyncio.get_running_loop()
        for number in FORWARDED_SIGNALS if self._command else (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            loop.add_signal_handler(number, self._on_signal, number)

    def _on_signal(self, number: int) -> None:
        if self._command:
            self._command.signal(number)  # We stop when it does.
        elif number != signal.SIGHUP:
            self._stop()

    def _stop(self) -> None:
        self.stopping.set()
        self._deadline = min(self._deadline, time.monotonic() + self.config.shutdown_timeout)

    async def _listen(self, stack: AsyncExitStack) -> None:
        routes = monitoring_routes(self.metrics_text)
        for address, purpose in (
            (self.config.listen, "listening"),
            (self.config.metrics_listen, "metrics only"),
        ):
            if address:
                server = Server(routes)
                stack.push_async_callback(server.close)
                self.diagnostics.say(f"{purpose} on {await server.listen(address)}")

    async def _read(self, source: Source) -> None:
        try:
            await source.run(self)
        except Exception as error:  # One source's fault must not stop the others.
            self._failed = True
            self.diagnostics.say(f"{source.name}: {describe(error)}")
        if source is self._command:
            self._stop()

    def _schedule_tick(self) -> None:
        if self._next_tick:
            self._next_tick.cancel()
        self._idle = not self.pipeline.unsettled
        delay = IDLE_TICK_SECONDS if self._idle else BUSY_TICK_SECONDS
        self._next_tick = asyncio.get_running_loop().call_later(delay, self._tick)

    def _tick(self) -> None:
        self._schedule_tick()
        self.pipeline.tick(self._wall())
        self._dispatch()

    def _dispatch(self) -> None:
        stats = self.pipeline.stats
        stats.output_bytes += self.outlets.put(*self.pipeline.drain())
        while stats.diagnostics:
            self.diagnostics.say(stats.diagnostics.popleft())

    async def _deliver_the_rest(self) -> None:
        self.pipeline.finish()
        self._dispatch()
        for delivery in self.outlets.all:
            delivery.hurry()
        left, patience = self.outlets.undelivered, time.monotonic() + self.config.shutdown_timeout
        while left and time.monotonic() < min(self._deadline, patience):
            await asyncio.sleep(0.01)
            if self.outlets.undelivered < left:  # At the end of stdin, a slow sink is given all it needs.
                left, patience = self.outlets.undelivered, time.monotonic() + self.config.shutdown_timeout
        for delivery in self.outlets.all:
            if delivery.spool.count:
                self._failed = True
                self.diagnostics.say(f"sink {delivery.sink.name}: {delivery.spool.count} entries undelivered")
            if dropped := sum(delivery.dropped.values()):
                self.diagnostics.say(f"sink {delivery.sink.name}: {dropped} entries were dropped in all")
        self._finished.set()

    def _write_metrics_file(self, text: str) -> None:
        if self.config.metrics_file:
            files.replace_file(self.config.metrics_file, text)

    async def _keep_metrics_file(self) -> None:
        if not self.config.metrics_file:
            return
        worker, last = Worker("metrics-file"), False
        while not last:
            await pause(METRICS_FILE_SECONDS, self._finished)
            last = self._finished.is_set()
            try:
                with suppress(TimeoutError):
                    write = partial(self._write_metrics_file, self.metrics_text())
                    await asyncio.wait_for(worker.run(write), METRICS_FILE_SECONDS)
            except Failure as failure:
                self.warn("metrics-file", str(failure))
