"""What a header style has to provide."""

import re
from abc import ABC, abstractmethod
from collections.abc import Hashable
from functools import cache
from typing import Any, ClassVar, NamedTuple, Protocol

from sidecar.logs.calendar import Calendar

# How a record starts: its header's stamp to the second ("" if none), and the key of its call site. The
# stamp's first character counts as part of that key, because klog writes the severity there.
Start = tuple[str, Hashable]
# A record not yet parsed: the stamp that a wrapping gave it ("" if none), its text, and its `Start`.
RawRecord = tuple[str, str, str, Hashable]

# A message's opening words, up to where variable parts tend to start.
LEAD = r"[A-Za-z _;,.\[\]]{0,96}+"
OWN_CALLER = "schedlog:0"
_FRACTION = re.compile(r"[.,](\d{1,9})", re.ASCII)
match_lead = re.compile(LEAD).match


def lead_of(message: str) -> str:
    return match_lead(message)[0]  # type: ignore[index]  # The pattern matches the empty string.


def iso_fraction(text: str, position: int = 19) -> float:
    found = _FRACTION.match(text, position)
    return float("0." + found[1]) if found else 0.0


class Header(NamedTuple):
    level: int
    caller: str | None
    lead: str
    structured: bool  # The lead is the whole message, and all that varies is in fields.
    divider: str = ""  # If the body, subject and message are all just what follows this text.


class HasFields(Protocol):
    """A record, as far as reading one of its fields goes."""

    text: str
    parsed: dict[str, Any] | None

    @property
    def fields(self) -> dict[str, Any]: ...


class Dialect(ABC):
    """No two dialects may claim one line: which is tried first depends on where reads end.

    Only those that are `guessed` may, since they are always tried last.
    """

    name: ClassVar[str]
    multiline: ClassVar[bool] = True
    opens_with: ClassVar[str] = ""  # The characters that its lines can begin with. Empty if any.
    header_end: ClassVar[str] = ""  # If its keys are a part of the header, this text, and the lead.
    time_from: ClassVar[int] = 0  # So many of a stamp's first characters are not part of the time.
    guessed: ClassVar[bool] = False  # Of no program that we know, so only its words tell messages apart.

    @abstractmethod
    def scan(self, lines: list[str]) -> list[Start | None]:
        """A `Start` for each line that starts a record. Runs on every line, so it must be quick."""

    def scan_block(self, block: str, wrapping: str) -> list[RawRecord]:
        """A quicker way, for a dialect that has one. Lines that start no record are left out.

        Each line of `block` comes after a line feed, and then `wrapping`, a pattern whose group is its stamp.
        """
        return []

    @abstractmethod
    def describe(self, text: str) -> Header: ...

    @abstractmethod
    def body(self, text: str) -> str:
        """The record without its header: what makes two records equal."""

    @abstractmethod
    def write(self, model: str, message: str, notice_level: int | None = None) -> str:
        """One line with the header of the record `model`. A notice has its own level and caller."""

    def continues(self, line: str, held: list[str]) -> bool:
        """Whether a line with no header belongs to the record whose lines are `held`."""
        return line[:1] in (" ", "\t")

    def may_be_warning(self, text: str, *, alarming: bool) -> bool:
        """For formats that write a warning as they write info."""
        return False

    def second(self, stamp: str, calendar: Calendar) -> float | None:
        return None

    def has_zone(self, stamp: str) -> bool:
        return False

    def fraction(self, text: str) -> float:
        return 0.0

    def fraction_at(self, text: str) -> slice | None:
        """Where the fraction stands, if that is the same in all records of this one's call site."""
        return None

    def subject(self, text: str) -> str:
        return self.body(text)

    def message(self, text: str) -> str:
        return self.body(text)

    def fields(self, text: str) -> dict[str, Any]:
        return {}

    def is_damaged(self, text: str, fields: dict[str, Any]) -> bool:
        """Whether it was cut or altered, so that `fields` are not all that it had."""
        return False

    def field(self, record: HasFields, name: str) -> str | None:
        return as_text(record.fields.get(name))


class PatternDialect(Dialect):
    """A dialect whose `Start`s are the two groups of one pattern."""

    start_pattern: ClassVar[re.Pattern[str]]

    def scan(self, lines: list[str]) -> list[Start | None]:
        return [found and found.groups() for found in map(self.start_pattern.match, lines)]  # type: ignore[misc]

    def scan_block(self, block: str, wrapping: str) -> list[RawRecord]:
        return _block_pattern(self.start_pattern.pattern, wrapping).findall(block)


def record_pattern(start_pattern: str, wrapping: str) -> str:
    """Its groups are a `RawRecord`."""
    return rf"\n{wrapping}({start_pattern}.*+)"


@cache
def _block_pattern(start_pattern: str, wrapping: str) -> re.Pattern[str]:
    return re.compile(record_pattern(start_pattern, wrapping), re.ASCII | re.MULTILINE)


def as_text(value: object) -> str | None:
    if isinstance(value, dict) and "name" in value:
        namespace = value.get("namespace")
        return f"{namespace}/{value['name']}" if namespace else str(value["name"])
    return None if value is None else str(value)
