"""`schedlog demo`: the daemon, on a capture of a real scheduler."""

import asyncio
import os
import socket
from argparse import Namespace
from pathlib import Path

from msgspec.structs import replace

from sidecar import settings
from sidecar.config import Config, split_address
from sidecar.console import say
from sidecar.core.stats import Stats
from sidecar.core.text import size
from sidecar.daemon import Daemon
from sidecar.errors import UsageError
from sidecar.sources.replay import Replay

CAPTURES = Path(__file__).parent.parent / "captures"


def main(options: Namespace) -> int:
    def load() -> Config:
        config = settings.load(options.config, os.environ, vars(options))
        return replace(config, listen=address or config.listen, state_dir=None)

    if not options.speed >= 0:
        raise UsageError("--speed takes a number of 0 or more")
    address = None
    config = load()
    if config.listen == Config().listen and not options.listen and _is_busy(config.listen):
        address = "127.0.0.1:0"
    names = sorted(path.name.removesuffix(".log.xz") for path in CAPTURES.glob("*.log.xz"))
    name = options.capture or next(iter(config.schedulers), "kube-scheduler")
    if name not in names:
        raise UsageError(f"there is no capture of {name!r}; {settings.suggestion(name, names)}")
    daemon = Daemon(load, lambda _: [Replay(CAPTURES / f"{name}.log.xz", options.speed, stay=options.stay)])
    say(f"playing a real log of {name}; open the address below for the status page, or stop with Ctrl-C")
    status = asyncio.run(daemon.run())
    say(savings(daemon.stats, sum(map(len, daemon.pipeline.trackers.values()))))
    return status


def _is_busy(address: str) -> bool:
    try:
        socket.create_server(split_address(address)).close()
    except OSError:
        return True
    return False


def savings(stats: Stats, waiting: int) -> str:
    saved = 1 - stats.output_bytes / stats.input_bytes if stats.input_bytes else 0
    written = stats.forwarded + stats.summaries + stats.notices
    return (
        f"saved {saved:.0%} of the bytes: {stats.input_records:,} records ({size(stats.input_bytes)}) in, "
        f"{written:,} ({size(stats.output_bytes)}) out; {waiting} workloads are still waiting"
    )
