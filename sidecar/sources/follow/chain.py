"""The files that have borne one name, oldest first: which they are, and where each stands.

Nothing is inferred from the order of events, since any number of them may fall between two looks or
while we are stopped. Each look starts from what is on disk:

    a marked file that still fits its mark      is read on, under whatever name
    a marked file that no longer fits           was truncated; a rotated file that fits is its copy
    a rotated file with no mark                 came and went unseen, and is read whole
    the live file with no mark                  is new, and is read last
"""

import os
import stat
from collections import ChainMap
from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from functools import cache

from sidecar.sources.follow.cursor import PROOF_BYTES, Cursor, Mark, is_prefix, open_file
from sidecar.sources.follow.names import Listing, age_order

MOST_ROTATED = 1000
MOST_LOOKS = 10
COPY_SECONDS = 60  # A copy that is this much older than its original is a backup, and no truncation follows.

Look = Callable[[str], Listing]
Found = list[tuple[str, os.stat_result]]
# Where to start in a file that is new to a chain. None while another chain reads it.
Claim = Callable[[str, os.stat_result], Mark | None]


class Chain:
    def __init__(self, path: str, marks: list[Mark], wall: float) -> None:
        self.path = path
        self.cursors = [Cursor(mark, wall) for mark in marks]
        self.live: Cursor | None = None
        self.truncations = 0
        self.losses = 0  # Files that vanished while more may have been left to read in them.

    def begin(self, look: Look, exempt: Callable[[os.stat_result, str], bool], wall: float) -> None:
        """At first sight, rotated files are history, unless they are `exempt` or copy the live one."""
        for path, info in self._rotated(look):
            cursor = Cursor(Mark(info.st_ino, finished=True), wall)
            with suppress(PermissionError):
                if not (exempt(info, path) or _is_fresh_copy(path, self.path)) and cursor.attach(path):
                    cursor.seek(info.st_size)
                    cursor.detach()
                    self.cursors.append(cursor)

    def update(
        self, look: Look, look_again: Look, elsewhere: dict[int, str], claim: Claim, wall: float
    ) -> None:
        """`elsewhere` has further paths, by inode, to which a file may have been moved."""
        unread = [c for c in self.cursors if not (c.mark.finished or self.is_succeeded(c))]
        for _ in range(MOST_LOOKS):
            live, rotated = _stat(self.path), self._rotated(look)
            paths = {info.st_ino: path for path, info in rotated} | ({live.st_ino: self.path} if live else {})
            listed = look(os.path.dirname(os.path.realpath(self.path))).by_inode
            broken = self._broken(ChainMap(paths, listed, elsewhere), wall)
            unmarked = self._unmarked(rotated, broken)
            # A look takes time. No mark is given up on one that a rotation overtook.
            look = cache(look_again)
            if not broken or _same(rotated, self._rotated(look), unmarked):
                break
        for cursor in broken:
            truncated = cursor is self.cursors[-1] and cursor.mark.inode in paths and cursor in unread
            self.truncations += truncated
            if cursor not in unread or not self._move_to_copy(cursor, unmarked, truncated=truncated):
                self.losses += cursor in unread
                self._drop(cursor)
        self.live = self._adopt(self.path, live, claim, wall) if live else None
        for path, info in unmarked.items():
            if not self._is_being_copied(path):
                with suppress(PermissionError):
                    self._adopt(path, info, claim, wall)
        ages = {info.st_ino: index for index, (_, info) in enumerate(rotated)}
        self.cursors.sort(key=lambda c: (c is self.live, 2 + ages.get(c.mark.inode, -1) if c.blank else 0))

    def is_succeeded(self, cursor: Cursor) -> bool:
        """Whether a later file has been read from, which shows that this one was read to its end."""
        return any(later.mark.offset for later in self.cursors[self.cursors.index(cursor) + 1 :])

    def close(self) -> None:
        for cursor in self.cursors:
            cursor.detach()

    def _rotated(self, look: Look) -> Found:
        target = os.path.realpath(self.path)
        found = ((path, _stat(path)) for path in look(os.path.dirname(target)).rotated.get(target, ()))
        return sorted(((p, info) for p, info in found if info), key=lambda e: age_order(*e))[-MOST_ROTATED:]

    def _broken(self, paths: Mapping[int, str], wall: float) -> list[Cursor]:
        # A mark at 0 proves nothing, and its inode may be another file's by now.
        self.cursors = [c for c in self.cursors if c.mark.offset or c.descriptor is not None]
        return [c for c in self.cursors if not self._confirm(c, paths.get(c.mark.inode), wall)]

    def _unmarked(self, rotated: Found, broken: list[Cursor]) -> dict[str, os.stat_result]:
        marked = {cursor.mark.inode for cursor in self.cursors if cursor not in broken}
        return {path: info for path, info in rotated if info.st_ino not in marked}

    def _confirm(self, cursor: Cursor, path: str | None, wall: float) -> bool:
        """Whether the cursor's file is still there. It is left open if there may be more to read."""
        mark = cursor.mark
        if cursor.descriptor is not None:
            return cursor.fits(cursor.descriptor)
        if path is None or not cursor.attach(path):
            return False
        assert cursor.descriptor is not None
        if mark.finished and path != self.path and os.fstat(cursor.descriptor).st_size == mark.offset:
            cursor.detach()
        else:
            mark.finished, cursor.busy_at = False, wall
            cursor.seek(mark.offset - mark.unended)  # That line was not stored, so it is read again.
        return True

    def _move_to_copy(self, cursor: Cursor, unmarked: dict[str, os.stat_result], *, truncated: bool) -> bool:
        mark, unended = cursor.mark, cursor.mark.unended if cursor.descriptor is None else 0
        for index, (path, info) in enumerate([found for found in unmarked.items() if found[1].st_size]):
            if cursor.blank or (descriptor := open_file(path)) is None:
                continue
            # We may have read lines that were written between the copy and the truncation.
            outrun = truncated and index == 0 and PROOF_BYTES <= info.st_size < mark.offset
            if cursor.fits(descriptor) or (outrun and cursor.opens_alike(descriptor)):
                cursor.detach()
                cursor.descriptor, mark.inode = descriptor, info.st_ino
                if outrun or unended:
                    cursor.seek(min(info.st_size, mark.offset - unended))
                del unmarked[path]
                return True
            os.close(descriptor)
        return False

    def _drop(self, cursor: Cursor) -> None:
        cursor.detach()
        self.cursors.remove(cursor)

    def _adopt(self, path: str, info: os.stat_result, claim: Claim, wall: float) -> Cursor | None:
        for cursor in self.cursors:
            if cursor.mark.inode == info.st_ino:
                return cursor
        mark = claim(path, info)
        if mark is None:
            return None
        cursor = Cursor(mark, wall)
        if not cursor.attach(path):
            return None
        self.cursors.append(cursor)
        return cursor

    def _is_being_copied(self, path: str) -> bool:
        if self.live is None or self.live.descriptor is None:
            return False
        with suppress(FileNotFoundError, PermissionError), open(path, "rb") as file:
            # In this order, since the truncation may have come just now.
            return is_prefix(file.fileno(), self.live.descriptor) or not self.live.fits(self.live.descriptor)
        return False


def _is_fresh_copy(path: str, original: str) -> bool:
    with suppress(FileNotFoundError, PermissionError), open(path, "rb") as copy, open(original, "rb") as file:
        age = os.fstat(file.fileno()).st_mtime - os.fstat(copy.fileno()).st_mtime
        return age < COPY_SECONDS and is_prefix(copy.fileno(), file.fileno())
    return False


def _same(one: Found, other: Found, unmarked: Container[str]) -> bool:
    """Sizes matter only where a copy may have been under way."""
    before, after = (
        {path: (info.st_ino, path in unmarked and info.st_size) for path, info in found}
        for found in (one, other)
    )
    return before == after


def _stat(path: str) -> os.stat_result | None:
    try:
        info = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return info if stat.S_ISREG(info.st_mode) else None
