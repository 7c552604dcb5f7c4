"""`--notices owner`: what it says, and what `report` and `why` make of that."""

import json
import re

import pytest
from msgspec.structs import replace

from sidecar.app import settings
from sidecar.model.errors import UsageError
from sidecar.views import owner_wording
from tests.helpers import ROOT, Core, bound, fixture, klog, no_fit, schedlog, sized
from tests.rig import Rig
from tests.sources.test_follow import append

ALL = [f"{p.parent.name}/{p.name[:-7]}" for p in sorted((ROOT / "tests/fixtures").glob("*/*.log.xz"))]
SOME = ["kube-scheduler/edge-v3-text", "kueue/kueue-main-level2", "slurm/schedlog.sched", "volcano/1.8.0-v3"]
GPUS = "3 Insufficient nvidia.com/gpu"
TAINTS = "3 node(s) had untolerated taint(s)"


def rollout(pods, reason=GPUS, at=0):
    return [no_fit(f"a/web-{n}", reason, at) for n in pods]


def heads(core):
    return [message.split(" | ")[0] for message in core.messages("notice")]


def groups(core):
    """Of those that were refused: how many for each cause, and since when their owner has waited."""
    found = {}
    for tracker in core.pipeline.board.trackers.values():
        for w in tracker.failed.values():
            found.setdefault((w.owner, w.diagnosis.verdict, w.diagnosis.resources), []).append(w.owner_since)
    return {key: len(s) for key, s in found.items()}, {key: min(s) for key, s in found.items()}


def forms(core):
    return {"text": core.text, "json": list(map(json.dumps, core.objects()))}


def test_the_first_goes_at_once_and_the_rest_are_one_line():
    core = Core(notices="owner", events=True).feed(*rollout(range(200))).wait(1)
    [first] = core.messages("notice")
    assert "a/web-0 is waiting: " in first
    assert " | owner a/web | capacity (nvidia.com/gpu) | It lacks nvidia.com/gpu" in first
    assert heads(core.wait(60))[1:] == ["owner a/web has 200 waiting, for 0.0s (199 new)"]
    count = core.objects("notice")[1]
    assert (count["workload"], count["owner"], count["count"], count["waiting"]) == (None, "a/web", 199, 200)
    assert len({event["workload"] for event in core.events()}) == 200
    assert len(core.feed(*rollout(range(200), at=70)).wait(200).messages("notice")) == 2


def test_a_new_cause_is_news_once():
    core = Core(notices="owner").feed(*rollout(range(9)), *rollout(range(3, 6), TAINTS, 1)).wait(1)
    assert [head.split(":")[0] for head in heads(core)] == [
        "a/web-0 is waiting",
        "a/web-3 is waiting for another reason",
    ]
    assert groups(Core().run(*core.wait(60).text))[0] == groups(core)[0]


def test_it_says_when_an_owner_no_longer_waits():
    core = (
        Core(notices="owner").feed(*rollout(range(9)), *(bound(f"a/web-{n}", 70) for n in range(9))).wait(1)
    )
    assert core.messages("notice")[-1].endswith("| owner a/web no longer waits (9 scheduled)")
    assert all(groups(Core().run(*lines))[0] == {} for lines in forms(core).values())


def test_an_owner_that_comes_and_goes_is_counted():
    core = Core(notices="owner").run(*(x for n in range(50) for x in (*rollout([n]), bound(f"a/web-{n}", 0))))
    assert heads(core)[3:] == ["owner a/web no longer waits (49 scheduled, 48 new)"]


@pytest.mark.parametrize("name", sized(SOME, ALL))
def test_the_same_groups(name):
    core = Core(notices="owner").run(fixture(name))
    counts, since = groups(core)
    real = {w.workload for tracker in core.pipeline.board.trackers.values() for w in tracker}
    for form, lines in forms(core).items():
        again = Core(notices="owner").run(*lines)
        assert groups(again) == (counts, pytest.approx(since, abs=0.11, rel=0)), form
        assert {
            w.workload
            for t in again.pipeline.board.trackers.values()
            for w in t.failed.values()
            if not w.unnamed
        } <= real
        assert again.pipeline.stats.notices == 0


