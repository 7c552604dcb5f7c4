"""Numbered lines from real containers, through a real kubelet and API server."""

import re
import socket
import threading
from contextlib import suppress

import pytest

from tests.e2e.node import MOST_LOG_BYTES, single_node_cluster
from tests.helpers import until

# Runs the commands that the test leaves for it. Line 0 is its last words.
SCRIPT = """
say() { i=$1; while [ $i -le $2 ]; do echo "line $i $3"; i=$((i + 1)); done; }
trap 'echo "line 0"; exit' TERM
while :; do
  if [ -e /shared/order ]; then orders=$(busybox cat /shared/order); busybox rm /shared/order; eval "$orders"; fi
  sleep 0.05
done
"""
# Nothing is collapsed, and a repeat would show as a summary.
KEEP_ALL = "[[rules]]\nmatch = '^line'\naction = 'keep'\n"


def by_name(name):
    return [{"apiGroups": [""], "resources": ["pods", "pods/log"], "resourceNames": [name], "verbs": ["get"]}]


BY_SELECTOR = [
    {"apiGroups": [""], "resources": ["pods"], "verbs": ["get", "list", "watch"]},
    {"apiGroups": [""], "resources": ["pods/log"], "verbs": ["get"]},
]


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with single_node_cluster(tmp_path_factory.mktemp("node")) as started:
        yield started


