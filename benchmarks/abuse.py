"""Bad input and bad clients at full size: `python -m benchmarks.abuse [NAME...]`. Exits 1 on a failure."""

import json
import random
import resource
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import cycle, islice, repeat
from pathlib import Path

from benchmarks import fill
from benchmarks.inputs import START, crowd, klog
from benchmarks.subject import Broken, Subject, require, wait_for

GB = 10**9
CHUNK = 65_536
MOST_MIB = 256
TURNOVER_MIB = 310  # With the largest replies and a flood, once all waiters have been replaced.
LARGEST = ("/api/v1/state?limit=10000&details=true", "/api/v1/history?limit=10000", "/metrics")
Stream = Callable[[int], Iterator[bytes]]  # About so many bytes.


def line(message: str, at: float = 0, level: str = "W") -> bytes:
    return klog(START + at, "main.go:1", message, level)[1].encode() + b"\n"


def no_fit(pod: str, resource: str = "cpu", at: float = 0) -> bytes:
    reason = f"0/3 nodes are available: 3 Insufficient {resource}."
    return line(f'"Unable to schedule pod; no fit; waiting" pod="{pod}" err="{reason}"', at, "I")


def long_line(size: int) -> Iterator[bytes]:
    yield line("one line ")[:-1]
    yield from repeat(b"x" * CHUNK, size // CHUNK)


def cri_pieces(size: int) -> Iterator[bytes]:
    stamp = b"2026-12-25T10:00:00.000000000Z stderr "
    yield from repeat((stamp + b"P " + b"x" * 16_384 + b"\n") * 4, size // CHUNK)
    yield stamp + b"F end"


def endless_record(opening: bytes, size: int) -> Iterator[bytes]:
    yield opening
    yield from repeat((b"\tat frame".ljust(127, b".") + b"\n") * (CHUNK // 128), size // CHUNK)


def nested(depth: int) -> bytes:
    """In each place where JSON is read."""
    places = (
        b'{"ts":1798192800000.5,"caller":"a.go:1","msg":"Unable to schedule pod; no fit; waiting","v":2,'
        b'"pod":%s}\n',
        b'{"level":"warn","ts":"2026-12-25T10:00:00Z","caller":"a.go:1","msg":"deep","a":%s}\n',
        b'{"ts":"2026-12-25T10:00:00Z","level":"WARN","msg":"deep","logger":"Master","a":%s}\n',
        b'2026-12-25T10:00:00.000Z\tWARN\tcore\ta.go:1\tdeep\t{"a":%s}\n',
        b'{"log":"deep\\n","stream":"stderr","time":"2026-12-25T10:00:00Z","attrs":%s}\n',
    )
    values = (b"[" * depth + b"]" * depth, b'{"name":' * depth + b"1" + b"}" * depth)
    return b"".join(place % value for place in places for value in values)


def nested_json(size: int) -> Iterator[bytes]:
    """Depths on both sides of our limit and of the interpreter's."""
    for depth in cycle((399, 400, *range(1000, 900, -1), 100_000)):
        if size <= 0:
            return
        size -= len(data := nested(depth))
        yield data


def binary(size: int) -> Iterator[bytes]:
    rng = random.Random(1)
    return (rng.randbytes(CHUNK) for _ in range(size // CHUNK))


def wild_clocks(size: int) -> Iterator[bytes]:
    """Stamps run backwards, and one in ten is up to half a year off."""
    rng = random.Random(2)
    for number in range(size // 170):
        at = rng.uniform(-15e6, 15e6) if number % 10 == 0 else -number
        yield no_fit(f"team/pod-{number % 1000}", at=at)


def long_names(size: int) -> Iterator[bytes]:
    """Each line has a name of 100 kB, of a kind that is remembered."""
    for number in range(size // 400_000):
        name = f"n{number}".ljust(100_000, "x")
        yield line(f'"Successfully bound pod to node" pod="team/{name}" node="a"', level="I")
        yield no_fit("team/pod", name)
        yield line(f"caught A{name}Exception")
        yield f'{{"ts":1798192800000.5,"caller":"{name}","msg":"hello","v":2}}\n'.encode()


STREAMS: dict[str, tuple[Stream, int]] = {
    "long-line": (long_line, GB),
    "cri-pieces": (cri_pieces, GB),
    "endless-record": (partial(endless_record, line("dump:")), GB // 4),
    "endless-panic": (partial(endless_record, b"panic: boom\n"), GB // 4),
    "nested-json": (nested_json, GB // 100),
    "binary": (binary, GB // 100),
    "wild-clocks": (wild_clocks, GB // 50),
    "long-names": (long_names, GB // 4),
}


def still_works(subject: Subject, send: Callable[[bytes], object]) -> None:
    send(b"\n" + line("still here"))
    wait_for(lambda: subject.has_written(b"still here"), "the next line")
    subject.scrape().check_accounts()


def finish(subject: Subject) -> str:
    peak, seconds = subject.memory("VmHWM"), subject.cpu_seconds()
    subject.stop()
    require(peak < MOST_MIB, f"took {peak:.0f} MiB")
    return f"peak {peak:.0f} MiB, CPU {seconds:.1f} s"


def append(path: Path, data: bytes) -> None:
    with path.open("ab") as file:
        file.write(data)


def piped(stream: Stream, size: int, folder: Path) -> str:
    with Subject(folder, "--state-dir", folder / "state", "--output-format", "json") as subject:
        sent = 0
        for data in stream(size):
            subject.send(data)
            sent += len(data)
        still_works(subject, subject.send)
        return f"{finish(subject)}, {sent / 1e6:.0f} MB in"


def many_files(folder: Path, count: int = 1000) -> str:
    paths = [folder / f"file{number}x.log" for number in range(count)]
    for path in paths:
        path.write_bytes(line("first"))
    start, scrapes = time.monotonic(), list[float]()

    def all_read() -> bool:
        before, lines = time.monotonic(), subject.scrape().total("input_lines_total")
        scrapes.append(time.monotonic() - before)
        return lines == count

    with Subject(folder, "--follow", folder / "*.log", "--state-dir", folder / "state") as subject:
        wait_for(all_read, "all files to be read")
        started = time.monotonic() - start
        time.sleep(5)
        before = subject.cpu_seconds()
        time.sleep(10)
        idle, delays = (subject.cpu_seconds() - before) / 10, []
        for number, path in enumerate(paths[:: count // 10]):
            time.sleep(number * 0.07)  # Out of step with the polling.
            append(path, news := line(f"news {number}"))
            delays.append(wait_for(partial(subject.has_written, news), "a new line"))
        still_works(subject, partial(append, paths[0]))
        return (
            f"{finish(subject)}, all read after {started:.1f} s, slowest scrape {max(scrapes):.2f} s, "
            f"idle {idle:.1%} of a core, slowest new line {max(delays):.2f} s"
        )


def slow_clients(folder: Path, count: int = 3000, descriptors: int = 1024, series: int = 5000) -> str:
    """A third say nothing, a third never finish a request, and a third never read their replies."""
    (folder / "a.log").write_text("".join(f"{text}\n" for _, text in islice(crowd(), series)))
    requests = (b"", b"GET /metrics HTTP/1.1\r\nHost: ", b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n" * 20)
    with (
        Subject(folder, "--follow", folder / "*.log", descriptors=descriptors) as subject,
        ExitStack() as held,
    ):
        wait_for(lambda: subject.scrape().total("input_lines_total") == series, "the log to be read")
        slowest, most = 0.0, 0
        for number in range(count):
            client = held.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.settimeout(20)
            client.connect(("127.0.0.1", subject.port))
            client.sendall(requests[number % 3])
            if number % 30 == 29:
                start = time.monotonic()
                subject.scrape()
                slowest, most = max(slowest, time.monotonic() - start), max(most, subject.descriptors())
        still_works(subject, (folder / "b.log").write_bytes)  # Which takes a new descriptor.
        return f"{finish(subject)}, slowest scrape {slowest:.2f} s, at most {most} descriptors"


def everything(folder: Path, *, state: bool, stalled: bool, waiters: int = fill.WAITERS) -> str:
    """Fills every table, asks for the largest replies and floods the pipe; and again with new waiters."""
    arguments = ("--output-format", "json", *(("--state-dir", folder / "state") * state))
    with Subject(folder, *arguments, piped=stalled, cpu_seconds=900) as subject:
        feed_slowly(subject, fill.everything(waiters))
        filled = subject.memory("VmHWM")
        metrics, answer = subject.scrape(), json.loads(subject.get("/api/v1/waiting?verdict=taint&limit=1"))
        metrics.check_accounts()
        require(answer["total"] == waiters, f"{answer['total']} of {waiters} wait for a taint")
        hits = [key.split('"')[1] for key, count in metrics.items() if "limit_hits" in key and count]
        size, busy = ask_and_flood(subject, *LARGEST), subject.memory("VmHWM")
        feed_slowly(subject, fill.turnover(waiters))
        replaced = subject.memory("VmRSS")
        ask_and_flood(subject, *LARGEST, "/api/v1/history?limit=10000&by=owner")
        peak = subject.memory("VmHWM")
        report = (
            f"peak {filled:.0f} MiB filled, {busy:.0f} with {size / 1e6:.0f} MB of replies and a flood, "
            f"{replaced:.0f} held after a turnover, {peak:.0f} at most; "
            f"CPU {subject.cpu_seconds():.0f} s; full: {', '.join(hits)}"
        )
        require(busy < MOST_MIB and peak < TURNOVER_MIB, report)
        return report


def feed_slowly(subject: Subject, chunks: Iterator[bytes]) -> None:
    while data := b"".join(islice(chunks, 1500)):  # Little enough that no line is skipped for speed.
        subject.send(data)
        wait_for(partial(is_idle, subject), "the lines to be read")


def ask_and_flood(subject: Subject, *paths: str) -> int:
    """Returns the length of the replies."""
    with ThreadPoolExecutor() as pool:
        size = sum(map(len, pool.map(subject.get, paths)))
    for data in repeat(line("flood ".ljust(1000, "f")) * 1000, 100):
        subject.send(data)
    wait_for(partial(is_idle, subject), "the flood to be read")
    return size


def is_idle(subject: Subject) -> bool:
    """A scrape at the cap costs more than the lines do."""
    before = subject.cpu_seconds()
    time.sleep(0.05)
    return subject.cpu_seconds() == before and subject.is_asleep()


def main() -> int:
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    trials: dict[str, Callable[[Path], str]] = {name: partial(piped, *how) for name, how in STREAMS.items()}
    trials |= {"many-files": many_files, "slow-clients": slow_clients}
    trials |= {
        "full" + "-state" * state + "-stalled" * stalled: partial(everything, state=state, stalled=stalled)
        for state in (False, True)
        for stalled in (False, True)
    }
    failed = False
    for name in sys.argv[1:] or trials:
        start = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            try:
                result = trials[name](Path(folder))
            except (Broken, OSError) as problem:
                failed, result = True, f"FAILED: {problem}"
        print(f"{name:18} {time.monotonic() - start:5.1f} s  {result}", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
