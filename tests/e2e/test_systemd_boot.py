"""The unit under a running systemd, in namespaces and on an overlay that spare the host. Needs root."""

import os
import secrets
import sys
import sysconfig
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.e2e.tools import Child, need, run, unavailable
from tests.helpers import ROOT, until

UNIT = "schedlog@slurmctld"
UNSHARE = ["--cgroup", "--mount", "--net", "--uts", "--ipc", "--pid", "--fork", "--kill-child"]
JOIN_CGROUP = 'echo $$ >"$0/cgroup.procs" && exec unshare "$@"'

# This Python may be under /root, which the unit hides, so it is shown again under /opt.
BOOT = """
set -eu
mount -t tmpfs -o mode=755 tmpfs "$FOLDER"
cd "$FOLDER"
mkdir upper work root
mount -t overlay -o lowerdir=/,upperdir=upper,workdir=work overlay root
cd root
for folder in dev run tmp opt var/lib var/log etc/systemd; do mount -t tmpfs -o mode=755 tmpfs $folder; done
mkdir -p dev/pts dev/shm etc/systemd/system opt/python opt/packages opt/source opt/schedlog/bin
cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty dev
ln -s pts/ptmx dev/ptmx
mount -t devpts -o newinstance devpts dev/pts
mount -o bind,ro "$PYTHON" opt/python
mount -o bind,ro "$PACKAGES" opt/packages
cp -r "$SOURCE/sidecar" "$SOURCE/deploy" opt/source
chmod -R a+rX opt/source
mount -t proc proc proc
mount -o bind,ro proc/sys proc/sys
mount -t sysfs -o ro sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
pivot_root . mnt
cd /
umount -l /mnt
mount --make-rshared /

cat >/opt/schedlog/bin/schedlog <<END
#!/bin/sh
export LD_LIBRARY_PATH=/opt/python/lib PYTHONPATH=/opt/source:/opt/packages
exec /opt/python/bin/$PROGRAM -m sidecar "\\$@"
END
chmod 755 /opt/schedlog/bin/schedlog
rm -rf /lib/systemd/system/*.wants /lib/systemd/system-generators
ln -s /dev/null /etc/systemd/system/systemd-journald-audit.socket
printf '[Journal]\\nReadKMsg=no\\n' >/etc/systemd/journald.conf
printf '[Unit]\\nWants=systemd-journald.service\\n' >/etc/systemd/system/bare.target
echo isolated
exec setpriv --bounding-set -sys_module,-sys_time env -i container=other /lib/systemd/systemd --unit=bare.target
"""

# The guide's steps, with logs that only the group can read, and a secret that only root can.
INSTALL = """
groupadd -f slurm
install -d -g slurm -m 750 /var/log/slurm
echo '[2026-12-25T10:00:00.000] error: only the group reads this' >/var/log/slurm/slurmctld.log
chgrp slurm /var/log/slurm/slurmctld.log
chmod 640 /var/log/slurm/slurmctld.log

cd /opt/source/deploy/systemd
install -D -m 644 slurmctld.toml /etc/schedlog/slurmctld.toml
cp -r schedlog@.service schedlog@slurmctld.service.d /etc/systemd/system/

(umask 077; echo secret >/etc/schedlog/loki)
echo LoadCredential=loki:/etc/schedlog/loki >>/etc/systemd/system/schedlog@slurmctld.service.d/group.conf
cat >>/etc/schedlog/slurmctld.toml <<END
shutdown_timeout = 1
sinks = [
  { type = "stdout" },
  { type = "file", path = "/var/log/schedlog/slurmctld/clean.log" },
  { type = "loki", url = "http://127.0.0.1:3100", token_file = "/run/credentials/schedlog@slurmctld.service/loki" },
]
END
systemctl daemon-reload
"""


@contextmanager
def own_cgroup():
    """systemd takes over all that is below the one it starts in."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    top = next((path for _, path, kind, *_ in mounts if kind == "cgroup2"), None)
    if os.geteuid() or not top or not os.access(top, os.W_OK):
        unavailable("a running systemd needs root and a writable cgroup2")
    current = Path("/proc/self/cgroup").read_text().rpartition("0::")[2].strip()
    cgroup = Path(f"{top}{current}/schedlog-{secrets.token_hex(4)}")

    def removed():
        with suppress(OSError):  # Busy, until its last process has died.
            for folder, _, _ in os.walk(cgroup, topdown=False):
                os.rmdir(folder)
        return not cgroup.exists()

    cgroup.mkdir()
    try:
        yield cgroup
    finally:
        until(removed)


@pytest.fixture
def machine(tmp_path):
    """Runs a script as that machine's root."""

    def shell(script):
        pid = child.process.pid
        spaces = f"--target={pid}", "--mount", "--net", f"--pid=/proc/{pid}/ns/pid_for_children"
        return run("nsenter", *spaces, "sh", "-ec", script).strip()

    need("systemctl")
    (folder := tmp_path / "machine").mkdir()
    env = {
        "FOLDER": str(folder),
        "SOURCE": str(ROOT),
        "PYTHON": sys.base_prefix,
        "PROGRAM": f"python{sysconfig.get_python_version()}",
        "PACKAGES": sysconfig.get_path("purelib"),
    }
    with (
        own_cgroup() as cgroup,
        Child(
            tmp_path / "boot", "sh", "-c", JOIN_CGROUP, cgroup, *UNSHARE, "sh", "-c", BOOT, env=env
        ) as child,
    ):
        # Any earlier, a script would reach the host.
        child.until(lambda: "isolated\n" in child.log.read_text())
        child.until(lambda: shell("systemctl is-system-running || true") == "running")
        yield shell


def test_an_instance_works_inside_its_sandbox(machine):
    def show(name):
        return machine(f"systemctl show --value -p {name} {UNIT}")

    machine(INSTALL)
    machine(f"systemctl enable --now {UNIT} || {{ journalctl -u {UNIT}; false; }}")
    until(lambda: "only the group" in machine(f"journalctl -u {UNIT} -p err"))
    until(lambda: "only the group" in machine("cat /var/log/schedlog/slurmctld/clean.log"))
    machine("test -s /var/lib/schedlog/slurmctld/state.sqlite")

    machine(f"systemctl reload {UNIT}")
    until(lambda: "reloaded the" in machine(f"journalctl -u {UNIT}") and show("ActiveState") == "active")
    machine(f"echo junk >/etc/schedlog/slurmctld.toml; ! systemctl reload {UNIT}")
    assert show("ActiveState") == "active"

    machine(f"! systemctl restart {UNIT}")
    assert (show("ActiveState"), show("ExecMainStatus")) == ("failed", "2")  # Not waiting for another try.
