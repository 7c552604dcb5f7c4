"""A log record, and the place in the scheduler that wrote it."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from sidecar.logs import masking
from sidecar.logs.calendar import EARLIEST, LATEST, Calendar
from sidecar.logs.dialects import KLOG, PLAIN, identify
from sidecar.logs.dialects.base import Dialect, Header
from sidecar.model.origin import Origin
from sidecar.model.sighting import Sighting

# How a record that passes the level filter may be thinned out.
COLLAPSE = "collapse"
DEDUPE = "dedupe"  # Only exact repeats are counted.
ONCE = "once"  # The source's first is forwarded, and all later ones are counted.
ALWAYS = "always"
KEEP = "keep"  # Forwarded, at any level.
DROP = "drop"  # Counted as filtered, at any level.


class CallSite:
    """What all records with one level, caller and opening words have in common. Worked out once."""

    __slots__ = (
        "caller",
        "constant",
        "dialect",
        "distinguishing",
        "divider",
        "fraction_at",
        "lead",
        "level",
        "origin",
        "quotes_values",
        "structured",
        "zoned",
    )

    def __init__(self, origin: Origin, dialect: Dialect, header: Header, *, zoned: bool) -> None:
        self.origin = origin
        self.dialect = dialect
        self.level, self.caller, self.lead, self.structured, self.divider = header
        self.fraction_at: slice | None = None  # A shortcut for `Dialect.fraction`.
        self.constant = self.structured and not masking.has_variable_part(self.lead)
        lacks = self.constant and masking.speaks_of_lack(self.lead)
        self.distinguishing = masking.distinguishing_in_prose if lacks else masking.distinguishing
        self.zoned = zoned
        self.quotes_values = dialect is KLOG


class Record(Struct, eq=False, gc=False):
    """A Struct, because that is built in C."""

    site: CallSite
    origin: Origin  # The site's, which each observation asks for.
    text: str
    second: float | None
    stamp: str  # A wrapping's RFC 3339 stamp. It beats a header that has no zone.
    level: int
    policy: str = COLLAPSE
    variant: tuple[str, ...] | None = None  # Short resources: these never share a template.
    rule: str | None = None  # The built-in rule that took it,
    user_rule: str | None = None  # and the user's.
    parsed: dict[str, Any] | None = None

    @property
    def time(self) -> float | None:
        if self.stamp and not self.site.zoned and (time := wrapping_time(self.stamp)) is not None:
            return time if self.stamp[19:20] == "." else time + self.site.dialect.fraction(self.text)
        if (second := self.second) is None:
            return None
        at = self.site.fraction_at
        return second + (float(self.text[at]) if at else self.site.dialect.fraction(self.text))

    @property
    def subject(self) -> str:
        """What rules are matched against: the message, without its header and structured fields."""
        return self.site.lead if self.site.structured else self.site.dialect.subject(self.text)

    @property
    def body(self) -> str:
        """The text without its header: what makes two records equal."""
        site = self.site
        return self.text.partition(site.divider)[2] if site.divider else site.dialect.body(self.text)

    @property
    def message(self) -> str:
        """All but the header, as readable text."""
        return self.body if self.site.divider else self.site.dialect.message(self.text)

    @property
    def fields(self) -> dict[str, Any]:
        if self.parsed is None:
            self.parsed = self.site.dialect.fields(self.text)
            if self.site.dialect.is_damaged(self.text, self.parsed):
                self.origin.reading.just_damaged.append(self.text)
        return self.parsed

    def field(self, name: str) -> str | None:
        """One field as text. A reference to a Kubernetes object is `namespace/name`."""
        if self.site.quotes_values:
            # Quotes inside a value are escaped, so this cannot hit the inside of another field.
            value, found, _ = self.text.partition(f' {name}="')[2].partition('"')
            if found and "\\" not in value:
                return value
        return self.site.dialect.field(self, name)

    def slim(self) -> "Record":
        """This record for keeping: a long one is reduced to its header."""
        if len(self.text) <= 1024:
            return self
        header = self.site.dialect.write(self.text, "-")
        return Record(self.site, self.origin, header, self.second, self.stamp, self.level)


def reread(origin: Origin, text: str, stamp: str, calendar: Calendar) -> Record:
    """A record from its text alone, outside any stream."""
    dialect, (header_stamp, _) = identify(text.partition("\n")[0])
    site = CallSite(origin, dialect, dialect.describe(text), zoned=dialect.has_zone(header_stamp))
    second = dialect.second(header_stamp, calendar) if header_stamp else None
    return Record(site, origin, text, second, stamp, site.level)


def record_at(at: Sighting) -> Record:
    """A record whose layout and time a line of ours can borrow."""
    if isinstance(at, Record):
        return at
    site = CallSite(at.origin, PLAIN, PLAIN.describe(""), zoned=True)
    return Record(site, at.origin, "", at.time, "", site.level)


def wrapping_time(stamp: str) -> float | None:
    try:
        time = datetime.fromisoformat(stamp).timestamp()
    except ValueError:
        return None
    return time if EARLIEST <= time <= LATEST else None
