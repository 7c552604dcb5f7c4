"""`schedlog run`: the daemon."""

import asyncio
import os
from argparse import Namespace

from sidecar import settings
from sidecar.daemon import Daemon
from sidecar.sources.command import Command
from sidecar.sources.pipe import Stdin
from sidecar.sources.pods import pod_sources


def main(options: Namespace) -> int:
    config = settings.load(options.config, os.environ, vars(options))
    sources = pod_sources(config) or [Command(options.command) if options.command else Stdin()]
    return asyncio.run(Daemon(config, sources).run())
