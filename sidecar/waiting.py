"""Waiting in asyncio."""

import asyncio
from contextlib import suppress


async def pause(seconds: float, until: asyncio.Event) -> None:
    """Sleeps, unless the event is set first."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await until.wait()
