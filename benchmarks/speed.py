"""CPU on one core, against each goal: `python -m benchmarks.speed [--row NAME]...`.

The programs of a row take turns, and each figure is a median, because a shared machine's speed drifts.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple

from benchmarks import inputs, peers
from benchmarks.process import Cost, children_cpu, measure
from benchmarks.subject import Metrics, Subject, require

ROOT = Path(__file__).parent.parent
RELEASE = "f105a90"
UNREDACTED = "no patterns"
MEMORY_SLACK = 1.1  # The allocator's peak moves by this much between runs.
PATTERNS = (
    r'Bearer (?P<secret>[^\s"]+)',
    r"AKIA[0-9A-Z]{16}",
    r'(?i)\b(?:password|passwd|secret)=(?P<secret>[^\s"]+)',
    r"eyJ[\w-]+\.[\w-]+\.[\w-]+",
    r"[\w.+-]+@[\w-]+\.[a-z]{2,}",
)


class Row(NamedTuple):
    lines: Callable[[], Iterator[inputs.Line]]
    size: int
    against: tuple[str, ...] = ("mtail",)
    goal: float | None = None  # Their CPU over ours, at least. Against UNREDACTED, ours over that, at most.
    layout: str = "klog"
    daemon: bool = False


GOALS = {
    "storm": Row(inputs.storm, 1_000_000, goal=3),
    "varied": Row(inputs.varied, 200_000, goal=0.5),
    "unlike": Row(inputs.unlike, 200_000, goal=1),
    "slurm": Row(inputs.slurm, 100_000, (RELEASE,), 1.5),
    "mcad": Row(inputs.mcad, 100_000, (RELEASE,), 1.5),
    "redaction": Row(inputs.secrets, 500_000, (UNREDACTED,), 1.5),
}
# The smaller input of each is already large enough to fill the tables.
SCALED = {"storm": 50_000, "varied": 50_000}
OTHERS = {
    "cri-daemon": Row(inputs.storm_cri, 1_000_000, layout="cri", daemon=True),
    "volcano": Row(inputs.volcano, 1_000_000),
    "klog-json": Row(inputs.storm_json, 1_000_000, layout="json"),
    "spark": Row(inputs.spark, 1_000_000, layout="spark"),
    "yarn": Row(inputs.yarn, 1_000_000, layout="yarn"),
    "general": Row(inputs.general, 100_000, ()),
    "peers": Row(inputs.storm, 1_000_000, ("rsyslog", "Drain3")),
}


def ours(log: Path, row: Row, folder: Path, *, tree: Path = ROOT, redact: bool = False) -> Cost:
    if row.daemon:
        before = children_cpu()
        with Subject(folder, "--follow", log, "--state-dir", folder / "state") as daemon:
            daemon.scrape_until(row.size)
            mib = daemon.memory("VmHWM")
            daemon.stop()
        return Cost(children_cpu() - before, mib)
    (folder / "config.toml").write_text(f"[redact]\npatterns = {json.dumps(PATTERNS if redact else [])}\n")
    options = ("--config", folder / "config.toml", "--metrics-file", folder / "metrics")
    cost = measure(sys.executable, "-m", "sidecar", "filter", *options, log, cwd=tree)
    metrics = Metrics.parse((folder / "metrics").read_text())
    metrics.check_accounts()
    require(metrics.total("records_total") == row.size, "records are missing")
    require(not redact or metrics.total("redactions_total") > 0, "nothing was redacted")
    return cost


@cache
def release_archive() -> bytes:
    """Empty if this is no clone, or a shallow one."""
    return subprocess.run(f"git archive {RELEASE} sidecar", shell=True, cwd=ROOT, capture_output=True).stdout


def compile_tree(tree: Path) -> None:
    """As an installation does, so that no run pays for it."""
    subprocess.run([sys.executable, "-m", "compileall", "-q", tree / "sidecar"], check=True)


def compare(name: str, row: Row, root: Path, rounds: int) -> bool:
    if RELEASE in row.against:
        if not release_archive():
            print(f"{name}: left out, since git does not have the release {RELEASE} here")
            return True
        subprocess.run(["tar", "-x", "-C", root], input=release_archive(), check=True)
        compile_tree(root)
    log = inputs.write(root / "log", row.lines, row.size)
    runners: dict[str, Callable[[Path], Cost]] = {
        "schedlog": partial(ours, log, row, redact=UNREDACTED in row.against),
        UNREDACTED: partial(ours, log, row),
        RELEASE: partial(ours, log, row, tree=root),
        "mtail": partial(peers.mtail, log, row.layout),
        "rsyslog": partial(peers.rsyslog, log),
        "Drain3": lambda _: peers.drain3(log),
    }
    names = ("schedlog", *row.against)
    turns = [{who: runners[who](Path(mkdtemp(dir=root))) for who in names} for _ in range(rounds)]
    print(f"{name}: {row.size:,} lines, {log.stat().st_size / 1e6:.0f} MB")
    met = True
    for who in names:
        cpu, mib = median(costs[who].cpu for costs in turns), max(costs[who].mib for costs in turns)
        line = f"  {who:12}{cpu:6.2f} s {mib:5.0f} MiB"
        if who != "schedlog":
            cost = who == UNREDACTED
            ratios = sorted(
                (costs[who].cpu / costs["schedlog"].cpu) ** (-1 if cost else 1) for costs in turns
            )
            ratio = median(ratios)
            line += f"  we {'take' if cost else 'run at'} {ratio:.2f}x its {'CPU' if cost else 'speed'}"
            line += f" ({ratios[0]:.2f} to {ratios[-1]:.2f})"
            if row.goal:
                met = ratio <= row.goal if cost else ratio >= row.goal
                line += _verdict(f"{row.goal:g}x or {'less' if cost else 'more'}", met=met)
        print(line, flush=True)
    return met


def scale(name: str, root: Path) -> bool:
    rows = [GOALS[name]._replace(size=SCALED[name] * times) for times in (1, 10)]
    small, large = (ours(inputs.write(root / "log", row.lines, row.size), row, root) for row in rows)
    met = large.cpu <= 10 * small.cpu and large.mib <= MEMORY_SLACK * small.mib
    growth = f"{large.cpu / small.cpu:.1f}x the CPU, {small.mib:.0f} to {large.mib:.0f} MiB"
    print(f"{name}, ten times the lines: {growth}{_verdict('10x or less, no more memory', met=met)}")
    return met


def _verdict(goal: str, *, met: bool) -> str:
    return f"; goal {goal}: {'met' if met else 'MISSED'}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    choices = [*GOALS, "scale", *OTHERS]
    parser.add_argument("--row", action="append", choices=choices, help="default: those that have a goal")
    parser.add_argument("--rounds", type=int, default=5, choices=range(1, 100), metavar="N")
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # Every program that we start inherits it.
    compile_tree(ROOT)
    met = []
    for name in options.row or [*GOALS, "scale"]:
        with TemporaryDirectory() as root:
            if name == "scale":
                met += [scale(each, Path(root)) for each in SCALED]
            else:
                met.append(compare(name, (GOALS | OTHERS)[name], Path(root), options.rounds))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
