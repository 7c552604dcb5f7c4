"""The waiters as keys and values, to outlive a restart.

They are a stored format: add fields with defaults, and change nothing else.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile

import msgspec
from msgspec import Struct

from sidecar.model.diagnosis import Diagnosis
from sidecar.model.events import EXPIRED
from sidecar.model.origin import Origin
from sidecar.model.reason import Reason
from sidecar.model.transitions import Began, Changed, Ended, Forgotten, NameChanged, Shed, WaiterTransition
from sidecar.model.waiter import Preemption, Stage, Waiter
from sidecar.model.word import Word
from sidecar.waits.board import Board
from sidecar.waits.refining import refine
from sidecar.waits.tracker import Tracker

MOST_SHARED_REASONS = 1000
# A mere mention is saved once it puts off the expiry by this share. Otherwise each retry would be a write.
MENTION_SLACK = 0.05


class SavedReason(Struct, omit_defaults=True):
    text: str
    signature: str
    cause: str | None = None
    resources: tuple[str, ...] = ()
    shortfall: dict[str, float] = {}
    nodes: dict[str, int] = {}


class SavedWaiter(Struct, omit_defaults=True):
    source: str
    since: float
    queue: str | None = None
    reason: SavedReason | None = None
    short_since: dict[str, float] = {}
    first_shortage: float | None = None
    last_bottleneck: str = ""
    refused: bool = msgspec.field(default=False, name="announced")
    # The first release did not save the rest.
    mentioned_at: float | None = None
    diagnosis: Diagnosis | None = None
    name: str | None = None
    owner: str | None = None
    owner_since: float | None = None
    stage_since: float | None = None
    earlier: tuple[Stage, ...] = ()
    expired: bool = False  # It does not wait, and is kept in case it returns.
    word: Word | None = None  # `diagnosis` is as it was before this.
    size: Mapping[str, float] | None = None
    preemption: Preemption | None = None


class SavedWorkClock(Struct):
    seconds: float
    source_time: float | None


_encode = msgspec.json.Encoder().encode
_decode_waiter = msgspec.json.Decoder(SavedWaiter).decode


class SavedWorkClocks:
    """By scheduler. Restore them before the waiters."""

    space = "work"

    def __init__(self, board: Board) -> None:
        self._board = board
        self._saved: dict[str, bytes] = {}

    def restore(self, entries: Iterable[tuple[str, bytes]]) -> None:
        for scheduler, value in entries:
            if (tracker := self._board.trackers.get(scheduler)) is not None:
                saved, clock = msgspec.json.decode(value, type=SavedWorkClock), tracker.work_clock
                clock.seconds, clock.source_time = saved.seconds, saved.source_time
                self._saved[scheduler] = value

    def changes(self) -> Iterator[tuple[str, bytes | None]]:
        for scheduler, tracker in self._board.trackers.items():
            clock = tracker.work_clock
            value = _encode(SavedWorkClock(clock.seconds, clock.source_time))
            if clock.source_time is not None and value != self._saved.get(scheduler):
                self._saved[scheduler] = value
                yield scheduler, value


class SavedWaiters:
    """By scheduler and workload."""

    space = "waiter"

    def __init__(self, board: Board, origins: Iterable[Origin]) -> None:
        self._board = board
        self._origins = origins
        self._slack = MENTION_SLACK
        self._changed: dict[Waiter, None] = {}
        self._departed: list[str] = []
        self._given: tuple[list[str], dict[Waiter, None]] = [], {}  # By the last `changes`.
        self._looked_at: dict[str, float] = {}  # Each work clock, when mentions were last looked for.
        board.transitions.listen(self._note_change, Began, Changed, Shed)
        board.transitions.listen(self._note_renaming, NameChanged)
        board.transitions.listen(self._note_end, Ended, Forgotten)

    def restore(self, entries: Iterable[tuple[str, bytes]]) -> None:
        """The waiters of a scheduler that is not looked for stay in the file, for when it is again."""
        origins = {origin.name: origin for origin in self._origins}
        reasons: dict[bytes, Reason] = {}
        restored: dict[str, list[Waiter]] = {name: [] for name in self._board.trackers}
        for key, value in entries:
            scheduler, _, workload = key.partition("\n")
            if (tracker := self._board.trackers.get(scheduler)) is not None:
                saved = _decode_waiter(value)
                waiter = _waiter(tracker, workload, saved, origins, reasons)
                if saved.expired:
                    tracker.expired[workload] = waiter
                else:
                    restored[scheduler].append(waiter)
                waiter.saved_mention = waiter.mentioned_at
        for scheduler, waiters in restored.items():
            self._board.trackers[scheduler].restore(waiters)

    def be_exact(self) -> None:
        """From now on every mention is saved, as befits the last checkpoint."""
        self._slack = 0.0
        self._looked_at.clear()

    def changes(self) -> Iterator[tuple[str, bytes | None]]:
        """Since the last call. A value of None deletes its key."""
        for tracker in self._board.trackers.values():
            self._changed.update(dict.fromkeys(self._newly_mentioned(tracker)))
        self._given = departed, changed = self._departed, self._changed
        self._departed, self._changed = [], {}
        yield from ((key, None) for key in departed)
        for waiter in changed:
            waiter.saved_mention = waiter.mentioned_at
            yield (
                _key(waiter, waiter.workload),
                _encode(_saved(waiter, self._board.trackers[waiter.scheduler])),
            )

    def settle(self, *, written: bool) -> None:
        """Call it before anything else happens. Changes that were not written are given again."""
        if not written:
            self._departed, self._changed = self._given
        self._given = [], {}

    def _newly_mentioned(self, tracker: Tracker) -> Iterator[Waiter]:
        before, slack = self._looked_at.get(tracker.scheduler, -1.0), self._slack * tracker.traits.stale_after
        if before == tracker.worked:
            return
        self._looked_at[tracker.scheduler] = tracker.worked
        for table in (tracker.failed, tracker.queued):
            for waiter in takewhile(lambda waiter: waiter.mentioned_at >= before, reversed(table.values())):
                if waiter.mentioned_at > (waiter.saved_mention or 0) + slack:
                    yield waiter

    def _note_change(self, change: WaiterTransition) -> None:
        self._changed[change.waiter] = None

    def _note_renaming(self, renaming: NameChanged) -> None:
        self._delete(renaming.waiter, renaming.before)
        self._changed[renaming.waiter] = None

    def _note_end(self, end: WaiterTransition) -> None:
        self._delete(end.waiter, end.waiter.workload)
        self._changed.pop(end.waiter, None)
        if isinstance(end, Ended) and end.outcome == EXPIRED:
            self._changed[end.waiter] = None

    def _delete(self, waiter: Waiter, workload: str) -> None:
        if waiter.saved_mention is not None:
            waiter.saved_mention = None
            self._departed.append(_key(waiter, workload))


def _key(waiter: Waiter, workload: str) -> str:
    return f"{waiter.scheduler}\n{workload}"


def _saved(waiter: Waiter, tracker: Tracker) -> SavedWaiter:
    return SavedWaiter(
        waiter.origin.name,
        waiter.since,
        waiter.queue,
        saved_reason(waiter.reason),
        waiter.shortages,
        waiter.first_shortage,
        waiter.last_bottleneck,
        waiter.refused,
        waiter.mentioned_at,
        waiter.own_diagnosis,
        waiter.name,
        waiter.owner,
        waiter.owner_since,
        waiter.stage_since,
        waiter.earlier,
        waiter.workload in tracker.expired,
        waiter.word,
        waiter.size,
        waiter.preemption,
    )


def _waiter(
    tracker: Tracker,
    workload: str,
    saved: SavedWaiter,
    origins: dict[str, Origin],
    reasons: dict[bytes, Reason],
) -> Waiter:
    if saved.source not in origins:
        ended = origins[saved.source] = Origin(saved.source)
        ended.clock.closed, ended.clock.latest = True, saved.since
    reason = _reason(saved.reason, saved.diagnosis, reasons) if saved.reason else None
    waiter = Waiter(
        tracker.scheduler,
        workload,
        origins[saved.source],
        saved.since,
        saved.owner or tracker.traits.owner_of(workload),
        reason.diagnosis if reason else saved.diagnosis or tracker.traits.untried,
        name=saved.name,
        owner_since=saved.owner_since or saved.since,
        stage_since=saved.stage_since or saved.since,
        earlier=saved.earlier,
        queue=saved.queue,
        reason=reason,
        short_since=tuple(saved.short_since.get(r, saved.since) for r in reason.resources) if reason else (),
        first_shortage=saved.first_shortage,
        last_bottleneck=saved.last_bottleneck,
        refused=saved.refused,
        mentioned_at=tracker.worked if saved.mentioned_at is None else saved.mentioned_at,
        word=saved.word,
        size=saved.size or (saved.diagnosis.asks if saved.diagnosis else None),
        preemption=saved.preemption,
    )
    waiter.diagnosis = refine(waiter, waiter.diagnosis)
    return waiter


def _reason(saved: SavedReason, diagnosis: Diagnosis | None, shared: dict[bytes, Reason]) -> Reason:
    """Waiters share their reasons, as they did before."""
    key = _encode((saved, diagnosis))
    if key not in shared:
        if len(shared) >= MOST_SHARED_REASONS:
            shared.clear()
        shared[key] = restored_reason(saved, diagnosis)
    return shared[key]


def saved_reason(r: Reason | None) -> SavedReason | None:
    return SavedReason(r.text, r.signature, r.cause, r.resources, r.shortfall, r.nodes) if r else None


def restored_reason(saved: SavedReason, diagnosis: Diagnosis | None) -> Reason:
    reason = Reason(
        saved.text,
        saved.cause,
        saved.resources,
        shortfall=saved.shortfall,
        nodes=saved.nodes,
        diagnosis=diagnosis,
    )
    reason.signature = saved.signature
    return reason
