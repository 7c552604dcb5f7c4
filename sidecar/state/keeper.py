"""Restores all the state at the start, and saves all that changed in one transaction."""

import sqlite3

from sidecar.core.pipeline import Pipeline
from sidecar.errors import Failure
from sidecar.state.counts import Counts
from sidecar.state.positions import Positions
from sidecar.state.readers import Readers
from sidecar.state.spool import StoredSpool
from sidecar.state.store import Store
from sidecar.state.tables import SharedTables
from sidecar.state.waiters import Waiters


class Keeper:
    def __init__(self, directory: str, pipeline: Pipeline) -> None:
        self.store = Store(directory)
        self.positions = Positions()
        self.readers = Readers(pipeline)
        self.counts = Counts(pipeline)
        self._parts = (self.positions, self.readers, Waiters(pipeline), SharedTables(pipeline), self.counts)
        self._spools: dict[str, StoredSpool] = {}
        self._unwritten: dict[tuple[str, str], bytes | None] = {}
        with self.store.reading():
            for part in self._parts:
                for key, value in self.store.load(part.space):
                    part.restore(key, value)
            self.readers.resume()

    def spool(self, key: str) -> StoredSpool:
        self._spools[key] = StoredSpool(self.store.database, key)
        return self._spools[key]

    def stranded(self) -> dict[str, int]:
        """Entries for sinks that are no longer configured. They are kept."""
        counts = self.store.database.execute("SELECT sink, count(*) FROM spool GROUP BY 1")
        return {key: count for key, count in counts if key not in self._spools}

    def checkpoint(self) -> None:
        """After a Failure the file holds the checkpoint before, and the next one makes up for it."""
        for part in self._parts:
            self._unwritten.update(((part.space, key), value) for key, value in part.changes())
        spools = [spool for spool in self._spools.values() if spool.changed]
        if not (self._unwritten or spools):
            return
        try:
            with self.store.database:
                self.store.write(self._unwritten)
                for spool in spools:
                    spool.write()
        except sqlite3.Error as error:
            raise Failure(f"cannot save to {self.store.path}: {error}") from None
        self._unwritten.clear()
        for spool in spools:
            spool.written()
