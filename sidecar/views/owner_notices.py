"""Tells of an owner's first waiter for each cause at once, and counts the rest when the window closes."""

from collections import Counter
from collections.abc import Callable, Iterator
from copy import copy
from functools import lru_cache, partial
from operator import attrgetter

from sidecar.logs.output import Extra
from sidecar.model.clock import Timeline
from sidecar.model.levels import INFO, WARNING
from sidecar.model.sighting import Moment, Sighting, time_of
from sidecar.model.stats import Stats
from sidecar.model.text import rfc3339
from sidecar.model.transitions import Ended, Event
from sidecar.model.waiter import Waiter
from sidecar.views import notice_wording as wording
from sidecar.views import owner_wording
from sidecar.views.owner_wording import Share
from sidecar.views.query import Data
from sidecar.views.rows import diagnosis_data, notice_fields

MOST_SHARES = 50  # In one line.
MOST_IN_WINDOW = 10_000  # Owners that changed or went. Nothing else bounds those that have no waiter left.
_NEW, _WITHDRAWN = "new", "no longer tracked"

Cause = tuple[str, tuple[str, ...]]  # A verdict, and the decisive resources.
Key = tuple[str, str]  # A scheduler, and an owner.
Put = Callable[[Sighting, int, str, str, Extra], bool]


class _Owner:
    __slots__ = ("at", "changes", "key", "members", "told")

    def __init__(self, key: Key) -> None:
        self.key = key
        self.members: dict[Waiter, Cause] = {}
        self.told: dict[Cause, int] = {}  # The causes that readers know of, each with a hash of its summary.
        self.changes: dict[str, int] = {}  # Since its last count.
        self.at: Sighting | None = None  # Of the latest change that readers have not been told.


