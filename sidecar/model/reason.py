"""The reasons that schedulers give."""

import copy
import math
from collections.abc import Iterable, Mapping
from typing import Self

from sidecar.model.diagnosis import Diagnosis, Verdict
from sidecar.model.events import BLOCKED, MOST_NAME_CHARS, SHORTAGE
from sidecar.model.text import listed, shorten, size

CAPACITY = "capacity"
QUOTA = "quota"
UNKNOWN = "unknown"
GPU = "nvidia.com/gpu"
UNCREATED = "cannot create pods: "  # Opens the reason of an owner that waits in the place of its pods.
NOT_KEPT = "(schedlog did not keep the reason: see limits.detail_bytes)"

MOST_REASON_CHARS = 2048
MOST_RESOURCES = 32
_NO_DIGITS = bytes.maketrans(b"123456789", b"000000000")
# Shared, since each of 100,000 waiters may have a reason of its own.
NO_AMOUNTS: dict[str, float] = {}
_NOT_UNDERSTOOD = Diagnosis(
    "unknown", "The scheduler gives a reason that schedlog does not know.", "Read the scheduler's own words."
)


class Reason:
    """Why one attempt failed. Never changed once made, so adapters may cache it by its text.

    With a `cause` it is a shortage, and without one the workload is blocked. `parts` are the separate
    reasons without their counts: a notice goes out when that set changes. They default to the
    resources for a shortage, and to the text less its numbers otherwise. With no `diagnosis`, one is made
    from the cause, which is right only where a shortage is known to be nothing else.
    """

    __slots__ = (
        "_node_counts",
        "bottleneck",
        "cause",
        "diagnosis",
        "kind",
        "resources",
        "shortfall",
        "signature",
        "text",
        "variant",
    )

    def __init__(
        self,
        text: str,
        cause: str | None = None,
        resources: Iterable[str] = (),
        *,
        shortfall: Mapping[str, float] | None = None,
        nodes: Mapping[str, int] | None = None,
        parts: Iterable[str] | None = None,
        diagnosis: Diagnosis | None = None,
    ) -> None:
        names = tuple(dict.fromkeys(name[:MOST_NAME_CHARS] for name in resources))[:MOST_RESOURCES]
        self.text = shorten(text, MOST_REASON_CHARS)
        self.cause = cause
        self.kind = SHORTAGE if cause else BLOCKED
        self.resources = (names or (UNKNOWN,)) if cause else ()
        several = len(self.resources) > 1
        self.variant = tuple(sorted(self.resources)) if several else self.resources  # For `Record.variant`.
        self.shortfall = (
            {r: n for r, n in shortfall.items() if r in names and 0 < n < math.inf}
            if shortfall
            else NO_AMOUNTS
        )
        self._node_counts = tuple(map(nodes.get, self.resources)) if nodes else ()  # A quarter of a dict.
        self.bottleneck = next(iter(self.resources), None)
        if several and nodes:
            self.bottleneck = max(self.resources, key=lambda r: nodes.get(r, 0))
        if parts is None:
            parts = self.resources or [text.encode().translate(_NO_DIGITS).replace(b"0", b"").decode()]
        self.signature = shorten("\n".join([cause or "", *sorted(set(parts))]), MOST_REASON_CHARS)
        self.diagnosis = diagnosis or self._plain_diagnosis()

    @property
    def nodes(self) -> dict[str, int]:
        return {r: n for r, n in zip(self.resources, self._node_counts, strict=False) if n is not None}

    @property
    def uncreated(self) -> bool:
        return self.text.startswith(UNCREATED)

    def stands_for(self, other: "Reason | None") -> bool:
        """Its words were given up for room, and nothing shows that they were not the other's."""
        return (
            self.text.endswith(NOT_KEPT)
            and other is not None
            and (self.cause, self.resources, self.diagnosis.verdict)
            == (other.cause, other.resources, other.diagnosis.verdict)
        )

    def with_diagnosis(self, diagnosis: Diagnosis) -> Self:
        twin = copy.copy(self)
        twin.diagnosis = diagnosis
        return twin

    def diagnosed(self, verdict: Verdict, summary: str, fix: str) -> Self:
        """With this diagnosis, in which all the resources that it names are decisive."""
        named = tuple(name for name in self.resources if name != UNKNOWN)
        summary, fix = shorten(summary, MOST_REASON_CHARS), shorten(fix, MOST_REASON_CHARS)
        return self.with_diagnosis(Diagnosis(verdict, summary, fix, named, self.shortfall))

    def _plain_diagnosis(self) -> Diagnosis:
        if self.cause is None:
            return _NOT_UNDERSTOOD
        # Where nodes are counted, a resource that only some of them lack may be beside the point.
        decisive = (self.bottleneck,) if self._node_counts else self.resources
        named = tuple(name for name in decisive if name and name != UNKNOWN)
        what = listed(named) or "resources"
        if self.cause == QUOTA:
            summary, fix = (
                f"It is over a limit on {what}.",
                "Raise the limit, or let other work under it end.",
            )
            return Diagnosis("quota", summary, fix, named, self.shortfall)
        return Diagnosis("capacity", f"It is short of {what}.", f"Add or free {what}.", named, self.shortfall)


def amount(resource: str, quantity: float) -> str:
    """A quantity in cores, bytes or devices, for people."""
    in_bytes = resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-")
    return size(quantity) if in_bytes else f"{round(quantity, 3):.12g}"


def amounts(quantities: Mapping[str, float]) -> str:
    """`2 cpu and 8 GiB memory`."""
    return listed([f"{amount(name, quantities[name])} {name}" for name in sorted(quantities)])


def shortage(
    cause: str, resources: Iterable[str] = (), shortfall: Mapping[str, float] | None = None, note: str = ""
) -> Reason:
    """A shortage in the common wording: `Insufficient nvidia.com/gpu (needs 8 more)`."""
    lacking = shortfall or {}
    names = list(dict.fromkeys([*resources, *lacking])) or [UNKNOWN]
    opening = "Insufficient quota for" if cause == QUOTA else "Insufficient"
    text = ", ".join(
        f"{opening} {'resources' if name == UNKNOWN else name}"
        + (f" (needs {amount(name, lacking[name])} more)" if lacking.get(name, 0) > 0 else "")
        for name in names
    )
    return Reason(f"{text}: {note}" if note else text, cause, names, shortfall=lacking)
