"""The lines of an attempt to dispatch an AppWrapper: the pop, the figures, a verdict."""

from re import Match

from sidecar.logs.record import Record
from sidecar.schedulers.mcad.dumps import DUMP
from sidecar.schedulers.mcad.patterns import AGENT_MODE, NAME, SCHEDULE_NEXT
from sidecar.schedulers.mcad.reasons import (
    NOT_INITIALIZED,
    OLD_QUOTA_ENDING,
    additional,
    dispatch_error,
    lack_of_capacity,
    lack_of_quota,
    quota_message,
    read_allocatable,
    read_figures,
)
from sidecar.schedulers.mcad.state import CHECKED, FITS, NEEDS_MORE, POPPED, HeldLine, McadState
from sidecar.schedulers.rules import on


class Attempts(McadState):
    @on(SCHEDULE_NEXT + r"activeQ\.Pop " + NAME, chatter=True, dump=DUMP)
    def popped(self, record: Record, match: Match[str]) -> None:
        self.flush()
        self._trying = None
        if "/" in match[1]:
            self._attempt(record, match[1])
        else:
            self._held = HeldLine(POPPED, record.slim(), match[1])

    @on(AGENT_MODE + "Attempting to dispatch next appwrapper: " + NAME, chatter=True, dump=DUMP)
    def attempting(self, record: Record, match: Match[str]) -> None:
        self._attempt(record, match[1])

    @on(
        r"\[allocatableCapacity\] The available capacity to dispatch appwrapper is (?=cpu -?\d)",
        chatter=True,
        passive=True,
    )
    def allocatable(self, record: Record, match: Match[str]) -> None:
        self._allocatable = read_allocatable(match.string, match.end())

    @on(AGENT_MODE + f"Appwrapper {NAME} with resources ", chatter=True)
    def figures(self, record: Record, match: Match[str]) -> None:
        workload = match[1]
        self._attempt(record, workload)
        self._trying = None
        self._last_reported.pop(workload, None)
        self._figures.pop(workload, None)
        figures, self._most_offered = read_figures(
            match.string, match.end(), self._allocatable, self._most_offered
        )
        self._allocatable = ()
        if figures and figures.shortfall:
            self._figures[workload] = figures
        elif figures:
            self._held = HeldLine(FITS, record.slim(), workload)

    @on(SCHEDULE_NEXT + f"XQJ {NAME} with resources ", chatter=True)
    def old_figures(self, record: Record, match: Match[str]) -> None:
        # Up to v1.32 the figures are always logged, but the verdict on them only from --v 4.
        if self._verdict_due:
            self.too_quiet("start it with --v 4")
        self.figures(record, match)
        self._verdict_due = match[1] in self._figures

    @on(SCHEDULE_NEXT + f"Appwrapper {NAME} requires additional resources ")
    def needs_more(self, record: Record, match: Match[str]) -> None:
        workload = match[1]
        if self._held and self._held.kind == NEEDS_MORE:
            self.flush()
        self._settle_held(record, workload)
        self._last_reported.pop(workload, None)
        self._additional[workload] = additional(match.string, match.end())
        record.variant = lack_of_capacity(self._additional[workload]).variant
        self._held = HeldLine(NEEDS_MORE, record.slim(), workload)

    @on(AGENT_MODE + f"Failed to dispatch app wrapper {NAME} due to insuff?icient resources", dump=DUMP)
    def no_capacity(self, record: Record, match: Match[str]) -> None:
        self._verdict(record, match[1], lack_of_capacity(self._figures_of(match[1])))

    @on(AGENT_MODE + f"Blocking dispatch for app wrapper {NAME} due to quota limits", dump=DUMP)
    def no_quota(self, record: Record, match: Match[str]) -> None:
        message = quota_message(match.string)
        _, too_big, rest = message.partition("does not fit in the cluster")
        if too_big:
            self._verdict(record, match[1], lack_of_capacity(self._figures_of(match[1]), too_big + rest))
        else:
            self._verdict(record, match[1], lack_of_quota(message, self._figures_of(match[1])))

    @on(SCHEDULE_NEXT + f"HOL Blocking by {NAME} for ", dump=DUMP)
    def old_verdict(self, record: Record, match: Match[str]) -> None:
        if match.string.rstrip().endswith(OLD_QUOTA_ENDING):
            self.no_quota(record, match)
        else:
            self.no_capacity(record, match)

    @on(AGENT_MODE + r"Quota evaluation is enabled but not initialized\. {1,2}AppWrapper " + NAME)
    def quota_not_initialized(self, record: Record, match: Match[str]) -> None:
        self._verdict(record, match[1], NOT_INITIALIZED)

    @on(SCHEDULE_NEXT + r"Quota evaluation is enabled? but not initialized?\. {1,2}AppWrapper " + NAME)
    def old_quota_not_initialized(self, record: Record, match: Match[str]) -> None:
        # It prints name/namespace, and the other lines of these releases have the bare name.
        self._verdict(record, match[1].partition("/")[0], NOT_INITIALIZED)

    @on(SCHEDULE_NEXT + f"failed to dispatch the app wrapper {NAME}, err= ?", dump=DUMP)
    def dispatch_failed(self, record: Record, match: Match[str]) -> None:
        error = " ".join(match.string[match.end() : match.end() + 2048].split())
        self._verdict(record, match[1], dispatch_error(error))

    @on(AGENT_MODE + f"available resour([cs])e successful check for {NAME} at ", chatter=True, dump=DUMP)
    def checked(self, record: Record, match: Match[str]) -> None:
        workload = match[2]
        namespace, _, name = workload.partition("/")
        if namespace == name:  # The misspelt line has the name in place of the namespace.
            workload = self._namesakes.get(name, [workload])[-1]
        if self._held and self._held.kind == CHECKED:
            self.flush()
        self._last_reported.pop(workload, None)
        if match[1] == "c":
            self._place(record, workload)
        else:
            self._settle_held(record, workload)
            self._held = HeldLine(CHECKED, record.slim(), workload)

    @on(AGENT_MODE + "quota evaluation successful for app wrapper " + NAME, chatter=True, dump=DUMP)
    @on(AGENT_MODE + "Successfully dispatched app wrapper " + NAME, chatter=True, dump=DUMP)
    @on(
        SCHEDULE_NEXT + NAME + r" \d?Delay=\S{1,32} seconds eventQueue\.Add_afterHeadOfLine",
        chatter=True,
        dump=DUMP,
    )
    def placed(self, record: Record, match: Match[str]) -> None:
        self._place(record, match[1])

    @on(SCHEDULE_NEXT + f"HOL available resourse successful check for {NAME} at ", chatter=True, dump=DUMP)
    @on(SCHEDULE_NEXT + f"HOL quota evaluation successful {NAME} for ", chatter=True, dump=DUMP)
    def old_check(self, record: Record, match: Match[str]) -> None:
        self._settle_held(record, match[1])
        self._verdict_due = False
        self._held = HeldLine(FITS, record.slim(), match[1])

    @on(
        r"\[syncQueueJob\] Pod counts updated for app wrapper " + NAME + r" Version=\d* Status\.CanRun=true",
        chatter=True,
        passive=True,
    )
    def running(self, record: Record, match: Match[str]) -> None:
        if self._held and self._held.kind == CHECKED and self._held.workload == match[1]:
            self.flush()
