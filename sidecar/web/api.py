"""The API and the status page. They show log text, so `--metrics-listen` has none of them."""

import asyncio
from collections.abc import Callable
from functools import partial

import msgspec
from aiohttp import web

from sidecar.core.pipeline import Pipeline
from sidecar.views.noise import noise
from sidecar.views.order import order
from sidecar.views.page import render_page
from sidecar.views.query import FILTERS, Data, Query, Steps, parse_query
from sidecar.views.recent import recent
from sidecar.views.state import state
from sidecar.views.waiting import waiting

MOST_QUEUED = 32
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_WAITING = (*FILTERS, "search", "resource", "state", "limit", "offset", "each")

View = Callable[[Pipeline, Query], Steps]


class Api:
    def __init__(self, pipeline: Pipeline, health: Callable[[], Data]) -> None:
        self._pipeline = pipeline
        self._health = health
        self._turn = asyncio.Lock()  # One view at a time, so that no crowd of clients starves the stream.
        self._queued = 0

    def routes(self) -> list[web.RouteDef]:
        views: dict[str, tuple[View, tuple[str, ...]]] = {
            "waiting": (waiting, _WAITING),
            "order": (order, (*FILTERS, "basis", "limit")),
            "noise": (noise, ("scheduler", "limit")),
            "recent": (recent, (*FILTERS, "search", "level", "fate", "limit")),
            "state": (self._state, (*_WAITING, "basis")),
        }
        routes = [web.get(f"/api/v1/{name}", partial(self._serve, *view)) for name, view in views.items()]
        return [web.get("/", _page), *routes]

    def _state(self, pipeline: Pipeline, query: Query) -> Steps:
        return (yield from state(pipeline, query)) | self._health()

    async def _serve(self, view: View, allowed: tuple[str, ...], request: web.Request) -> web.Response:
        try:
            query = parse_query(request.query.items(), allowed, self._pipeline.trackers)
        except ValueError as error:
            return _json({"error": str(error)}, 400)
        if self._queued >= MOST_QUEUED:
            return _json({"error": "too many requests are waiting; try again"}, 503)
        self._queued += 1
        try:
            async with self._turn:
                return _json(await _politely(view(self._pipeline, query)))
        finally:
            self._queued -= 1


async def _politely(steps: Steps) -> Data:
    while True:
        try:
            next(steps)
        except StopIteration as done:
            return dict(done.value)
        await asyncio.sleep(0)


async def _page(request: web.Request) -> web.Response:
    return web.Response(text=render_page(), content_type="text/html", headers=_HEADERS)


def _json(data: Data, status: int = 200) -> web.Response:
    body = msgspec.json.encode(data) + b"\n"
    return web.Response(body=body, status=status, content_type="application/json", headers=_HEADERS)
