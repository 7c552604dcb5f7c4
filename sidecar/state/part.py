"""One kind of thing in the state file."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar

import msgspec

encode = msgspec.json.Encoder().encode
Change = tuple[str, bytes | None]  # A key, and its value or None to delete it.


class Part(ABC):
    """Its keys and values are a stored format: add fields with defaults, and change nothing else."""

    space: ClassVar[str]

    @abstractmethod
    def restore(self, key: str, value: bytes) -> None: ...

    @abstractmethod
    def changes(self) -> Iterator[Change]:
        """Since the last call."""
