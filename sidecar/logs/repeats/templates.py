"""Groups records that differ only in their variable parts."""

from __future__ import annotations

import heapq
from collections.abc import Hashable, Iterator
from operator import attrgetter, eq
from typing import Protocol

from sidecar.logs import masking
from sidecar.logs.masking import MOST_MASKED_CHARS, WILDCARD
from sidecar.logs.record import COLLAPSE, Record
from sidecar.logs.repeats.summary import Tally
from sidecar.model.budget import SLOT_BYTES, Holding, oldest_first
from sidecar.model.levels import WARNING
from sidecar.model.text import shorten
from sidecar.model.weight import weigh

MOST_TEMPLATE_CHARS = 600
MOST_RELATIVES = 16
MOST_REMEMBERED = 20_000
NOISIEST_KEPT = 200
_ZEROS = bytes.maketrans(b"123456789", b"000000000")


class OneRun(tuple[str, ...]):
    """A variant for the policy ONCE that equals only itself: once for each run, and not for the source."""

    __slots__ = ()
    __hash__ = object.__hash__

    def __eq__(self, other: object) -> bool:
        return self is other


class Template:
    """Also the row that tells how noisy its records are."""

    __slots__ = (
        "chars",
        "forwarded",
        "level",
        "muted_until",
        "protected",
        "records",
        "site",
        "summaries",
        "text",
        "variant",
        "window",
    )

    def __init__(self, record: Record, text: str) -> None:
        self.site = record.site
        self.level = record.level
        self.variant = record.variant
        self.text = shorten(text, MOST_TEMPLATE_CHARS)
        self.window: Window | None = None
        self.muted_until = -1.0
        self.records = 0
        self.chars = 0
        self.forwarded = 0
        self.summaries = 0
        self.protected = record.policy is not COLLAPSE  # An adapter or a rule has decided its fate.

    @property
    def bytes(self) -> int:
        """With the line feeds. Text that is not ASCII is undercounted."""
        return self.chars + self.records


class Untemplated(Template):
    """The row of a caller's records that were forwarded with no template."""

    __slots__ = ()

    def __init__(self, record: Record, text: str) -> None:
        super().__init__(record, text)
        self.protected = True  # No rule is to be suggested for it.


class Window:
    """One template's records for a fixed time. `collapse` explains it."""

    __slots__ = (
        "closes_at",
        "collapsed",
        "distinct",
        "forwarded",
        "muted",
        "only_counts",
        "repeats",
        "samples",
        "template",
    )

    def __init__(self, template: Template, closes_at: float, muted: bool) -> None:
        self.template = template
        self.closes_at = closes_at
        self.muted = muted
        self.only_counts = False  # It is muted, and known to mute the next too.
        self.distinct: list[int] = []  # Hashes of the first `burst` + 1 distinct bodies.
        self.forwarded = 0  # How many of those were forwarded.
        self.repeats: dict[int, tuple[str, Tally]] = {}
        self.collapsed: Tally | None = None
        self.samples: list[str] = []


class Bypass(Protocol):
    """See `novelty`."""

    def passed(self, record: Record, digest: int) -> Template | None: ...

    def note(self, record: Record, template: Template) -> None: ...


