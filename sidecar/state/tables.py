"""The adapters' tables without which a restored wait could not be ended."""

from collections.abc import Iterator

import msgspec
from msgspec import Raw

from sidecar.adapters import schedulers
from sidecar.adapters.base import Context
from sidecar.core.origin import Origin
from sidecar.core.pipeline import Pipeline
from sidecar.core.table import Table
from sidecar.state.part import Change, Part, encode


def saved_tables(tables: dict[str, Table]) -> dict[str, Raw]:
    return {name: Raw(encode(table)) for name, table in tables.items() if table.saved and table}


class SharedTables(Part):
    """Those that serve all of a scheduler's sources. The others are kept with their reader."""

    space = "tables"

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._records = 0
        self._digests: dict[str, int] = {}

    def restore(self, key: str, value: bytes) -> None:
        pipeline = self._pipeline
        for kind in schedulers(pipeline.config.schedulers):
            if kind.name == key:
                saved = msgspec.json.decode(value, type=dict[str, Raw])
                # The tables that it makes outlive it.
                kind(Context(Origin(""), pipeline.trackers, pipeline.config, pipeline.stats, saved))

    def changes(self) -> Iterator[Change]:
        before, self._records = self._records, self._pipeline.stats.input_records
        for name, tracker in self._pipeline.trackers.items() if before != self._records else ():
            if any(table.saved for table in tracker.memory.values()):
                value = encode(saved_tables(tracker.memory))
                if hash(value) != self._digests.get(name):
                    self._digests[name] = hash(value)
                    yield name, value
