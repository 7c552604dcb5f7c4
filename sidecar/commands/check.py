"""`schedlog check`: validates a config."""

from argparse import Namespace

from sidecar import settings
from sidecar.core.text import one_line


def main(options: Namespace) -> int:
    settings.load(options.config, {}, {})
    print(f"{one_line(options.config)}: ok")
    return 0
