"""The daemon's delay and size, following a file with state: `python -m benchmarks.live [CASE...]`."""

import random
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from benchmarks import inputs
from benchmarks.subject import Subject, require, wait_for

SECONDS = 30
WRITES_PER_SECOND = 100
CEILING_MIB = 370  # docs/limits.md adds it up.
PAGE = "/api/v1/state?basis=all&each=25&limit=3000"  # What the status page asks for.


def spread(seconds: list[float]) -> str:
    ordered = sorted(seconds)
    p50, p99, worst = (1000 * ordered[int(share * (len(ordered) - 1))] for share in (0.5, 0.99, 1))
    return f"p50 {p50:.0f} ms, p99 {p99:.0f} ms, worst {worst:.0f} ms, of {len(ordered)}"


def _ask_often(daemon: Subject, path: str, done: Event) -> list[float]:
    took = []
    while not done.wait(1):
        start = time.monotonic()
        daemon.get(path)
        took.append(time.monotonic() - start)
    return took


def _arrivals(daemon: Subject) -> dict[bytes, float]:
    assert daemon.process.stdout
    return {line.split()[-1]: time.monotonic() for line in daemon.process.stdout if b" probe " in line}


def _load(
    daemon: Subject, log: Path, lines: Iterator[inputs.Line], per_second: int, paths: list[str]
) -> None:
    """Every fifth write ends with a line that has not been seen before."""
    writes = [
        list(islice(lines, per_second // WRITES_PER_SECOND)) for _ in range(SECONDS * WRITES_PER_SECOND)
    ]
    rng, sent, done = random.Random(1), {}, Event()
    with ThreadPoolExecutor() as pool, log.open("ab", buffering=0) as file:
        arrivals = pool.submit(_arrivals, daemon)
        askers = {path: pool.submit(_ask_often, daemon, path, done) for path in paths}
        start, before = time.monotonic(), daemon.cpu_seconds()
        for number, batch in enumerate(writes):
            time.sleep(max(start + number / WRITES_PER_SECOND - time.monotonic(), 0))
            if number % 5 == 0:
                name = inputs.word(rng) + inputs.word(rng)
                batch.append(inputs.klog(batch[-1][0], "probe.go:1", f"a probe {name}", "W"))
                sent[name.encode()] = time.monotonic()
            file.write("".join(f"{text}\n" for _, text in batch).encode())
        share = (daemon.cpu_seconds() - before) / (time.monotonic() - start)
        done.set()
        answers = {path: asker.result() for path, asker in askers.items()}
        peak = daemon.memory("VmHWM")
        daemon.stop()
    print(f"  {share:.0%} of a core, {peak:.0f} MiB")
    print(f"  a new record: {spread([arrivals.result()[name] - at for name, at in sent.items()])}")
    for path, took in answers.items():
        print(f"  {path.partition('?')[0]}: {spread(took)}")


def _following(log: Path, *flags: object, piped: bool = False) -> Subject:
    return Subject(log.parent, "--follow", log, "--state-dir", log.parent / "state", *flags, piped=piped)


def idle(log: Path) -> None:
    with _following(log) as daemon:
        time.sleep(10)
        before = daemon.cpu_seconds()
        for _ in range(4):
            time.sleep(15)
            daemon.get("/metrics")
        share, mib = (daemon.cpu_seconds() - before) / 60, daemon.memory("VmHWM")
    print(f"idle, with a scrape each 15 s: {share:.2%} of a core, {mib:.0f} MiB")


def storm(log: Path) -> None:
    print("the storm at 20,000 lines a second")
    with _following(log, piped=True) as daemon:
        _load(daemon, log, inputs.storm(), 20_000, ["/metrics"])


def backlog(log: Path) -> None:
    print("the same, with 100,000 waiting and the page open")
    with _following(inputs.write(log, inputs.backlog, 100_000), piped=True) as daemon:
        daemon.scrape_until(100_000)
        time.sleep(3)
        _load(daemon, log, inputs.storm(), 20_000, ["/metrics", PAGE])


def caps(log: Path) -> None:
    count = 400_000
    with _following(inputs.write(log, inputs.crowd, count)) as daemon:
        daemon.scrape_until(count)
        time.sleep(3)
        daemon.get(PAGE)
        start = time.monotonic()
        size, took = len(daemon.get("/metrics")), time.monotonic() - start
        metrics, mib, cpu = daemon.scrape(), daemon.memory("VmHWM"), daemon.cpu_seconds()
    for name in ("insufficient_resource_events_total", "shortages_started_total", "records_total"):
        require(metrics.total(name) == count, f"{name} is not exact")
    require(mib < CEILING_MIB, f"took {mib:.0f} MiB")
    print(f"{count:,} distinct pods, namespaces and resources, with totals exact")
    print(f"  {mib:.0f} MiB, {cpu:.0f} s, {metrics.total('waiting_workloads'):,.0f} tracked")
    print(f"  a scrape is {size / 1e6:.1f} MB, and takes {took * 1000:.0f} ms")


def stalled(log: Path) -> None:
    """Every line is kept for a stdout that nobody reads, until the spool makes reading pause."""
    inputs.write(log, inputs.storm, 1_000_000)
    config = log.parent / "keep.toml"
    config.write_text('[[rules]]\nmatch = "."\naction = "keep"\n')
    for name, state in (("with state", ("--state-dir", log.parent / "state")), ("without", ())):
        with Subject(log.parent, "--follow", log, "--config", config, *state, piped=True) as daemon:
            crowded = daemon.scrape().total("spool_limit_bytes") * 3 / 4
            wait_for(lambda most=crowded: daemon.scrape().total("spool_bytes") > most, "the spool to fill")  # type: ignore[misc]
            print(f"a stalled sink, {name}: {daemon.memory('VmHWM'):.0f} MiB")


CASES: dict[str, Callable[[Path], None]] = {
    case.__name__: case for case in (idle, storm, backlog, caps, stalled)
}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or CASES:
        with TemporaryDirectory() as root:
            Path(root, "log").touch()
            CASES[chosen](Path(root, "log"))