class Templates:
    def __init__(self, most: int) -> None:
        self._most = most
        self.by_key: dict[Hashable, Template] = {}
        self._relatives: dict[Hashable, list[Template]] = {}
        self._remembered: dict[Hashable, Template] = {}  # Spares most records the masking.

    def find(self, record: Record, novelty: Bypass | None = None) -> Template:
        """With `novelty`, it may give an `Untemplated`."""
        site, variant = record.site, record.variant
        key: Hashable
        if site.constant and record.level < WARNING:
            key = (site, record.level, site.distinguishing(record.text) if variant is None else variant)
            if (template := self._remembered.get(key)) is None:
                template = self._remember(key, self._structured(record, key[1:]))
                if novelty:
                    novelty.note(record, template)
            return template
        # A header with a fixed place for its fraction has only digits that vary.
        text = record.text if site.fraction_at else record.body
        key = (site, record.level, variant, hash(text.encode().translate(_ZEROS)))
        if template := self._remembered.get(key):
            return template
        if novelty and variant is None and (tally := novelty.passed(record, key[-1])):
            return tally
        message = record.message
        features = masking.distinguishing_in_prose(message)
        template = self._free_text(record, message, features if variant is None else variant)
        if novelty:
            novelty.note(record, template)
        # The key above is blind to digits, which matter in a name such as hugepages-2Mi.
        return template if any(map(str.isdigit, "".join(features))) else self._remember(key, template)

    def untemplated(self, record: Record) -> Template:
        return self.exact(record, Untemplated, WILDCARD, Untemplated)

    def exact(self, record: Record, key: Hashable, text: str, kind: type[Template] = Template) -> Template:
        site = record.site
        key = (site.origin, site.caller, record.level, key)
        template = self.by_key.get(key)
        if template is None:
            if len(self.by_key) >= 2 * self._most + NOISIEST_KEPT:
                self.forget_idle()
            template = self.by_key[key] = kind(record, text)
        return template

    def holdings(self) -> Iterator[Holding]:
        yield Holding(self.by_key.items(), lambda _: self.forget_idle(), _weigh_template, turn=1)
        yield oldest_first(self._remembered)

    def _structured(self, record: Record, features: Hashable) -> Template:
        message, length = record.message[:MOST_MASKED_CHARS], len(record.site.lead) + 2
        text = message[:length] + masking.mask_fields(message[length:])
        return self.exact(record, (record.site.lead, features), text)

    def _free_text(self, record: Record, message: str, features: tuple[str, ...]) -> Template:
        site = record.site
        first, _, rest = message[:MOST_MASKED_CHARS].strip().partition("\n")
        more = f" {WILDCARD}" if rest else ""
        alarms = masking.alarm_words(first) if record.level < WARNING else ()
        alarming = bool(alarms) or (bool(features) and masking.names_exception(message))
        dialect = site.dialect
        if (
            record.level >= WARNING
            or dialect.guessed
            or dialect.may_be_warning(record.text, alarming=alarming)
        ):
            text = masking.mask_identifiers(first)
            words = hash((text, masking.mask_identifiers(rest), message[MOST_MASKED_CHARS:]))
            return self.exact(record, (words, features), text + more)
        tokens = shorten(masking.mask_values(first) + more, MOST_TEMPLATE_CHARS).split(" ")
        family = (site.origin, site.caller, record.level, features, alarms, len(tokens), tokens[0])
        return self._relative(record, family, tokens)

    def _relative(self, record: Record, family: Hashable, words: list[str]) -> Template:
        """Joins the template of equal length and opening that shares at least half its words."""
        best, best_words, best_score = None, words, (len(words) - 1) // 2
        for relative in self._relatives.get(family, ()):
            theirs = relative.text.split(" ")
            score = sum(map(eq, theirs, words))
            if len(theirs) == len(words) and score > best_score:
                best, best_words, best_score = relative, theirs, score
        if best:
            merged = (
                ours if ours == theirs else WILDCARD for ours, theirs in zip(words, best_words, strict=True)
            )
            best.text = " ".join(merged)
            return best
        text = " ".join(words)
        template = self.exact(record, (hash(family), hash(text)), text)
        relatives = self._relatives.setdefault(family, [])
        if template not in relatives:
            relatives.append(template)
            del relatives[:-MOST_RELATIVES]
        return template

    def _remember(self, key: Hashable, template: Template) -> Template:
        if len(self._remembered) >= MOST_REMEMBERED:
            self._remembered.clear()
        self._remembered[key] = template
        return template

    def forget_idle(self) -> None:
        noisiest = set(heapq.nlargest(NOISIEST_KEPT, self.by_key.values(), key=attrgetter("chars")))
        kept = self.by_key = {k: t for k, t in self.by_key.items() if t.window or t in noisiest}
        alive = set(kept.values())
        families = (
            (family, [t for t in members if t in alive]) for family, members in self._relatives.items()
        )
        self._relatives = {family: relatives for family, relatives in families if relatives}
        self._remembered.clear()


def first_line(message: str) -> str:
    """The text of a template that stands for one exact message."""
    first, _, rest = message.strip().partition("\n")
    return shorten(first + (" ..." if rest else ""), MOST_TEMPLATE_CHARS)


def _weigh_template(item: tuple[Hashable, Template]) -> float:
    """An open one is weighed with its window."""
    return 0 if item[1].window else SLOT_BYTES + weigh(*item)
