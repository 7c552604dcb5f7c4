"""Listens, and serves the metrics and the probes."""

import logging
import os
from collections.abc import Callable, Iterable

from aiohttp import web

from sidecar.config import split_address
from sidecar.errors import Failure, describe
from sidecar.exposition import CONTENT_TYPE

# aiohttp would print a traceback for every malformed request.
logging.getLogger("aiohttp").setLevel(logging.CRITICAL)


def monitoring_routes(metrics: Callable[[], str]) -> list[web.RouteDef]:
    async def scrape(request: web.Request) -> web.Response:
        return web.Response(body=metrics().encode(), headers={"Content-Type": CONTENT_TYPE})

    async def probe(request: web.Request) -> web.Response:
        # The loop that answers is the loop that reads the log, so an answer is the proof.
        return web.Response(text="ok\n")

    return [web.get("/metrics", scrape), web.get("/healthz", probe), web.get("/readyz", probe)]


class Server:
    def __init__(self, routes: Iterable[web.RouteDef]) -> None:
        application = web.Application()
        application.add_routes(routes)
        self._runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.2)

    async def listen(self, address: str) -> str:
        """Returns the URL."""
        host, port = split_address(address)
        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, host or None, port).start()
        except (OSError, UnicodeError) as error:
            number = getattr(error, "errno", None) or 0
            cause = os.strerror(number) if number > 0 else describe(error)
            raise Failure(f"cannot listen on {address}: {cause}") from None
        host, port = self._runner.addresses[0][:2]
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    async def close(self) -> None:
        await self._runner.cleanup()
