"""Diagnostics. They go to stderr, one line each."""

import os
from contextlib import suppress

from sidecar.core.text import one_line
from sidecar.files import write_all


def say(message: str) -> None:
    with suppress(OSError):
        write_all(2, os.fsencode(f"schedlog: {one_line(message)}\n"))
