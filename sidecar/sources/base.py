"""What a source has to provide, and what the daemon offers it."""

import asyncio
from abc import ABC, abstractmethod
from typing import Protocol

from sidecar.config import Config
from sidecar.core.reader import Reader


class Intake(Protocol):
    config: Config
    stopping: asyncio.Event  # Once set, a source reads what is left and returns.

    def open(self, name: str) -> Reader: ...

    def feed(self, reader: Reader, data: bytes) -> None: ...

    def close(self, reader: Reader) -> None: ...

    async def room(self) -> None:
        """Waits while a sink's spool is nearly full."""

    def warn(self, topic: str, message: str) -> None: ...


class Source(ABC):
    name: str
    can_wait = False  # True if the writer is not held up when we stop reading.

    @abstractmethod
    async def run(self, intake: Intake) -> None: ...
