"""One waiting workload."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from msgspec import Struct

from sidecar.model.diagnosis import Diagnosis, Verdict
from sidecar.model.events import QUEUED
from sidecar.model.origin import Origin
from sidecar.model.reason import Reason
from sidecar.model.word import Word

UNNAMED = "\0unnamed "  # In the key of a waiter that our own notices counted and did not name.


class Stage(NamedTuple):
    """What a waiter used to wait for. It is saved as a list of these four."""

    since: float
    verdict: Verdict
    resources: tuple[str, ...]
    text: str


class Preemption(Struct, frozen=True, omit_defaults=True):
    """It is saved, so its fields are a stored format."""

    time: float
    victim: str
    by: str | None = None  # None where the source does not say.
    node: str | None = None


class Waiter(Struct, eq=False):
    """Only `waits/` changes it, but for `place` and `last_notice`, each of which spares a table of 10 MiB."""

    scheduler: str
    workload: str
    origin: Origin
    since: float
    owner: str  # Its top controller, or else itself.
    diagnosis: Diagnosis
    number: int = 0  # Orders those that arrived at one time.
    name: str | None = None  # What people call it, where `workload` is only an id.
    queue: str | None = None
    reason: Reason | None = None  # None while it is only queued.
    short_since: tuple[float, ...] = ()  # For each of the reason's resources.
    first_shortage: float | None = None
    last_bottleneck: str = ""
    refused: bool = False  # It has been refused under its present name, even if that reason has lapsed.
    owner_since: float = math.inf  # Since when its owner has had a waiter without a real break.
    stage_since: float = 0.0  # Since when it has had this reason and verdict.
    earlier: tuple[Stage, ...] = ()
    mentioned_at: float = 0.0  # On its scheduler's work clock.
    word: Word | None = None  # An autoscaler's.
    unrefined: Diagnosis | None = None  # Its scheduler's diagnosis, while the word changes that.
    size: Mapping[str, float] | None = None  # What an API, or any of its diagnoses, says that it asks for.
    preemption: Preemption | None = None  # The one that led to this wait.
    saved_mention: float | None = None  # `mentioned_at` as the state has it. None if the state lacks it.
    place: Any = None  # Where `metrics/` has filed it.
    last_notice: str | None = None  # The signature of its reason then. None if it has had no notice.

    @property
    def own_diagnosis(self) -> Diagnosis:
        return self.unrefined or self.diagnosis

    @property
    def unnamed(self) -> bool:
        return UNNAMED in self.workload

    @property
    def state(self) -> str:
        return self.reason.kind if self.reason else QUEUED

    @property
    def shortages(self) -> dict[str, float]:
        """Since when it has lacked each resource."""
        return dict(zip(self.reason.resources, self.short_since, strict=True)) if self.reason else {}
