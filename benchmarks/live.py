"""The daemon's delay and size, following a file with state: `python -m benchmarks.live [CASE...]`."""

import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from benchmarks import inputs
from benchmarks.process import Daemon, following, total

SECONDS = 30
WRITES_PER_SECOND = 100
PAGE = "/api/v1/state?basis=all&each=25&limit=3000"  # What the status page asks for.


def spread(seconds: list[float]) -> str:
    ordered = sorted(seconds)
    p50, p99, worst = (1000 * ordered[int(share * (len(ordered) - 1))] for share in (0.5, 0.99, 1))
    return f"p50 {p50:.0f} ms, p99 {p99:.0f} ms, worst {worst:.0f} ms, of {len(ordered)}"


def _ask_often(daemon: Daemon, path: str, done: Event) -> list[float]:
    took = []
    while not done.wait(1):
        start = time.monotonic()
        daemon.get(path)
        took.append(time.monotonic() - start)
    return took


def _arrivals(daemon: Daemon) -> dict[bytes, float]:
    assert daemon.child.stdout
    return {line.split()[-1]: time.monotonic() for line in daemon.child.stdout if b" probe " in line}


def _load(daemon: Daemon, log: Path, lines: Iterator[inputs.Line], per_second: int, paths: list[str]) -> None:
    """Every fifth write ends with a line that has not been seen before."""
    writes = [
        list(islice(lines, per_second // WRITES_PER_SECOND)) for _ in range(SECONDS * WRITES_PER_SECOND)
    ]
    rng, sent, done = random.Random(1), {}, Event()
    with ThreadPoolExecutor() as pool, log.open("ab", buffering=0) as file:
        arrivals = pool.submit(_arrivals, daemon)
        askers = {path: pool.submit(_ask_often, daemon, path, done) for path in paths}
        start, before = time.monotonic(), daemon.so_far()
        for number, batch in enumerate(writes):
            time.sleep(max(start + number / WRITES_PER_SECOND - time.monotonic(), 0))
            if number % 5 == 0:
                name = inputs.word(rng) + inputs.word(rng)
                batch.append(inputs.klog(batch[-1][0], "probe.go:1", f"a probe {name}", "W"))
                sent[name.encode()] = time.monotonic()
            file.write("".join(f"{text}\n" for _, text in batch).encode())
        share = (daemon.so_far().cpu - before.cpu) / (time.monotonic() - start)
        done.set()
        answers = {path: asker.result() for path, asker in askers.items()}
        peak = daemon.stop().mib
    print(f"  {share:.0%} of a core, {peak:.0f} MiB")
    print(f"  a new record: {spread([arrivals.result()[name] - at for name, at in sent.items()])}")
    for path, took in answers.items():
        print(f"  {path.partition('?')[0]}: {spread(took)}")


def idle(log: Path, state: Path) -> None:
    with following(log, state) as daemon:
        time.sleep(10)
        before = daemon.so_far()
        for _ in range(4):
            time.sleep(15)
            daemon.get("/metrics")
        after = daemon.so_far()
    print(
        f"idle, with a scrape each 15 s: {(after.cpu - before.cpu) / 60:.2%} of a core, {after.mib:.0f} MiB"
    )


def storm(log: Path, state: Path) -> None:
    print("the storm at 20,000 lines a second")
    with following(log, state, subprocess.PIPE) as daemon:
        _load(daemon, log, inputs.storm(), 20_000, ["/metrics"])


def backlog(log: Path, state: Path) -> None:
    print("the same, with 100,000 waiting and the page open")
    with following(inputs.write(log, inputs.backlog, 100_000), state, subprocess.PIPE) as daemon:
        daemon.scrape_until(100_000)
        time.sleep(3)
        _load(daemon, log, inputs.storm(), 20_000, ["/metrics", PAGE])


def caps(log: Path, state: Path) -> None:
    count = 400_000
    with following(inputs.write(log, inputs.crowd, count), state) as daemon:
        daemon.scrape_until(count)
        time.sleep(3)
        daemon.get(PAGE)
        start = time.monotonic()
        metrics = daemon.get("/metrics")
        took = time.monotonic() - start
        cost = daemon.stop()
    for name in ("insufficient_resource_events_total", "shortages_started_total", "records_total"):
        assert total(metrics, name) == count, name
    print(f"{count:,} distinct pods, namespaces and resources, with totals exact")
    print(f"  {cost.mib:.0f} MiB, {cost.cpu:.0f} s, {total(metrics, 'waiting_workloads'):,.0f} tracked")
    print(f"  a scrape is {len(metrics) / 1e6:.1f} MB, and takes {took * 1000:.0f} ms")


CASES: dict[str, Callable[[Path, Path], None]] = {
    case.__name__: case for case in (idle, storm, backlog, caps)
}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or CASES:
        with TemporaryDirectory() as root:
            Path(root, "log").touch()
            CASES[chosen](Path(root, "log"), Path(root, "state"))
