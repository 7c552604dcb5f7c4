"""Reads MCAD's figures and quota messages."""

import re
from functools import lru_cache
from operator import sub

from sidecar.model.reason import CAPACITY, GPU, QUOTA, Reason, shortage
from sidecar.schedulers.mcad.diagnosis import Amounts, Figures, short_of_capacity, short_of_quota

Shortfall = dict[str, float]

_RESOURCES = (("cpu", 1000), ("memory", 1), (GPU, 1))  # It counts millicores, bytes and whole devices.
_NUMBER = r"(-?\d{1,30}+(?:\.\d{1,9}+|))(?!\d)"
_AMOUNTS = f"cpu {_NUMBER}, memory {_NUMBER}, GPU {_NUMBER}"
_FIGURES = re.compile(f"{_AMOUNTS} to be scheduled on aggregated idle resources {_AMOUNTS}", re.ASCII)
_ALLOCATABLE = re.compile(_AMOUNTS, re.ASCII)
_ADDITIONAL = re.compile(f"CPU: {_NUMBER}, Memory: {_NUMBER}, GPU: {_NUMBER}", re.ASCII)
_MOST_FIGURES_CHARS = 512
OLD_QUOTA_ENDING = ", due to quota limits"


def read_figures(
    text: str, start: int, allocatable: Amounts, most: Amounts
) -> tuple[Figures | None, Amounts]:
    """None if they cannot be read. Also gives the new `most`: the most of each resource ever on offer."""
    return _compared(text[start : start + _MOST_FIGURES_CHARS], allocatable, most)


@lru_cache(maxsize=512)  # They seldom change between attempts.
def _compared(figures: str, allocatable: Amounts, most: Amounts) -> tuple[Figures | None, Amounts]:
    if not (found := _FIGURES.match(figures)):
        return None, most
    numbers = list(map(float, found.groups()))
    asked, idle = numbers[:3], numbers[3:]
    asks, shortfall = _amounts(asked), _shortfall(list(map(sub, asked, idle)))
    before, offered = dict(most), dict(allocatable)
    raised = {name: max(before.get(name, 0), n, offered.get(name, 0)) for name, n in _amounts(idle).items()}
    fitted = tuple([name for name, ask in asks.items() if ask <= raised[name]])
    return Figures(tuple(shortfall.items()), tuple(asks.items()), allocatable, fitted), tuple(raised.items())


def read_allocatable(text: str, start: int) -> Amounts:
    return _allocatable(text[start : start + _MOST_FIGURES_CHARS].partition(" and time took")[0])


@lru_cache(maxsize=16)
def _allocatable(figures: str) -> Amounts:
    found = _ALLOCATABLE.match(figures)
    return tuple(_amounts([max(float(number), 0) for number in found.groups()]).items()) if found else ()


def additional(text: str, start: int) -> Figures:
    found = _ADDITIONAL.match(text, start)
    gaps = _shortfall([float(figure) for figure in found.groups()]) if found else {}
    return Figures(tuple(gaps.items()))


def _amounts(figures: list[float]) -> Shortfall:
    return {name: round(n / unit, 9) for (name, unit), n in zip(_RESOURCES, figures, strict=True)}


def _shortfall(gaps: list[float]) -> Shortfall:
    return {name: round(gap / unit, 9) for (name, unit), gap in zip(_RESOURCES, gaps, strict=True) if gap > 0}


def quota_message(text: str) -> str:
    """It ends the line. The dump before it holds the messages of earlier attempts, which do not count."""
    text = text.rstrip()
    _, found, message = text.rpartition("%!(EXTRA string=")
    if found:
        return message.removesuffix(")").strip()[:1024]
    _, found, message = text.rpartition(" msg=")
    if not found or message.startswith("{"):  # Truncated inside the dump.
        return ""
    return message.removesuffix(OLD_QUOTA_ENDING).strip()[:1024]


@lru_cache(maxsize=512)
def lack_of_capacity(figures: Figures, note: str = "") -> Reason:
    reason = shortage(CAPACITY, shortfall=dict(figures.shortfall), note=note)
    return reason.with_diagnosis(short_of_capacity(figures))


@lru_cache(maxsize=512)
def lack_of_quota(message: str, figures: Figures) -> Reason:
    """The figures compare with the cluster, so they cannot say which resource the quota lacks."""
    # Which of several full trees is named varies between attempts, so that makes no new reason.
    size = short_of_capacity(figures)
    diagnosis = size if size.verdict == "too-large" else short_of_quota(message)  # No quota would cure that.
    return Reason(f"Insufficient quota: {message}".removesuffix(": "), QUOTA, diagnosis=diagnosis)


def dispatch_error(error: str) -> Reason:
    return Reason(f"Failed to dispatch: {error}").diagnosed(
        "unknown",
        "MCAD met an error while dispatching it, which says nothing of room or quota.",
        "If it lasts, read the error and check that MCAD can reach the API server.",
    )


NOT_INITIALIZED = Reason("Quota evaluation is enabled but not initialized").diagnosed(
    "quota",
    "MCAD's quota manager is enabled but did not start, so every AppWrapper is refused.",
    "Mend the QuotaSubtrees that MCAD complains of at its start, or turn quota off, and restart it.",
)