class OwnerNotices:
    def __init__(self, timeline: Timeline, stats: Stats, put: Put, open_window: Callable[[], None]) -> None:
        self._stats = stats
        self._timeline, self._put, self._open_window = timeline, put, open_window
        self._owners: dict[Key, _Owner] = {}
        self._owner_of: dict[Waiter, _Owner] = {}
        self._due: dict[Key, _Owner] = {}  # Those to look at when the window closes.
        self._cleared: set[Key] = set()  # In this window. One that comes and goes is then only counted.
        self._latest: dict[str, Sighting] = {}  # By scheduler.

    def adopt(self, waiter: Waiter) -> None:
        """Readers know of it already."""
        self._join(waiter).told[_cause(waiter)] = hash(waiter.diagnosis.summary)

    def resume(self, key: Key, at: Sighting, changes: dict[str, int]) -> None:
        owner = self._owners.setdefault(key, _Owner(key))
        owner.changes = changes
        self._count(owner, at, None)

    def sighted(self, event: Event) -> None:
        self._latest[event.scheduler] = event.at

    def hand_over(self, before: Waiter, waiter: Waiter) -> None:
        if owner := self._owner_of.pop(before, None):
            self._owner_of[waiter], owner.members[waiter] = owner, owner.members.pop(before)

    def waiting(self, at: Sighting, waiter: Waiter) -> None:
        self._latest[waiter.scheduler], cause, owner = at, _cause(waiter), self._owner_of.get(waiter)
        if owner and owner.key[1] != waiter.owner:
            self.forget(waiter)
            owner = None
        if owner and owner.members[waiter] == cause:
            if len(owner.members) > 1 and owner.told.get(cause) != hash(waiter.diagnosis.summary):
                self._count(owner, at, None)
            return
        new, owner = owner is None, self._join(waiter)
        if cause in owner.told or not waiter.reason:
            self._count(owner, at, _NEW if new else None)
            return
        owner.told[cause] = hash(waiter.diagnosis.summary)
        now, verb = time_of(at, self._timeline.wall), wording.WAITING if new else wording.CHANGED
        notice = wording.refusal(verb, waiter.workload, None, waiter.reason.text)
        share = Share(1, waiter.workload, now - waiter.since, waiter.diagnosis)
        text = owner_wording.first(notice, waiter.owner, now - waiter.owner_since, share)
        self._put(at, WARNING if new else INFO, text, waiter.scheduler, partial(notice_fields, copy(waiter)))
        if not new and len(owner.members) > 1:
            self._count(owner, at, None)  # Which cause it left does not show.
        elif not new:
            self._look_again(owner)

    def ended(self, end: Ended, notice: str) -> None:
        self._latest[end.waiter.scheduler], waiter = end.at, end.waiter
        if (owner := self._leave(waiter)) is None:
            return
        alone = waiter.owner == waiter.workload and owner.at is None
        if owner.members or (owner.key in self._cleared and not alone):
            self._count(owner, end.at, end.outcome)
            return
        del self._owners[owner.key]
        self._due.pop(owner.key, None)
        if not alone:
            self._cleared.add(owner.key)
            self._keep_until_window_closes()
            changes = Counter(owner.changes) + Counter([end.outcome]) if owner.at else {}
            notice = owner_wording.cleared(owner.key[1], changes, notice)
        self._put(end.at, _level(owner), notice, waiter.scheduler, notice_fields(waiter) | _totals(owner))

    def forget(self, waiter: Waiter) -> None:
        if owner := self._leave(waiter):
            now = waiter.origin.clock.now(self._timeline.wall)
            self._count(owner, owner.at or Moment(waiter.origin, now), _WITHDRAWN)

    def untold(self) -> Iterator[tuple[Key, Moment, dict[str, int]]]:
        for key, owner in self._due.items():
            if at := owner.at:
                yield key, Moment(at.origin, time_of(at, self._timeline.wall)), owner.changes

    def close(self) -> None:
        due, self._due = self._due, {}
        self._cleared.clear()
        for key, owner in due.items():
            if owner.at:  # The count still holds at its source's latest event, so it takes that time.
                latest = self._latest.get(key[0], owner.at)
                self._tell(owner, latest if latest.origin is owner.at.origin else owner.at)
            owner.told = {cause: owner.told.get(cause, 0) for cause in set(owner.members.values())}
            owner.changes, owner.at = {}, None
            if not owner.members:
                del self._owners[key]

    def _join(self, waiter: Waiter) -> _Owner:
        key = (waiter.scheduler, waiter.owner)
        owner = self._owner_of[waiter] = self._owners.get(key) or self._owners.setdefault(key, _Owner(key))
        owner.members[waiter] = _cause(waiter)
        return owner

    def _leave(self, waiter: Waiter) -> _Owner | None:
        if owner := self._owner_of.pop(waiter, None):
            del owner.members[waiter]
        return owner

    def _count(self, owner: _Owner, at: Sighting, change: str | None) -> None:
        owner.at = at.slim()
        if change:
            owner.changes[change] = owner.changes.get(change, 0) + 1
        self._look_again(owner)

    def _look_again(self, owner: _Owner) -> None:
        self._due[owner.key] = owner
        self._keep_until_window_closes()

    def _keep_until_window_closes(self) -> None:
        self._open_window()
        if len(self._due) + len(self._cleared) > MOST_IN_WINDOW:
            self._stats.limits_hit["notices"] += 1
            self.close()

    def _tell(self, owner: _Owner, at: Sighting) -> None:
        (scheduler, name), now = owner.key, time_of(at, self._timeline.wall)
        sorts: dict[Cause, list[Waiter]] = {}
        for waiter in owner.members:
            sorts.setdefault(_cause(waiter), []).append(waiter)
        shares, causes = [], []
        for cause, alike in sorted(sorts.items(), key=lambda sort: -len(sort[1]))[:MOST_SHARES]:
            longest = min(alike, key=attrgetter("since"))
            diagnosis = max(alike, key=attrgetter("mentioned_at", "stage_since")).diagnosis
            owner.told[cause] = hash(diagnosis.summary)
            shares.append(Share(len(alike), longest.workload, now - longest.since, diagnosis))
            reason = longest.reason and longest.reason.text
            more = {"count": len(alike), "reason": reason, "diagnosis": diagnosis_data(diagnosis)}
            causes.append(notice_fields(longest) | more)
        fields = {"workload": None, "owner": name, "diagnosis": None, **_totals(owner), "causes": causes}
        if shares:
            since = min(waiter.owner_since for waiter in owner.members)
            text = owner_wording.count(name, len(owner.members), now - since, owner.changes, shares)
            fields |= {"diagnosis": causes[0]["diagnosis"], "since": rfc3339(since)}
        else:
            text = owner_wording.cleared(name, owner.changes)
        self._put(at, _level(owner), text, scheduler, fields)


def _cause(waiter: Waiter) -> Cause:
    return _shared((waiter.diagnosis.verdict, waiter.diagnosis.resources))


@lru_cache(maxsize=256)
def _shared(cause: Cause) -> Cause:
    return cause


def _totals(owner: _Owner) -> Data:
    return {"waiting": len(owner.members), "count": owner.changes.get(_NEW, 0)}


def _level(owner: _Owner) -> int:
    """That of the notices which it stands for."""
    return WARNING if _NEW in owner.changes and owner.members else INFO
