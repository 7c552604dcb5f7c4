"""CPU beside the peers, on the same files: `python -m benchmarks.speed [CASE...]`.

Ours and theirs take turns, and each figure is a median, because a shared machine's speed drifts.
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple

from benchmarks import inputs, peers
from benchmarks.process import Cost, children_cpu, measure
from benchmarks.subject import Metrics, Subject, require

LINES = 1_000_000
ROUNDS = 3


class Case(NamedTuple):
    lines: Callable[[], Iterator[inputs.Line]]
    layout: str
    daemon: bool = False
    size: int = LINES


CASES = {
    "storm": Case(inputs.storm, "klog"),
    "cri-daemon": Case(inputs.storm_cri, "cri", daemon=True),
    "volcano": Case(inputs.volcano, "klog"),
    "klog-json": Case(inputs.storm_json, "json"),
    "spark": Case(inputs.spark, "spark"),
    "yarn": Case(inputs.yarn, "yarn"),
    "unlike": Case(inputs.unlike, "klog", size=LINES // 5),
}


def ours(log: Path, case: Case, folder: Path) -> Cost:
    if case.daemon:
        before = children_cpu()
        with Subject(folder, "--follow", log, "--state-dir", folder / "state") as daemon:
            daemon.scrape_until(case.size)
            mib = daemon.memory("VmHWM")
            daemon.stop()
        return Cost(children_cpu() - before, mib)
    cost = measure(sys.executable, "-m", "sidecar", "filter", "--metrics-file", folder / "metrics", log)
    metrics = Metrics.parse((folder / "metrics").read_text())
    metrics.check_accounts()
    require(metrics.total("records_total") == case.size, "records are missing")
    return cost


def compare(name: str, root: str) -> None:
    case = CASES[name]
    log = inputs.write(Path(root, "log"), case.lines, case.size)
    runners: dict[str, Callable[[Path], Cost]] = {
        "schedlog": lambda folder: ours(log, case, folder),
        "mtail": lambda folder: peers.mtail(log, case.layout, folder),
    }
    if name == "storm":
        runners |= {
            "rsyslog": lambda folder: peers.rsyslog(log, folder),
            "Drain3": lambda _: peers.drain3(log),
        }
    rounds = [{who: run(Path(mkdtemp(dir=root))) for who, run in runners.items()} for _ in range(ROUNDS)]
    print(f"{name}: {case.size:,} lines, {log.stat().st_size / 1e6:.0f} MB")
    for who in runners:
        ratios = sorted(costs[who].cpu / costs["schedlog"].cpu for costs in rounds)
        cpu, mib = median(costs[who].cpu for costs in rounds), max(costs[who].mib for costs in rounds)
        ratio = (
            f"{median(ratios):.2f}x ours ({ratios[0]:.2f} to {ratios[-1]:.2f})" if who != "schedlog" else ""
        )
        print(f"  {who:9}{cpu:6.1f} s {mib:5.0f} MiB  {ratio}", flush=True)


def scale(name: str, root: str) -> None:
    """The smaller input is already large enough to fill the tables."""
    costs = []
    for count in (LINES // 10, LINES):
        case = CASES[name]._replace(size=count)
        log = inputs.write(Path(root, "log"), case.lines, count)
        costs.append(ours(log, case, Path(root)))
    small, large = costs
    growth = f"{large.cpu / small.cpu:.1f}x the CPU, {small.mib:.0f} to {large.mib:.0f} MiB"
    print(f"{name}, ten times the lines: {growth}")


def main() -> None:
    for name in sys.argv[1:] or [*CASES, "scale"]:
        with TemporaryDirectory() as root:
            if name == "scale":
                scale("storm", root)
                scale("unlike", root)
            else:
                compare(name, root)


if __name__ == "__main__":
    main()