@pytest.mark.parametrize("form", ["text", "json"])
@pytest.mark.heavy
def test_an_excerpt_has_the_whole_count_and_no_name_is_made_up(tmp_path, form):
    core = Core(notices="owner").run(*rollout(range(30)), *rollout(range(30, 50), at=100))
    (path := tmp_path / "clean.log").write_text(forms(core)[form][-1] + "\n")
    [group] = json.loads(schedlog("report", "--json", str(path)).stdout)["waiting"]["groups"]
    assert (group["owner"], group["count"], group["oldest_seconds"]) == ("a/web", 50, 100)
    assert group["diagnosis"]["fix"] == core.objects("notice")[0]["diagnosis"]["fix"]
    for command in (["report"], ["why"], ["why", "web"], ["why", "wbe"]):
        for flags in ([], ["--json"]):
            said = schedlog(
                *command, *flags, *(["--file"] if command[0] == "why" else []), str(path)
            ).stdout.decode()
            assert "by owner" in said
            assert not re.search(r"unnamed \d", said)


@pytest.mark.parametrize("killed", [False, True])
def test_counts_survive_a_restart(tmp_path, killed):
    append(log := tmp_path / "app.log", *rollout(range(9)))
    rig = Rig(tmp_path, "app.log", notices="owner").catch_up()
    assert rig.engine.checkpoint()
    (rig.kill if killed else rig.stop)()
    append(log, *rollout(range(12), at=5))
    rig.start().catch_up().stop()
    told = [row for row in rig.delivered if row["kind"] == "notice"]
    assert sum(" is waiting" in row["message"] for row in told) == 1
    assert (sum(row.get("count", 1) for row in told), told[-1]["waiting"]) == (12, 12)


def test_a_reload_switches_either_way_and_announces_nobody_anew():
    core = Core().feed(*rollout(range(3))).wait(1)
    core.pipeline.configure(replace(core.pipeline.config, notices="owner"))
    core.feed(*rollout(range(9), at=2)).wait(1)
    core.pipeline.configure(core.pipeline.config)
    core.run(*rollout(range(10), at=4), bound("a/web-5", 5))
    assert [head.split()[0] for head in heads(core)[3:]] == ["owner", "a/web-9", "a/web-5"]
    assert groups(Core().run(*core.text))[0] == groups(core)[0]


@pytest.mark.parametrize(
    ("word", "value"), [("owner", "owner"), ("true", True), ("False", False), ("0", False)]
)
def test_the_setting(word, value):
    assert settings.load(None, {"SCHEDLOG_NOTICES": word}, {}).notices == value
    assert settings.load(None, {}, {"notices": word}).notices == value


def test_a_wrong_setting_names_the_choices():
    with pytest.raises(UsageError, match='--notices: expected true, false or "owner"'):
        settings.load(None, {}, {"notices": "onwer"})


def test_a_name_may_hold_the_separator():
    assert owner_wording.read(owner_wording.cleared("a | b", {}))[1].owner == "a | b"


def test_late_summaries_are_no_step_back_but_misjoined_notices_are(tmp_path):
    chatter = [klog(f"{word} ticked {n}", at=at) for at, word in enumerate("abcde") for n in range(20)]
    early = Core(notices="owner", window=600).run(*chatter, *rollout(range(9), at=300)).text
    late = Core(notices="owner").run(*rollout(range(9), at=900)).text
    for lines, warned in ((early + late, False), (late + early, True)):
        (path := tmp_path / "clean.log").write_text("\n".join([*lines, ""]))
        assert (b"steps back" in schedlog("report", path).stdout) == warned


def test_a_late_repeat_starts_no_wait_for_an_owner_that_no_longer_waits():
    core = Core(notices="owner").run(*rollout(range(9)), *(bound(f"a/web-{n}", 5) for n in range(9)))
    assert groups(Core().run(*core.text, *rollout([7], at=1)))[0] == {}


@pytest.mark.parametrize("pushed_out", [False, True])
def test_owners_that_went_in_one_window_do_not_pile_up(monkeypatch, pushed_out):
    monkeypatch.setattr("sidecar.views.owner_notices.MOST_IN_WINDOW", 20)
    core = Core(notices="owner", limits={"workloads": 10})
    for number in range(100):
        core.feed(no_fit(f"a/web{number}-0"), *[bound(f"a/web{number}-0")] * (not pushed_out))
    kept = core.wait(1).pipeline.notices.by_owner
    assert len(kept._owners) + len(kept._cleared) <= 30
    assert core.metrics("limit_hits_total", limit="notices") == 4
    ends = [text for text in core.finish().messages("notice") if "no longer waits" in text]
    assert len(ends) == (90 if pushed_out else 100)
