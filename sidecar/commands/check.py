"""`schedlog check`: validates a config, and runs its rules' samples."""

from argparse import Namespace

from sidecar import settings
from sidecar.console import say
from sidecar.core.text import one_line
from sidecar.errors import UsageError
from sidecar.rules import samples


def main(options: Namespace) -> int:
    config = settings.load(options.config, {}, {})
    failures = list(samples.failures(config))
    for failure in failures:
        say(f"{options.config}: {failure}")
    if failures:
        return UsageError.status
    count = sum(len(rule.samples) for rule in config.rules)
    print(f"{one_line(options.config)}: ok" + (f", and so are its {count} samples" if count else ""))
    return 0
