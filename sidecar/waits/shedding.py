"""What the waiters weigh, and what they give up for room: their details, and only then their places."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from typing import Literal

from sidecar.model.budget import MANY_SAMPLES, Holding, estimate, first_of
from sidecar.model.diagnosis import Diagnosis, Verdict
from sidecar.model.observations import Retracted
from sidecar.model.reason import NO_AMOUNTS, NOT_KEPT, UNCREATED, Reason
from sidecar.model.transitions import Shed
from sidecar.model.waiter import Waiter
from sidecar.model.weight import weigh
from sidecar.waits.board import Board
from sidecar.waits.tracker import Tracker

# Measured: a waiter with its places in the tables that index it, and in each further series.
INDEXED_BYTES, OWNER_BYTES, RESOURCE_BYTES, EXPIRED_BYTES = 800, 100, 70, 500
COMMONEST_KEPT = 100  # Reasons and sentences that many share cost little, and tell much.
LEAST_SHARERS = 4
SUMMARY = "schedlog kept only the verdict, since it holds too many long reasons."
FIX = "Ask the scheduler for its reason, or raise `limits.detail_bytes`."


def details(board: Board) -> Iterator[Holding]:
    for tracker in board.in_use():
        yield Holding(tracker, partial(_shed_details, board, tracker), _weigh_details)
        expired = tracker.expired.values()
        yield Holding(expired, partial(_shed_details, board, expired), _weigh_details)


def places(board: Board) -> Iterator[Holding]:
    for tracker in board.in_use():
        for turn, table in enumerate((tracker.expired, tracker.queued, tracker.failed)):
            weight = _weigh_waiting if turn else lambda waiter: EXPIRED_BYTES + _weigh_names(waiter)
            yield Holding(dict.values(table), partial(_push_out, tracker, table), weight, turn)


def _weigh_names(waiter: Waiter) -> float:
    names = (waiter.owner, waiter.name, waiter.queue, waiter.size, waiter.word, waiter.preemption)
    resources = waiter.reason.resources if waiter.reason else ()
    # What is left of its details can go only with its place.
    return weigh(waiter.workload, shared=(*names, *(_cause(waiter) if _is_bare(waiter) else resources)))


def _weigh_waiting(waiter: Waiter) -> float:
    series = len(waiter.short_since) + max(len(waiter.diagnosis.resources) - 1, 0)
    owner = OWNER_BYTES if waiter.owner == waiter.workload else 0
    return INDEXED_BYTES + owner + RESOURCE_BYTES * series + _weigh_names(waiter)


def _weigh_details(waiter: Waiter) -> float:
    return weigh(shared=(*(() if _is_bare(waiter) else _cause(waiter)), waiter.earlier))


def _cause(waiter: Waiter) -> tuple[object, ...]:
    return waiter.reason, waiter.diagnosis, waiter.unrefined


def _push_out(tracker: Tracker, table: dict[str, Waiter], share: float) -> None:
    for workload in first_of(table, share):
        tracker.apply(Retracted(workload))


def _shed_details(board: Board, everyone: Iterable[Waiter], share: float) -> None:
    """The earliest to arrive go first."""
    whole = [w for w in everyone if w.earlier or not _is_bare(w)]
    excess = estimate(whole, _weigh_details, MANY_SAMPLES) * share
    said = _commonest(waiter.reason or waiter.diagnosis.summary for waiter in whole)
    heavy = [w for w in whole if w.earlier or (w.reason or w.diagnosis.summary) not in said]
    heavy = first_of(heavy, min(excess / (estimate(heavy, _weigh_details, MANY_SAMPLES) or 1), 1))
    words = _commonest(text for w in heavy for text in (w.diagnosis.summary, w.diagnosis.fix))
    for waiter in heavy:
        waiter.earlier = ()
        if (waiter.reason or waiter.diagnosis.summary) not in said:
            _strip(waiter, words)
        board.transitions.publish(Shed(waiter))


def _is_bare(waiter: Waiter) -> bool:
    return waiter.reason.text.endswith(NOT_KEPT) if waiter.reason else waiter.diagnosis.summary == SUMMARY


def _commonest(things: Iterable[object]) -> set[object]:
    return {thing for thing, count in Counter(things).most_common(COMMONEST_KEPT) if count >= LEAST_SHARERS}


def _strip(waiter: Waiter, words: set[object]) -> None:
    """All that it is counted by stays."""

    def brief(d: Diagnosis) -> Diagnosis:
        summary, fix = d.summary if d.summary in words else SUMMARY, d.fix if d.fix in words else FIX
        return _diagnosis(d.verdict, summary, fix, d.resources, d.basis == "api")

    waiter.diagnosis = brief(waiter.diagnosis)
    waiter.unrefined = waiter.unrefined and brief(waiter.unrefined)
    if reason := waiter.reason:
        text = UNCREATED + NOT_KEPT if reason.uncreated else NOT_KEPT
        own = waiter.own_diagnosis
        key = (own.verdict, own.summary, own.fix, own.resources, own.basis == "api")
        waiter.reason = _reason(text, reason.cause, reason.resources, reason.bottleneck, key)


@lru_cache(maxsize=256)
def _diagnosis(verdict: Verdict, summary: str, fix: str, resources: tuple[str, ...], api: bool) -> Diagnosis:
    basis: Literal["log", "api"] = "api" if api else "log"
    # By default each would have three empty tables of its own.
    return Diagnosis(verdict, summary, fix, resources, NO_AMOUNTS, NO_AMOUNTS, basis, NO_AMOUNTS)


@lru_cache(maxsize=256)
def _reason(
    text: str,
    cause: str | None,
    resources: tuple[str, ...],
    bottleneck: str | None,
    diagnosis: tuple[Verdict, str, str, tuple[str, ...], bool],
) -> Reason:
    reason = Reason(text, cause, resources, diagnosis=_diagnosis(*diagnosis))
    reason.bottleneck = bottleneck
    return reason
