"""The unit, as systemd's own tools see it. test_systemd_boot.py starts it."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.e2e.tools import ENVIRONMENT, Child, need
from tests.helpers import ROOT, environment

SHIPPED = ROOT / "deploy/systemd"
TEMPLATE = "schedlog@.service"
INSTANCES = ["slurmctld", "resourcemanager", "spark"]


@pytest.fixture
def units(tmp_path):
    """A copy whose commands exist on this machine."""
    folder = shutil.copytree(SHIPPED, tmp_path / "units")
    edit(folder / TEMPLATE, "/opt/schedlog/bin", str(Path(sys.executable).parent))
    return folder


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def analyze(units, instance, *arguments):
    """The exit status and all that was said, since a misspelt setting is only a warning."""
    done = subprocess.run(
        [need("systemd-analyze"), *arguments, units / f"schedlog@{instance}.service"],
        capture_output=True,
        text=True,
        env=ENVIRONMENT,
        timeout=60,
    )
    return done.returncode, done.stdout + done.stderr


def verify(units, instance):
    return analyze(units, instance, "verify", "--recursive-errors=no")


def exposure(units, instance):
    _, report = analyze(units, instance, "security", "--offline=true")
    return float(re.search(r"Overall exposure level for \S+: ([\d.]+)", report)[1])


@pytest.mark.parametrize("instance", INSTANCES)
def test_an_instance_is_valid_and_hardened(units, instance):
    assert verify(units, instance) == (0, "")
    assert exposure(units, instance) <= 2.5


@pytest.mark.parametrize("instance", INSTANCES)
def test_verify_sees_a_mistake_in_a_drop_in(units, instance):
    edit(units / f"schedlog@{instance}.service.d/group.conf", "SupplementaryGroups", "SupplementaryGroup")
    assert "SupplementaryGroup" in verify(units, instance)[1]


def test_the_score_sees_a_unit_that_runs_as_root(units):
    edit(units / TEMPLATE, "DynamicUser=yes", "")
    assert exposure(units, "slurmctld") > 2.5


def test_the_units_commands_start_and_reload_the_daemon(units, tmp_path):
    def commands(setting, **variables):
        text = (units / TEMPLATE).read_text()
        for old, new in {"/etc/schedlog": units, "%i": "own", "%S": tmp_path, **variables}.items():
            text = text.replace(old, str(new))
        return [shlex.split(line) for line in re.findall(rf"^{setting}=(.*)", text, re.MULTILINE)]

    def reload():
        steps = commands("ExecReload", **{"$MAINPID": child.process.pid})
        return all(subprocess.run(step, env=environment(), timeout=60).returncode == 0 for step in steps)

    config = units / "own.toml"
    config.write_text(f'follow = "{tmp_path}/scheduler.log"\nlisten = "127.0.0.1:0"\n')
    with Child(tmp_path / "journal", *commands("ExecStart")[0], env={"PYTHONPATH": str(ROOT)}) as child:
        child.until(lambda: "listening on" in child.log.read_text())
        assert (tmp_path / "schedlog/own/state.sqlite").exists()
        assert reload()
        child.until(lambda: "reloaded" in child.log.read_text())
        config.write_text("not toml")
        assert not reload()
        child.process.terminate()
        assert child.process.wait(30) == 0
