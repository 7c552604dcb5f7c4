"""Tells whether a record is about a workload, a namespace or a queue."""

import re
from collections.abc import Callable
from typing import NamedTuple

from sidecar.core.pipeline import Pipeline
from sidecar.core.text import whole_name
from sidecar.views.query import Query

_NAMESPACE_FIELD = re.compile(r'[Nn]amespace"?[=:] ?"?([\w-]+)')


class Mention(NamedTuple):
    pattern: re.Pattern[str]  # Searched for in raw text, so it has to be quick.
    confirm: Callable[[str], object] = lambda message: True


def mentions(pipeline: Pipeline, query: Query) -> list[Mention]:
    wanted = []
    if query.workload:
        wanted.append(_workload(pipeline, query.workload, query.namespace))
    elif query.namespace:
        wanted.append(_namespace(query.namespace))
    if query.queue:
        wanted.append(Mention(re.compile(whole_name(query.queue))))
    if query.search:
        wanted.append(Mention(re.compile(re.escape(query.search), re.IGNORECASE)))
    return wanted


def _namespace(namespace: str) -> Mention:
    qualifier = re.compile(rf"(?<![\w.-]){re.escape(namespace)}/")
    return Mention(
        re.compile(whole_name(namespace)),
        lambda message: qualifier.search(message) or namespace in _NAMESPACE_FIELD.findall(message),
    )


def _workload(pipeline: Pipeline, workload: str, namespace: str | None) -> Mention:
    if "/" in workload:
        namespace, _, name = workload.partition("/")
    else:
        name, workload = workload, f"{namespace}/{workload}" if namespace else workload
    adapters = (adapter for stream in pipeline.streams for adapter in stream.adapters.values())
    spellings = list(dict.fromkeys(s for adapter in adapters for s in adapter.spellings(workload)))
    # A bare number is in every other line, so only the scheduler's own way of writing it counts.
    if not (spellings and name.isdigit()):
        spellings.append(whole_name(name))
    pattern = re.compile("|".join(spellings))

    def confirm(message: str) -> bool:
        """A namesake in another namespace is another workload."""
        fields = _NAMESPACE_FIELD.findall(message)
        for found in pattern.finditer(message):
            qualifier = re.search(r"([\w-]+)/$", message[max(found.start() - 64, 0) : found.start()])
            if not namespace or (
                qualifier[1] == namespace if qualifier else not fields or namespace in fields
            ):
                return True
        return False

    return Mention(pattern, confirm)
