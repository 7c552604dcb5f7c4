"""An adapter: one scheduler's rules, and the state that its handlers keep for one source."""

from collections.abc import Collection, Mapping
from typing import ClassVar

from msgspec import Raw, Struct, json

from sidecar.model.config import Config
from sidecar.model.diagnosis import NO_REASON_YET, Diagnosis
from sidecar.model.events import BY_ATTEMPT
from sidecar.model.observations import Mentioned, WaitList
from sidecar.model.origin import Origin
from sidecar.model.reason import CAPACITY, QUOTA
from sidecar.model.stats import Stats
from sidecar.model.waiter import Waiter
from sidecar.schedulers.rules import Rule
from sidecar.schedulers.table import Table


class Context(Struct, frozen=True):
    origin: Origin
    wait_lists: Mapping[str, WaitList]  # Of all the schedulers that are looked for.
    shared_tables: dict[str, Table]  # What this scheduler's adapters know in common.
    config: Config
    stats: Stats
    restored: Mapping[str, Raw]  # Saved tables, by name.


class Adapter:
    """One instance serves one source, from the first record that one of its handlers takes."""

    name: ClassVar[str] = ""  # Empty for a library that several schedulers use.
    library: ClassVar[str] = "client-go"  # What the rules of one with no name go by.
    dialects: ClassVar[Collection[str]] = ()
    causes: ClassVar[tuple[str, ...]] = (CAPACITY, QUOTA)
    stale_after: ClassVar[float] = 86_400  # Seconds of work without a mention, until a waiter expires.
    orders: ClassVar[tuple[str, ...]] = (BY_ATTEMPT,)  # Which orders its log truly shows.
    cycle_note: ClassVar[str] = ""  # What one cycle leaves out, lest it pass for the whole queue.
    untried: ClassVar[Diagnosis] = NO_REASON_YET  # Of a waiter that has no reason.
    advises: ClassVar[str] = ""  # For an autoscaler: the scheduler whose waiters it speaks of.
    rules: ClassVar[tuple[Rule, ...]] = ()  # Those without a handler.
    waits: WaitList

    def __init__(self, context: Context) -> None:
        self.context = context
        self.origin = context.origin
        self.tables: dict[str, Table] = {}
        self.seen_at_work: float | None = None  # On the timeline.
        if self.name:
            self.waits = context.wait_lists[self.name]
            self.observe = self.waits.observe

    @classmethod
    def all_rules(cls) -> list[Rule]:
        """In the order in which they are tried: handlers first, those of a base class before its own."""
        members = (member for kind in reversed(cls.__mro__) for member in vars(kind).values())
        handled = [rule for member in members for rule in getattr(member, "rules", ())]
        # Those with no literal start go last, or no record of their callers could be filtered unread.
        return sorted((*handled, *cls.rules), key=lambda rule: not rule.prefix)

    @staticmethod
    def owner_of(workload: str, /) -> str:
        """As far as its name tells. `Described` can correct it."""
        return workload

    def mention(self, workload: str) -> Waiter | None:
        """Puts off its expiry, if it waits."""
        self.observe(Mentioned(workload))
        return self.waits.find(workload)

    def table(
        self,
        name: str,
        most: int | None = None,
        *,
        lossy: bool = False,
        shared: bool = False,
        saved: type | None = None,
    ) -> Table:
        """A `lossy` table is meant to fill up, so that is not counted. A `shared` one serves all sources.

        A `saved` one is kept across restarts, with values of that type. Its name and type are then a
        stored format, so save only what a restored waiter needs in order to be named and ended.
        """
        context = self.context
        table = Table(most or context.config.limits.workloads, None if lossy else context.stats, saved)
        if saved and name in context.restored:
            table.update(json.decode(context.restored[name], type=dict[str, saved]))  # type: ignore[valid-type]
        return (context.shared_tables if shared else self.tables).setdefault(name, table)

    def flush(self) -> None:
        """Called when the source ends or falls quiet: emit what was waiting for a further line."""

    def spellings(self, workload: str) -> list[str]:
        """Patterns for the other ways in which its lines name the workload. Start each with literal text."""
        return []

    def too_quiet(self, advice: str) -> None:
        """The log shows a verbosity too low to reveal shortages. Says so once."""
        if self.origin.visible:
            self.origin.visible = False
            message = f"{self.origin.name}: {self.name} logs too little to reveal shortages; {advice}"
            self.context.stats.diagnostics.append(message)