class Writer:
    """A pod that writes numbered lines when told to."""

    def __init__(self, node, namespace, name, folder, first=1):
        self.node, self.namespace, self.name, self.folder = node, namespace, name, folder / f"{name}-{first}"
        self.numbers = range(first, first)
        self.folder.mkdir()
        node.start_pod(namespace, name, SCRIPT, self.folder, {"app": "writer"})
        self.logs = (
            node.logs / f"{namespace}_{name}_{node.cluster.pod(namespace, name)['metadata']['uid']}/main"
        )

    def write(self, count, padding=0, then=":"):
        first, self.numbers = self.numbers.stop, range(self.numbers.start, self.numbers.stop + count)
        (self.folder / "draft").write_text(f"say {first} {self.numbers[-1]} {'x' * padding}; {then}")
        (self.folder / "draft").rename(self.folder / "order")
        last = b"line %d " % self.numbers[-1]
        self.node.until(lambda: any(last in path.read_bytes() for path in self.logs.iterdir()))

    def rotate(self):
        """Waits for the new file. Only the last line passes the kubelet's limit, so the old one has all."""
        before, live = set(self.logs.glob("*.log.*[0-9]")), max(self.logs.glob("*.log"))
        self.write((MOST_LOG_BYTES - live.stat().st_size) // 1060 - 1, padding=1000)
        self.write(1, padding=MOST_LOG_BYTES - live.stat().st_size)
        self.node.until(
            lambda: (
                (new := set(self.logs.glob("*.log.*[0-9]")) - before) and new.pop().with_suffix("").exists()
            )
        )

    def await_restart(self):
        def status():
            return self.node.cluster.pod(self.namespace, self.name)["status"]["containerStatuses"][0]

        self.node.until(lambda: status()["restartCount"] == 1 and "running" in status()["state"])


class Wire:
    """A TCP relay to the API server, which can be cut."""

    def __init__(self, port):
        self._port, self._sockets, self.whole = port, [], True
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"https://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                if not self.whole:
                    near.close()
                    continue
                far = socket.create_connection(("127.0.0.1", self._port))
                self._sockets += [near, far]
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    def cut(self):
        self.whole = False
        for each in self._sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.cut()
        self._listener.shutdown(socket.SHUT_RDWR)
        for each in (self._listener, *self._sockets):
            each.close()


class Reading:
    """Successive runs of schedlog that share their state and their output."""

    def __init__(self, node, daemon, folder, wire):
        self.cluster, self.daemon, self.folder, self.wire = node.cluster, daemon, folder, wire
        self.output = folder / "output"
        self.output.touch()
        (folder / "config.toml").write_text(KEEP_ALL)

    def allow(self, namespace, rules):
        self.cluster.create_namespace(namespace)
        self.cluster.create_account(namespace, "schedlog", rules)
        (self.folder / "token").write_text(self.cluster.token(namespace, "schedlog"))

    def start(self, *source):
        folder = self.folder
        self.running = self.daemon(
            *source,
            "--config",
            folder / "config.toml",
            "--state-dir",
            folder / "state",
            "--output",
            self.output,
            "--kube-server",
            self.wire.url,
            "--kube-token-file",
            folder / "token",
            "--kube-ca-file",
            self.cluster.ca_file,
        )

    def stop(self, gaps=(0,)):
        metrics = self.running.metrics
        assert metrics("records_total") == metrics("records_total", outcome="forwarded"), "a line came twice"
        assert self.running.stop() == 0
        assert metrics("suspected_gaps_total") in gaps, self.running.stderr

    @property
    def numbers(self):
        return list(map(int, re.findall(r"^line (\d+)", self.output.read_text(), re.MULTILINE)))

    def catch_up(self, number):
        try:
            until(lambda: number in self.numbers, 60)
        except AssertionError:
            pytest.fail(f"no line {number} after {self.numbers[-3:]}:\n{self.running.stderr}")


@pytest.fixture
def reading(node, daemon, tmp_path):
    wire = Wire(node.cluster.port)
    yield Reading(node, daemon, tmp_path, wire)
    wire.close()


@pytest.mark.parametrize(
    ("namespace", "source", "rules"),
    [
        ("named", ("--pod", "named/a"), by_name("a")),
        ("selected", ("--pod-selector", "selected/app=writer"), BY_SELECTOR),
    ],
    ids=["name", "selector"],
)
def test_each_line_arrives_once(node, reading, tmp_path, namespace, source, rules):
    def write(count, **options):
        writer.write(count, **options)
        reading.catch_up(writer.numbers[-1])

    reading.allow(namespace, rules)
    reading.start(*source)
    writer = Writer(node, namespace, "a", tmp_path)
    write(100)
    write(1, padding=40_000)  # The runtime splits it.

    writer.rotate()
    write(100)

    reading.wire.cut()
    writer.write(100)
    reading.wire.whole = True
    write(100)

    reading.stop()
    writer.write(100)
    if namespace == "named":  # The container restarts behind our back.
        writer.write(100, then="exit 1")
        writer.await_restart()
        reading.start(*source)
    else:
        reading.start(*source)
        write(100, then="exit 1")
        writer.await_restart()
    write(100)

    node.cluster.delete_pod(namespace, "a")
    node.until(lambda: node.cluster.request("GET", f"/api/v1/namespaces/{namespace}/pods/a")[0] == 404)
    earlier, writer = writer, Writer(node, namespace, "a", tmp_path, first=10_000)
    write(100)
    reading.stop()
    assert reading.numbers == [*earlier.numbers, 0, *writer.numbers]
    assert f"line 101 {'x' * 40_000}\n" in reading.output.read_text()


def test_the_start_at_the_end_and_a_rotation_that_we_missed(node, reading, tmp_path):
    reading.allow("gap", by_name("a"))
    writer = Writer(node, "gap", "a", tmp_path)
    writer.write(10)
    reading.start("--pod", "gap/a", "--pod", "gap/other", "--start-at", "end")
    reading.running.said("gap/other: forbidden .* must allow get on pods")
    until(lambda: reading.running.metrics("source_up", source="gap/a"))
    writer.write(10)
    reading.catch_up(20)
    reading.wire.cut()
    writer.rotate()
    writer.write(10)
    reading.wire.whole = True
    reading.catch_up(writer.numbers[-1])
    reading.stop(gaps=(1,))
    assert reading.numbers == [*range(11, 21), *writer.numbers[-10:]]


def test_a_server_that_the_authority_did_not_sign_is_refused(node, daemon, tmp_path):
    (tmp_path / "token").write_text("unused")
    running = daemon(
        "--pod", "default/a", "--kube-server", node.cluster.url, "--kube-token-file", tmp_path / "token"
    )
    assert running.said("certificate verify failed.*check --kube-ca-file")


def test_following_the_kubelets_files(node, reading, tmp_path):
    reading.allow("files", [])
    source = ("--follow", f"{node.logs}/files_*/main/*.log")
    reading.start(*source)
    writer = Writer(node, "files", "a", tmp_path)
    writer.write(1, padding=40_000)
    reading.catch_up(1)
    writer.rotate()
    writer.write(100)
    reading.catch_up(writer.numbers[-1])
    reading.stop()
    writer.rotate()
    writer.write(100)
    reading.start(*source)
    reading.catch_up(writer.numbers[-1])
    reading.stop(gaps=(0, 1))  # The first rotated file was compressed meanwhile, and might have grown.
    assert reading.numbers == list(writer.numbers)
    assert f"line 1 {'x' * 40_000}\n" in reading.output.read_text()
