"""Runs a program, and reads what it cost from the kernel. Linux only."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.request import ProxyHandler, build_opener

SCHEDLOG = (sys.executable, "-m", "sidecar")
_open = build_opener(ProxyHandler({})).open


class Cost(NamedTuple):
    cpu: float  # Seconds, user and system, of all its threads.
    mib: float  # Peak resident size.


class Process:
    def __init__(
        self, *argv: object, stdout: int = subprocess.DEVNULL, stderr: int = subprocess.DEVNULL
    ) -> None:
        self.child = subprocess.Popen(
            list(map(str, argv)), stdin=subprocess.PIPE, stdout=stdout, stderr=stderr
        )
        self._mib = 0.0

    def so_far(self) -> Cost:
        """The peak comes from /proc, since that of `wait4` includes our own size at the fork."""
        folder = Path(f"/proc/{self.child.pid}")
        ticks = (folder / "stat").read_text().rpartition(")")[2].split()[11:13]
        if peak := re.search(r"VmHWM:\s+(\d+)", (folder / "status").read_text()):
            self._mib = int(peak[1]) / 1024
        return Cost(sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"), self._mib)

    def wait(self) -> Cost:
        while True:
            self.so_far()
            pid, status, usage = os.wait4(self.child.pid, os.WNOHANG)
            if pid:
                break
            time.sleep(0.02)
        self.child.returncode = os.waitstatus_to_exitcode(status)
        if self.child.returncode:
            raise RuntimeError(f"{self.child.args!r} exited with {self.child.returncode}")
        return Cost(usage.ru_utime + usage.ru_stime, self._mib)

    def stop(self) -> Cost:
        self.so_far()
        self.child.terminate()
        return self.wait()


class Daemon(Process):
    def __init__(self, *flags: object, stdout: int = subprocess.DEVNULL) -> None:
        super().__init__(
            *SCHEDLOG, "run", "--listen", "127.0.0.1:0", *flags, stdout=stdout, stderr=subprocess.PIPE
        )
        assert self.child.stderr
        self.url = self.child.stderr.readline().decode().split()[-1]

    def get(self, path: str) -> str:
        with _open(self.url + path, timeout=60) as reply:
            return str(reply.read().decode())

    def metric(self, name: str) -> float:
        return total(self.get("/metrics"), name)

    def scrape_until(self, lines: int) -> None:
        while self.metric("input_lines_total") < lines:
            time.sleep(1)


@contextmanager
def following(log: Path, state: Path, stdout: int = subprocess.DEVNULL) -> Iterator[Daemon]:
    daemon = Daemon("--follow", log, "--state-dir", state, stdout=stdout)
    try:
        yield daemon
    finally:
        if daemon.child.returncode is None:
            daemon.child.kill()
            daemon.child.wait()


def total(metrics: str, name: str) -> float:
    return sum(map(float, re.findall(rf"(?m)^schedlog_{name}(?:\{{.*\}})? (\S+)$", metrics)))
