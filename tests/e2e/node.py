"""A real kubelet and containerd, in namespaces that keep them from touching the host. Needs root."""

import ctypes
import hashlib
import io
import json
import os
import platform
import signal
import subprocess
import tarfile
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.e2e.cluster import control_plane
from tests.e2e.tools import Child, need, run, unavailable

NAME = "127.0.0.1"
IMAGE = "localhost/busybox:test"
MOST_LOG_BYTES = 256 * 1024
CLONE_NEWNET = 0x40000000
UNSHARE = ["--mount", "--uts", "--ipc", "--pid", "--fork", "--kill-child", "--mount-proc"]

CONTAINERD = """
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{image}"
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
containerd.snapshotter = "native"
cni.conf_dir = "/run/cni"
"""

# The kubelet insists on some host-wide sysctls, so it is shown files that already hold them.
BOOT = """
set -eu
cd "$1"
for folder in /run /var/log /var/lib; do mount -t tmpfs tmpfs $folder; done
mount --bind /proc/sys /proc/sys
mount -o remount,bind,ro /proc/sys
for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
  file=$(mktemp -p /run)
  echo "${setting#*=}" >"$file"
  mount --bind "$file" "/proc/sys/${setting%=*}"
done
containerd --config containerd.toml &
until [ -S /run/containerd/containerd.sock ]; do sleep 0.1; done
ctr -n k8s.io images import --snapshotter native image.tar
kubelet --config kubelet.json --kubeconfig "$2" --hostname-override 127.0.0.1 &
wait $!
"""


class Node:
    def __init__(self, cluster, logs, child):
        self.cluster, self.logs, self.until = cluster, logs, child.until

    def start_pod(self, namespace, name, script, folder, labels=None):
        """Runs a shell script, which sees `folder` as /shared."""
        container = {
            "name": "main",
            "image": IMAGE,
            "imagePullPolicy": "Never",
            "command": ["/bin/sh", "-c", script.replace("$", "$$")],
            "volumeMounts": [{"name": "shared", "mountPath": "/shared"}],
        }
        self.cluster.create_pod(
            namespace,
            name,
            labels=labels,
            containers=[container],
            nodeName=NAME,
            hostNetwork=True,
            enableServiceLinks=False,
            terminationGracePeriodSeconds=1,
            volumes=[{"name": "shared", "hostPath": {"path": str(folder)}}],
        )
        self.until(lambda: self.cluster.pod(namespace, name)["status"]["phase"] == "Running")


@contextmanager
def private_network():
    """This thread, and the threads and processes that it starts, get a loopback of their own."""
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as original:
        if libc.unshare(CLONE_NEWNET):
            unavailable(f"a kubelet needs root and namespaces: {os.strerror(ctypes.get_errno())}")
        try:
            run("ip", "link", "set", "lo", "up")
            yield
        finally:
            assert libc.setns(original.fileno(), CLONE_NEWNET) == 0


def archive(files, links=()):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(data), 0o755
            tar.addfile(entry, io.BytesIO(data))
        for name in links:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = tarfile.SYMTYPE, "busybox"
            tar.addfile(entry)
    return buffer.getvalue()


def busybox_image():
    layer = archive({"bin/busybox": Path(need("busybox")).read_bytes()}, ["bin/sh", "bin/sleep"])
    config = {
        "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
        "os": "linux",
        "config": {"Cmd": ["/bin/sleep", "86400"], "Env": ["PATH=/bin"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [IMAGE], "Layers": ["layer.tar"]}]
    return archive(
        {
            "layer.tar": layer,
            "config.json": json.dumps(config).encode(),
            "manifest.json": json.dumps(manifest).encode(),
        }
    )


def kubelet_config(logs):
    return {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "address": NAME,
        # Only this test can reach its network.
        "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        "cgroupsPerQOS": False,
        "enforceNodeAllocatable": [],
        "evictionHard": {"memory.available": "1Mi"},
        "failSwapOn": False,
        "featureGates": {"KubeletInUserNamespace": True},
        "makeIPTablesUtilChains": False,
        "oomScoreAdj": 0,
        "resolvConf": "",
        "volumePluginDir": "/run/volume-plugins",
        "podLogsDir": str(logs),
        "containerLogMaxSize": str(MOST_LOG_BYTES),
        "containerLogMonitorInterval": "3s",
    }


def cgroups():
    """The runtime's, innermost first. No namespace hides these from the host."""
    root = Path("/sys/fs/cgroup")
    tops = [*root.glob("k8s.io"), *root.glob("*/k8s.io")]
    return [Path(folder) for top in tops for folder, _, _ in os.walk(top, topdown=False)]


def remove_cgroups(keep):
    for folder in cgroups():
        if folder not in keep:
            with suppress(OSError):  # It is in use, so it is not ours.
                folder.rmdir()


@contextmanager
def single_node_cluster(folder):
    for program in ("kubelet", "containerd", "ctr", "runc"):
        need(program)
    logs, existing = folder / "pods", set(cgroups())
    logs.mkdir()
    (folder / "image.tar").write_bytes(busybox_image())
    (folder / "containerd.toml").write_text(CONTAINERD.format(image=IMAGE))
    (folder / "kubelet.json").write_text(json.dumps(kubelet_config(logs)))
    with private_network(), control_plane(folder) as cluster:
        child = Child(
            folder / "node.log", "unshare", *UNSHARE, "sh", "-c", BOOT, "boot", folder, cluster.kubeconfig()
        )
        try:
            child.until(lambda: cluster.request("GET", f"/api/v1/nodes/{NAME}")[0] == 200)
            yield Node(cluster, logs, child)
        finally:
            # A PID namespace's first process is reaped only after all the others have gone.
            pid = child.process.pid
            with suppress(OSError, subprocess.TimeoutExpired):
                for first in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
                    os.kill(int(first), signal.SIGKILL)
                child.process.wait(30)
            child.stop()
            remove_cgroups(existing)
