"""Puts the suppressed records that came just before an error in front of it."""

from collections import deque

from sidecar.core.calendar import Calendar
from sidecar.core.levels import ERROR, NAMES
from sidecar.core.origin import Origin
from sidecar.core.output import CONTEXT, RECORD, Output
from sidecar.core.record import reread
from sidecar.core.recorder import FORWARDED, LEVEL_STEP
from sidecar.core.text import shorten
from sidecar.dialects.base import Row

MOST_CHARS = 4096


class ErrorContext:
    """They stay counted as they were: each goes out as a line of ours that quotes it."""

    def __init__(self, origin: Origin, most: int, calendar: Calendar) -> None:
        self._origin = origin
        self._most = most
        self._calendar = calendar
        self._before: deque[tuple[Row, int]] = deque(maxlen=most)

    def insert(self, outputs: list[Output], start: int, rows: list[Row], marks: list[int]) -> None:
        """`outputs[start:]` is what these records gave."""
        errors = [
            i for i, mark in enumerate(marks) if mark >= ERROR * LEVEL_STEP and mark % LEVEL_STEP == FORWARDED
        ]
        done = 0
        if errors:
            upcoming, given = iter(errors), outputs[start:]
            del outputs[start:]
            for output in given:
                if output.kind == RECORD and output.level >= ERROR:
                    index = next(upcoming)
                    self._note(slice(max(done, index - self._most), index), rows, marks)
                    outputs += self._quote(output)
                    done = index + 1
                outputs.append(output)
        self._note(slice(max(done, len(rows) - self._most), None), rows, marks)

    def _note(self, part: slice, rows: list[Row], marks: list[int]) -> None:
        self._before += zip(rows[part], marks[part], strict=True)

    def _quote(self, error: Output) -> list[Output]:
        quoted = []
        for (stamp, text, _, _), mark in self._before:
            if mark % LEVEL_STEP != FORWARDED:
                record = reread(self._origin, text, stamp, self._calendar)
                message = f"context: {shorten(record.message, MOST_CHARS)}"
                output = Output(CONTEXT, error.level, record, message, {"level": NAMES[mark // LEVEL_STEP]})
                output.scheduler = error.scheduler  # The origin's may stem from later in this batch.
                quoted.append(output)
        self._before.clear()
        return quoted
