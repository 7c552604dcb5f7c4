"""Finds real programs, and starts and ends them."""

import os
import shutil
import signal
import socket
import subprocess
from contextlib import ExitStack, suppress

import pytest

from tests.helpers import ROOT, until

PATH = os.pathsep.join(
    [
        str(ROOT / ".tools/k8s/bin"),
        os.environ["PATH"],
        "/usr/sbin",
        "/sbin",
        "/usr/lib/systemd",
        "/lib/systemd",
    ]
)
# No proxy or kubeconfig of the user's, and UTC since klog's stamps name no zone.
ENVIRONMENT = {"PATH": PATH, "TZ": "UTC"}


def unavailable(reason):
    """A skip would let CI pass without having tested anything."""
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def need(program):
    """The program's path."""
    return shutil.which(program, path=PATH) or unavailable(f"{program} is missing: `make e2e` installs it")


def free_ports(count):
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


def free_port():
    return free_ports(1)[0]


def run(program, *arguments, stdin=None, env=None):
    """Runs it to a successful end, and returns its stdout."""
    argv = [need(program), *map(str, arguments)]
    done = subprocess.run(
        argv, input=stdin, capture_output=True, text=True, timeout=120, env=ENVIRONMENT | (env or {})
    )
    assert done.returncode == 0, f"{program} exited {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout


class Child:
    """A server, with both its streams in the file `log`. As a context manager it is ended on leaving."""

    def __init__(self, log, program, *arguments, env=None):
        self.log = log
        argv = [need(program), *map(str, arguments)]
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=ENVIRONMENT | (env or {}),
                process_group=0,
            )

    def until(self, check, seconds=90):
        """Waits for a true result, and fails at once if the server exits. An OSError means "not yet"."""

        def attempt():
            assert self.process.poll() is None, f"exited {self.process.returncode}"
            with suppress(OSError):
                return check()

        try:
            return until(attempt, seconds)
        except AssertionError as error:
            error.add_note(f"{self.log} ends:\n{self.log.read_text(errors='replace')[-4000:]}")
            raise

    def stop(self):
        """Kills it and its process group."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
