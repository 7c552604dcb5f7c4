"""`schedlog demo`: the daemon, on a capture of a real scheduler."""

import asyncio
import os
from argparse import Namespace
from functools import partial
from pathlib import Path

from sidecar import settings
from sidecar.console import say
from sidecar.core.stats import Stats
from sidecar.core.text import size
from sidecar.daemon import Daemon
from sidecar.sources.replay import Replay

CAPTURES = Path(__file__).parent.parent / "captures"


def main(options: Namespace) -> int:
    load = partial(settings.load, options.config, os.environ, vars(options))
    daemon = Daemon(load, lambda config: [Replay(CAPTURES / "kube-scheduler.log.xz", options.speed)])
    say("playing a real kube-scheduler's log; watch /metrics while it runs, or stop with Ctrl-C")
    status = asyncio.run(daemon.run())
    say(savings(daemon.pipeline.stats, sum(map(len, daemon.pipeline.trackers.values()))))
    return status


def savings(stats: Stats, waiting: int) -> str:
    saved = 1 - stats.output_bytes / stats.input_bytes if stats.input_bytes else 0
    written = stats.forwarded + stats.summaries + stats.notices
    return (
        f"saved {saved:.0%} of the bytes: {stats.input_records:,} records ({size(stats.input_bytes)}) in, "
        f"{written:,} ({size(stats.output_bytes)}) out; {waiting} workloads are still waiting"
    )
