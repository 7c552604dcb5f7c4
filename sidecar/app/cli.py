"""The command line."""

import argparse
import gc
import importlib
import os
import re
import signal
import sys
from typing import NoReturn

from sidecar import __version__
from sidecar.app.console import say, say_traceback
from sidecar.model.errors import Failure, UsageError, describe_unexpected, fault_hooks


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see '{self.prog} --help')")


def build_parser() -> Parser:
    parser = Parser(
        prog="schedlog",
        description="Shrinks a cluster scheduler's log, and says what each job is waiting for.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"schedlog {__version__}")
    debug_help = "print the traceback of an unexpected error"
    parser.add_argument("--debug", action="store_true", help=debug_help)
    commands = parser.add_subparsers(dest="name", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        # Abbreviations would become part of the interface, and a new flag could break them.
        made = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        made.add_argument("--debug", action="store_true", default=argparse.SUPPRESS, help=debug_help)
        return made

    why = command("why", "say what a workload waits for, who has to act, and what to do")
    add = why.add_argument
    add("workload", nargs="?", metavar="NAME", help="a workload or its owner (default: all that wait)")
    add("-n", "--namespace", metavar="NAME", help="only this namespace")
    for name in ("queue", "verdict", "scheduler"):
        add(f"--{name}", metavar="NAME", help=f"only this {name}")
    add(
        "--file",
        dest="paths",
        metavar="FILE",
        action="append",
        help="read this log, or what `kubectl get -o json` saved (- is stdin); may be repeated",
    )
    add("--url", metavar="HOST:PORT", help="ask this daemon (default: the config's listen)")
    add("--all", action="store_true", help="list every owner and workload")
    add("--nodes", action="store_true", help="with a NAME: what stops it on each node")
    add("--check", action="store_true", help="exit 1 if something is stuck, and 3 if there is no telling")
    add("--json", action="store_true", help="one object, as /api/v1/why gives")
    add("--config", metavar="PATH", help="a TOML file, for the daemon's address or for reading files")
    add("--timezone", metavar="ZONE", help="of a file's stamps that name none (default: this machine's)")
    _add_api_flags(why)

    filter_ = command("filter", "clean files or stdin, and write the result to stdout")
    filter_.add_argument("files", nargs="*", metavar="FILE", help="a log, folder or archive (default: stdin)")
    _add_reading_flags(filter_)
    _add_writing_flags(filter_)

    run = command("run", "clean a live log, and serve metrics")
    run.add_argument("command", nargs="*", metavar="-- COMMAND", help="run this and read its output")
    _add_source_flags(run)
    _add_api_flags(run)
    _add_reading_flags(run)
    _add_writing_flags(run)
    _add_serving_flags(run)

    report = command("report", "say who waited in these files, and what filtering would save")
    report.add_argument("files", nargs="*", metavar="FILE", help="a log, folder or archive (default: stdin)")
    _add_showing_flags(report)
    _add_period_flags(report)
    _add_reading_flags(report)
    _add_api_flags(report)

    status = command("status", "say who waits, from a running daemon")
    add = status.add_argument
    add(
        "--url", "--listen", dest="url", metavar="HOST:PORT", help="the daemon (default: the config's listen)"
    )
    add("--config", metavar="PATH", help="the daemon's config, for its address")
    add("--watch", nargs="?", type=float, const=2.0, metavar="SECONDS", help="ask again and again (every 2)")
    add("--scheduler", metavar="NAME", help="only this scheduler")
    _add_showing_flags(status)

    _add_history_flags(command("history", "say who waited in a period, for how long and for what"))

    explain = command("explain", "show what becomes of each record, and why")
    explain.add_argument("files", nargs="+", metavar="FILE", help="- is stdin")
    explain.add_argument("--json", action="store_true", help="one object per record")
    _add_reading_flags(explain)

    check = command("check", "validate a config file, and run its rules' samples")
    check.add_argument("config", metavar="CONFIG")

    demo = command("demo", "run the daemon on a bundled capture of a real scheduler")
    demo.add_argument(
        "capture",
        nargs="?",
        metavar="SCHEDULER",
        help="kube-scheduler (default), kueue, mcad, ray, slurm, spark, volcano or yunikorn",
    )
    demo.add_argument("--stay", action="store_true", help="go on serving after the capture has ended")
    demo.add_argument("--speed", type=float, default=1.0, help="times real time; 0 is at once (default: 1)")
    _add_reading_flags(demo)
    _add_writing_flags(demo)
    _add_serving_flags(demo)
    return parser


def _add_source_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "sources", "stdin, unless one is named; each may be repeated"
    ).add_argument
    add("--follow", metavar="GLOB", action="append", help="files, across rotation; quote the pattern")
    add("--journal", metavar="UNIT", action="append", help="a systemd unit's journal")
    add("--pod", metavar="NAMESPACE/NAME[/CONTAINER]", action="append", help="through the Kubernetes API")
    add("--pod-selector", metavar="NAMESPACE/SELECTOR", action="append", help="every pod with these labels")
    add = parser.add_argument_group("how sources are read").add_argument
    add("--state-dir", metavar="PATH", help="keep positions, waits and the spool here, across restarts")
    add("--start-at", metavar="beginning|end", help="with no saved position (default: beginning)")
    add("--container", metavar="NAME", help="of pods that have several")


def _add_api_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("sources that are not logs").add_argument
    add("--cluster", action="store_true", default=None, help="the Kubernetes API")
    add("--slurm", action="store_true", default=None, help="squeue")
    add("--spark", metavar="URL", help="a standalone master's web address")
    add("--yarn", metavar="URL", help="a ResourceManager's web address")
    add("--yunikorn", metavar="URL", help="its REST address")
    add = parser.add_argument_group("access to Kubernetes").add_argument
    add("--kubeconfig", metavar="PATH", help="default: as for kubectl; in a pod, its service account")
    add("--context", metavar="NAME", help="default: the kubeconfig's current one")
    add("--kube-server", metavar="URL", help="an API server, in place of a kubeconfig")
    add("--kube-token-file", metavar="PATH", help="default: the service account's")
    add("--kube-ca-file", metavar="PATH", help="default: the service account's")


def _add_reading_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--config", metavar="PATH", help="a TOML file; flags and SCHEDLOG_* variables beat it")
    add("--level", help="least level to forward: trace, debug, info (default), warning, error or fatal")
    add(
        "--window",
        metavar="SECONDS",
        help="how long repeats are counted before a summary (default: 60, and up to a day for slow ones)",
    )
    add("--scheduler", metavar="NAME", action="append", help="look only for this scheduler (default: all)")
    add("--timezone", metavar="ZONE", help="of stamps that name none (default: this machine's)")


def _add_writing_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--output", metavar="PATH", help="append the cleaned stream to this file (default: stdout)")
    add("--output-format", metavar="text|json", help="default: text")
    add(
        "--notices",
        metavar="true|false|owner",
        help="owner: count each owner's further waiters (default: true)",
    )
    add("--events", metavar="PATH", help="append scheduling events here, as JSON Lines")
    add("--metrics-file", metavar="PATH", help="keep the metrics in this file, in Prometheus' text format")


def _add_showing_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--json", action="store_true", help="one object, as /api/v1/state gives")
    add("--html", nargs="?", const="-", metavar="PATH.html", help="one self-contained page (default: stdout)")
    add = parser.add_argument
    for name in ("namespace", "queue", "workload"):
        add(f"--{name}", metavar="NAME", help=f"only this {name}")
    add("--all", action="store_true", help="list each workload too")
    add(
        "--limit",
        metavar="N",
        type=_count,
        help="list this many workloads for each bottleneck, and rows in each other table",
    )


def _add_history_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("workload", nargs="?", metavar="NAME", help="a workload or its owner (default: all)")
    _add_period_flags(parser)
    add("-n", "--namespace", metavar="NAME", help="only this namespace")
    add("--workload", default=argparse.SUPPRESS, dest="named", metavar="NAME", help="the same as NAME")
    for name in ("queue", "verdict", "resource", "scheduler"):
        add(f"--{name}", metavar="NAME", help=f"only this {name}")
    add("--search", metavar="WORDS", help="only waits with all these words in their names or reasons")
    add("--limit", metavar="N", type=_count, help="list this many waits (default: 10; 10000 in JSON and CSV)")
    add("--offset", metavar="N", help="leave out the first N waits")
    add("--url", metavar="HOST:PORT", help="ask this daemon (default: the config's listen)")
    add("--state-dir", metavar="PATH", help="read this directory instead; no daemon is needed")
    add(
        "--file", dest="paths", metavar="FILE", action="append", help="read this log instead; may be repeated"
    )
    add("--timezone", metavar="ZONE", help="of a file's stamps that name none (default: this machine's)")
    add("--config", metavar="PATH", help="the daemon's config, for its address and its rules")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--json", action="store_true", help="one object, as /api/v1/history gives")
    add("--csv", action="store_true", help="the waits, or with --by the totals")


def _add_period_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("totals of waiting").add_argument
    add("--since", metavar="AGE|DATE", help="such as 24h, 7d or 2026-12-25T10:00, in UTC (default: all)")
    add("--until", metavar="AGE|DATE", help="default: now")
    add("--by", metavar="KEY", help="namespace (default), queue, owner, verdict or resource")


def _count(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 10_000):
        raise argparse.ArgumentTypeError("expected a whole number from 1 to 10000")
    return int(text)


def _add_serving_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--listen", metavar="HOST:PORT", help="serve everything here (default: 127.0.0.1:9876; port 0: any)")
    add("--metrics-listen", metavar="HOST:PORT", help="serve only /metrics and the probes here")


def _spell_out(argv: list[str]) -> list[str]:
    """Settles the two cases in which argparse would misjudge the word after a flag."""
    words: list[str] = []
    for index, word in enumerate(argv):
        if word == "--":
            return words + argv[index:]
        flag = words[-1] if words else None
        if flag == "--timezone" and re.match(r"-\d", word):
            words[-1] = f"--timezone={word}"
        elif flag == "--html" and "report" in argv[:2] and not _names_a_page(word) and os.path.exists(word):
            words[-1:] = ["--html=-", word]
        else:
            words.append(word)
    return words


def _names_a_page(path: str) -> bool:
    return path == "-" or path.lower().endswith((".html", ".htm"))


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = build_parser()
    options, rest = parser.parse_known_args(_spell_out(argv))
    # argparse takes only the first run of files, and leaves those that follow a flag.
    if unknown := [word for word in rest if "files" not in options or (word.startswith("-") and word != "-")]:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    if rest:
        options.files += rest
    page = options.html if options.name == "report" else None
    if page and not _names_a_page(page):  # It must never overwrite a log.
        raise UsageError(f"--html: expected a name that ends in .html, or a log that exists, got {page!r}")
    # The shell turns an unquoted pattern into more arguments, and the first of those must not be run.
    command = getattr(options, "command", None)
    if command and "--" not in argv[: len(argv) - len(command)]:
        advice = "quote a --follow pattern" if options.follow else "to read a file, use --follow"
        raise UsageError(f"unexpected argument {command[0]!r}; {advice}, or put -- before a command")
    return options


def _open_closed_streams() -> None:
    """Otherwise the first file that we open would take the place of stdin, stdout or stderr."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), "r" if name == "stdin" else "w"))


def main(argv: list[str] | None = None, *, in_kubectl: bool = False) -> int:
    _open_closed_streams()
    try:
        options = _parse(sys.argv[1:] if argv is None else argv)
        if in_kubectl and not any(getattr(options, key, None) for key in ("paths", "files", "url")):
            options.cluster = True
        fault_hooks[:] = [say_traceback] if options.debug else []
        if options.name == "run":  # Until the daemon listens for them: a reload must not kill it.
            signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGHUP, signal.SIGALRM, signal.SIGTERM))
        # A batch makes thousands of short-lived tuples, and at the default the collector keeps scanning them.
        gc.set_threshold(20_000, 20, 50)
        module = importlib.import_module(f"sidecar.app.commands.{options.name}")
        gc.freeze()
        status: int = module.main(options)
        sys.stdout.flush()
        gc.freeze()  # Or Python would take every table apart as it exits.
    except Failure as failure:
        say(str(failure))
        return failure.status
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        advice = "" if fault_hooks else "; --debug prints the traceback"
        say(f"unexpected error: {describe_unexpected(error)}{advice}")
        return Failure.status
    return status
