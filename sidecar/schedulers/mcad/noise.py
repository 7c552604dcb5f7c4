"""Which of its other lines are chatter, which must never be collapsed, and which hold a dump to cut."""

from sidecar.schedulers.mcad.dumps import DUMP
from sidecar.schedulers.rules import chatter, rule

# Its messages open with the name of the function that wrote them.
_CHATTY_TAGS = (
    "ScheduleNext",
    "backoff",
    "GetAggregatedResources",
    "GetAggregatedResourcesPerGenericItem",
    "allocatableCapacity",
    "getAggAvaiResPri",
    "getAggregatedAvailableResourcesPriority",
    "getDispatchedAppWrappers",
    "getProposedPreemptions",
    "getAppWrapperCompletionStatus",
    "UpdateQueueJobs",
    "syncQueueJob",
    "manageQueueJob",
    "worker",
    "worker-manageQJ",
    "enqueue",
    "updateEtcd",
    "updateStatusInEtcd",
    "Informer-addQJ",
    "Informer-updateQJ",
    "Informer-deleteQJ",
    "hasFields",
    "TTime",
)
_OTHER_TAGS = ("PreemptQueueJobs", "preemptAWJobs", "Cleanup", "Fits", "Release")
_SOURCE_FILES = r"^(?:queuejob_controller_ex|queuejobagent|genericresource|qm_lib_backend\w*)\.go:"

NOISE_RULES = (
    rule(r"\[PreemptQueueJobs\] Adding preempted AppWrapper", keep=True, dump=DUMP),
    rule(r"\[PreemptQueueJobs\] Deleting AppWrapper", keep=True, dump=DUMP),
    rule(r"\[manageQueueJob\] Deleting resources for AppWrapper", keep=True, dump=DUMP),
    rule(r"\[worker\] Deleting resources for AppWrapper", keep=True, dump=DUMP),
    rule(r"\[Controller\] Agent mode", keep=True),
    rule(r"\[Controller\] Dispatcher mode", keep=True),
    rule(r"\[Fits\] Error allocating consumer", dump=DUMP),  # The refusal itself follows.
    # Some failures are logged at info.
    *(
        rule(rf"\[{tag}\] {word}", dump=DUMP)
        for tag in ("ScheduleNext", "manageQueueJob", "worker-manageQJ")
        for word in ("Error", "Fail", "Cannot")
    ),
    *(rule(rf"\[{tag}\]", chatter=True, dump=DUMP) for tag in _CHATTY_TAGS),
    *(rule(rf"\[{tag}\]", dump=DUMP) for tag in _OTHER_TAGS),
    *chatter(r"%s %s %s(?:true|false) \["),
    rule("", caller=_SOURCE_FILES, dump=DUMP),
)
