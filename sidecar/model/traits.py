"""What the tracking of waits has to know of a scheduler."""

from collections.abc import Callable

from msgspec import Struct

from sidecar.model.diagnosis import NO_REASON_YET, Diagnosis


class Traits(Struct, frozen=True):
    stale_after: float  # Seconds of work without a mention, until a waiter expires.
    owner_of: Callable[[str], str] = str
    untried: Diagnosis = NO_REASON_YET  # Of a waiter that has no reason.
    advises: str = ""  # For an autoscaler: the scheduler whose waiters it speaks of.
