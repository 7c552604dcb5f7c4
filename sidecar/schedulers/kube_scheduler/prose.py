"""Up to v1.20 kube-scheduler wrote sentences, where later releases write fields."""

from collections.abc import Callable
from re import Match
from typing import Any

from msgspec.structs import replace

from sidecar.logs.record import Record
from sidecar.schedulers.rules import H, rule

_NAME = r"[a-z0-9.-]{1,253}+"
_POD = rf"(?P<namespace>{_NAME})[/ ](?P<name>{_NAME})"  # The oldest releases part the two with a space.
_ERROR = r"(?P<err>(?s:.{1,16384}?))"

ADDED = rf"add event for unscheduled pod {_POD}"
DELETED = rf"delete event for unscheduled pod {_POD}"
ATTEMPT = rf"Attempting to schedule pod: {_POD}"
NO_FIT = rf"Unable to schedule {_POD}: no fit: {_ERROR}(?:; waiting|\Z)"
NO_NODES = rf"Unable to schedule {_POD}: no nodes are registered"
NODE_GONE = rf"Unable to schedule {_POD}: possibly due to node not found"
ERROR = rf"Error scheduling {_POD}: {_ERROR}(?:; retrying|\Z)"
MARKED = rf"Updating pod condition for {_POD} to \(PodScheduled==False"
BINDING = rf"Attempting to bind (?:(?P<namespace>{_NAME})/)?(?P<name>{_NAME}) to "
BOUND = rf'pod {_POD} is bound successfully on node "?(?P<node>[^\s",]{{1,253}}+)'
CALLERS = r"(?:^|/)(?:factory|scheduler)\.go:"  # Volcano has some of the same sentences.


def formerly(pattern: str, *, passive: bool = False, **options: Any) -> Callable[[H], H]:
    """Like `on`, but for the handler's call the pattern's groups stand in for the record's fields."""

    def register(handler: H) -> H:
        def with_fields(adapter: Any, record: Record, match: Match[str]) -> None:
            # A bind names no namespace, but an attempt came shortly before.
            name, namespaces = match["name"], adapter.namespaces
            namespace = namespaces[name] = match["namespace"] or namespaces.get(name)
            own, record.parsed = (
                record.parsed,
                {**match.groupdict(), "pod": namespace and f"{namespace}/{name}"},
            )
            try:
                handler(adapter, record, match)
            finally:
                record.parsed = own

        old = replace(rule(pattern, **options), handler=with_fields, passive=passive)
        vars(handler).setdefault("rules", []).append(old)
        return handler

    return register
