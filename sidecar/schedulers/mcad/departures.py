"""AppWrappers that leave the queue: for good when deleted, or for a back-off."""

from re import Match

from sidecar.logs.record import Record
from sidecar.model.observations import Gone
from sidecar.schedulers.mcad.dumps import DUMP
from sidecar.schedulers.mcad.patterns import NAME, SCHEDULE_NEXT
from sidecar.schedulers.mcad.state import McadState
from sidecar.schedulers.rules import on


class Departures(McadState):
    @on(SCHEDULE_NEXT + f"app wrapper {NAME} not found skipp?ing dispatch")
    def not_found(self, record: Record, match: Match[str]) -> None:
        self._settle_held(record, match[1])
        self._gone(record, match[1])

    @on(r"\[syncQueueJob\] AppWrapper " + NAME + " not found in cache and will be deleted", passive=True)
    def not_in_cache(self, record: Record, match: Match[str]) -> None:
        if self.waits.find(match[1]):
            self._gone(record, match[1])

    @on(r"\[Informer-deleteQJ\] " + NAME + " enqueue deletion", chatter=True, passive=True)
    def deleted(self, record: Record, match: Match[str]) -> None:
        known = self._namesakes.get(match[1], [match[1]])
        candidates = [workload for workload in known if self._last_reported.get(workload) != Gone]
        if len(candidates) == 1:
            self._gone(record, candidates[0])
        elif candidates:  # The name is in several namespaces. Whichever is not tried again will expire.
            self.observe(Gone(record, match[1]))
            for workload in candidates:
                self._let_expire(workload)

    @on(r"\[backoff\] " + NAME + " move to unschedulableQ", chatter=True, dump=DUMP)
    @on(SCHEDULE_NEXT + f"HOL backoff {NAME} after waiting", chatter=True, dump=DUMP)
    def backing_off(self, record: Record, match: Match[str]) -> None:
        self.mention(match[1])

    @on(
        r"\[backoff\] "
        + NAME
        + r" activeQ[ .]Add after sleep for \d{1,9} seconds\.( activeQ=false Unsched=false)?",
        chatter=True,
        dump=DUMP,
    )
    def backed_off(self, record: Record, match: Match[str]) -> None:
        if match[2]:  # In neither queue: most likely deleted during the back-off.
            self._let_expire(match[1])
        else:
            self.mention(match[1])
