"""The notices and metrics that log lines lead to, as workloads wait and expire."""

import pytest

from sidecar.model.observations import Arrived, Gone, Placed, Refused, Renamed
from sidecar.model.reason import CAPACITY, shortage
from sidecar.model.sighting import Moment
from sidecar.schedulers.kube_scheduler import reasons as kube_reasons
from tests.helpers import START, Core, bound, klog, no_fit, sized

GPU = "nvidia.com/gpu"


def test_notices_follow_a_wait_from_start_to_end():
    reasons = "1 Insufficient cpu, 2 node(s) were unschedulable"
    core = Core().run(no_fit("a/b", reasons), no_fit("a/b", reasons, 5), bound("a/b", 285))
    assert [line for line in core.text if "schedlog:0" in line] == [
        klog(f"[schedlog] a/b is waiting: 0/3 nodes are available: {reasons}", 0, "W", "schedlog:0"),
        klog("[schedlog] a/b was scheduled on worker-1 after 4m45s", 285, "I", "schedlog:0"),
    ]
    assert core.metrics("wait_duration_seconds_sum", resource="cpu") == 285
    assert core.metrics("wait_duration_seconds_bucket", le="300.0") == 1
    assert core.metrics("wait_duration_seconds_bucket", le="60.0") == 0


def test_node_counts_and_order_do_not_make_a_new_reason():
    core = Core().run(
        no_fit("a/b", "1 Insufficient cpu, 2 Too many pods"),
        no_fit("a/b", "1 Too many pods, 2 Insufficient cpu"),
    )
    assert len(core.objects("notice")) == 1


def test_the_first_change_goes_out_at_once_and_the_latest_at_the_close():
    core = Core().feed(*(no_fit("a/b", f"3 Insufficient {r}") for r in ("cpu", "memory", "x", "y"))).wait(1)
    assert [m.split()[-1] for m in core.messages("notice")] == ["cpu", "memory"]
    notices = core.wait(60).objects("notice")
    assert [(o["level"], o["message"].split()[-1]) for o in notices[1:]] == [
        ("info", "memory"),
        ("info", "y"),
    ]


def test_notices_past_the_cap_are_counted_in_one_line():
    core = Core(limits={"notices": 10}).run(*(no_fit(f"a/{n}") for n in range(25)))
    assert len(core.objects("notice")) == 11
    assert core.messages("notice")[-1].startswith("15 more notices")


def test_notices_can_be_turned_off():
    core = Core(notices=False).run(no_fit("a/b"))
    assert (core.objects("notice"), core.metrics("short_workloads")) == ([], 1)


def test_gauges_and_counters_of_a_shortage():
    both = f"1 Insufficient cpu, 3 Insufficient {GPU}"
    m = (
        Core()
        .run(no_fit("ml/a"), no_fit("ml/a", both, 10), no_fit("ml/b", "3 node(s) were unschedulable", 30))
        .metrics
    )
    assert m.by("insufficient_resource_events_total", "resource") == {"cpu": 2, GPU: 1}
    assert m.by("shortages_started_total", "resource") == {"cpu": 1, GPU: 1}
    assert m.by("short_workloads", "resource") == {"cpu": 1, GPU: 1}
    assert m.by("bottleneck_workloads", "resource") == {GPU: 1}
    assert m.by("oldest_shortage_seconds", "resource") == {"cpu": 30, GPU: 20}
    assert m.by("waiting_workloads", "state") == {"shortage": 1, "blocked": 1}
    assert m("oldest_wait_seconds", state="shortage", workload_namespace="ml") == 30
    assert m("last_shortage_timestamp_seconds", resource=GPU) == START.timestamp() + 10
    assert m("resource_shortfall") is None


def test_a_wait_keeps_its_age_when_another_replica_takes_over():
    core = Core().feed(no_fit("a/b"), source="one").wait(1).feed(no_fit("a/b", at=100), source="two").wait(1)
    assert core.metrics("oldest_wait_seconds") == 100
    assert len(core.objects("notice")) == 1


def test_an_unmentioned_waiter_expires_while_the_scheduler_works():
    work = [no_fit("a/kept", at=second) for second in range(0, 1000, 50)]
    core = Core().run(no_fit("a/deleted"), *work)
    assert [e["workload"] for e in core.events("expired")] == ["a/deleted"]
    assert core.metrics("short_workloads") == 1


def test_a_silent_or_hung_scheduler_expires_nobody():
    probes = [klog('"HTTP" verb="GET" URI="/healthz"', second) for second in range(0, 7200, 10)]
    arrivals = [klog(f'"Add event for unscheduled pod" pod="a/{n}"', 7200 + 60 * n) for n in range(30)]
    core = Core().feed(no_fit("a/b"), *probes, *arrivals).wait(86_400).run(bound("a/other", 93_600))
    assert core.metrics("short_workloads") == 1


@pytest.mark.parametrize("wild", [-90 * 86_400, 90 * 86_400])
def test_one_wild_stamp_neither_expires_nor_ages_a_waiter(wild):
    core = Core().run(no_fit("a/b"), no_fit("a/c", at=wild), bound("a/y", 20), bound("a/z", wild))
    assert (core.metrics("short_workloads"), core.metrics("oldest_wait_seconds")) == (2, 20)


def test_known_resources_are_exported_at_zero_before_any_input():
    for resource in ("cpu", "memory", GPU):
        assert (
            Core().metrics(
                "insufficient_resource_events_total", scheduler="kube-scheduler", resource=resource
            )
            == 0
        )


def test_counters_outlive_a_day_of_idleness():
    core = Core().feed(no_fit("a/b"), bound("a/b")).wait(1).wait(86_400)
    assert core.metrics("insufficient_resource_events_total", workload_namespace="a") == 1


def test_series_stay_under_the_cap_with_exact_totals_and_a_gpu_shortage_still_says_gpu():
    pods, cap = sized((1000, 200), (100_000, 5000))
    kept = pods // 2
    core = Core(notices=False, limits={"workloads": kept} | sized({"series": cap}, {}))
    core.feed(*(no_fit(f"ns{n}/p", f"3 Insufficient example.com/r{n}") for n in range(pods)))
    m = core.run(no_fit("late/p", f"3 Insufficient {GPU}")).metrics
    assert len(m.series("insufficient_resource_events_total")) <= cap
    assert len(m.series("waiting_workloads")) <= cap
    assert m("insufficient_resource_events_total") == pods + 1
    assert len(m.series("insufficient_resource_events_total", resource="_overflow_")) == 1
    assert m("short_workloads", resource=GPU, workload_namespace="_overflow_") == 1
    assert (m("waiting_workloads"), m("limit_hits_total", limit="workloads")) == (kept, kept + 1)


def test_a_label_cannot_forge_a_metric():
    line = no_fit(r"x\"} 1\nschedlog_forged{a=\"\\/pod")
    m = Core().run(line).metrics
    assert (m("forged"), m("short_workloads")) == (None, 1)


def test_a_backlog_is_catching_up_and_a_wrong_zone_is_not():
    core = Core().feed(*(klog("old", second - 7200) for second in range(100)))
    assert core.metrics("catching_up") == 1
    for second in range(100, 110):
        core.wait(1).feed(klog("live", second - 7200))
    assert core.metrics("catching_up") == 0


def test_an_adapter_error_is_counted_and_the_record_goes_on_unchanged(monkeypatch):
    monkeypatch.setattr(kube_reasons, "_parse", lambda text: 1 / 0)
    core = Core()
    core.expect_adapter_errors = True
    assert core.run(no_fit("a/b")).text == [no_fit("a/b")]
    assert core.metrics("adapter_errors_total", scheduler="kube-scheduler") == 1


@pytest.mark.parametrize("wild", [-80 * 86_400, -86_400, 86_400])
@pytest.mark.parametrize("place", [0, 1])
def test_a_wait_that_begins_on_a_wild_stamp_gets_a_sane_age(wild, place):
    lines = [no_fit("a/p"), no_fit("a/p", at=2), no_fit("a/q", at=3), no_fit("a/q", at=4)]
    lines.insert(place, no_fit("a/q", at=wild))
    believable = (wild, place) == (-86_400, 0)  # Nothing tells this from a quiet day.
    assert Core().run(*lines).metrics("oldest_shortage_seconds") in ([86_404] if believable else [2, 4])


def test_a_wait_of_days_is_believed():
    assert Core().run(no_fit("a/b"), bound("a/b", 4 * 86_400)).messages("notice")[-1].endswith("after 4d0h")


CPU = shortage(CAPACITY, ["cpu"])


def by_hand(*lines):
    """A core that has read the lines and reached second 30, its tracker, and a sighting in that second."""
    core = Core().feed(*lines, klog("tick", 30)).wait(1)
    at = Moment(next(iter(core.pipeline.origins)), START.timestamp() + 30)
    return core, core.pipeline.board.trackers["kube-scheduler"], at


def test_a_renamed_waiter_keeps_its_age_and_is_announced_under_the_new_name():
    core, tracker, _ = by_hand(no_fit("a/old"))
    tracker.observe(Renamed("a/old", "b/new"))
    assert core.metrics.by("short_workloads", "workload_namespace") == {"b": 1}
    core.run(no_fit("b/new", at=40))
    assert (core.metrics("oldest_shortage_seconds"), core.metrics("shortages_started_total")) == (40, 1)
    assert [o["workload"] for o in core.objects("notice")] == ["a/old", "a/old", "b/new"]
    assert core.messages("notice")[1] == "a/old is no longer tracked under this name"


def test_renaming_onto_a_waiter_leaves_one():
    core, tracker, _ = by_hand(no_fit("a/old"), no_fit("a/new"))
    tracker.observe(Renamed("a/old", "a/new"))
    assert (list(tracker.failed), core.metrics("waiting_workloads")) == (["a/new"], 1)


def test_a_requeued_waiter_keeps_its_age_and_its_end_is_told():
    core, tracker, at = by_hand(no_fit("a/b"))
    tracker.observe(Arrived(at, "a/b", reason_lapsed=True))
    assert core.metrics.by("waiting_workloads", "state") == {"queued": 1}
    assert not core.metrics("short_workloads")
    assert core.run(bound("a/b", 50)).messages("notice")[1:] == ["a/b was scheduled on worker-1 after 50.0s"]


@pytest.mark.parametrize(("kind", "told"), [(Placed, "was scheduled"), (Gone, "is gone")])
def test_marking_and_ending_give_notices_and_no_events(kind, told):
    core, tracker, at = by_hand()
    tracker.observe(Refused(at, "a/b", CPU, counted=False))
    assert core.metrics("short_workloads") == 1
    tracker.observe(kind(at, "a/b", counted=False))
    assert core.finish().messages("notice") == ["a/b is waiting: Insufficient cpu", f"a/b {told} after 0.0s"]
    assert (core.events(), len(tracker)) == ([], 0)


def test_a_failure_can_name_a_workload_that_does_not_wait():
    core, tracker, at = by_hand()
    for _ in range(2):
        tracker.observe(Refused(at, "a/b", CPU, waits=False))
    assert core.finish().messages("notice") == ["a/b had a failed attempt: Insufficient cpu"]
    assert ([e["workload"] for e in core.events()], len(tracker)) == (["a/b", "a/b"], 0)


@pytest.mark.parametrize(("stale_after", "left"), [(3 * 86_400, 1), (86_400, 0)])
def test_a_queued_waiter_lasts_as_long_as_a_failed_one(stale_after, left):
    work = [bound("a/other", hour * 3600) for hour in range(48)]
    core = Core(stale_after={"kube-scheduler": stale_after})
    core.run(klog('"Add event for unscheduled pod" pod="a/b"'), *work)
    assert len(core.pipeline.board.trackers["kube-scheduler"]) == left


def test_plain_retries_count_the_same_when_nobody_reads_the_events():
    lines = [
        x
        for at in range(5)
        for x in (klog('"Attempting to schedule pod" pod="a/b"', at), no_fit("a/b", at=at + 0.5))
    ]
    m = Core(events=False).run(*lines).metrics
    assert m.by("scheduling_events_total", "kind") == {"attempt": 5, "shortage": 5}
    assert (m("insufficient_resource_events_total"), m("shortages_started_total")) == (5, 1)
    assert m("last_shortage_timestamp_seconds") == START.timestamp() + 4.5


@pytest.mark.parametrize("last", [[], [""], ["no header"], ["I1399 10:00:00.000000 1 a.go:1] no such day"]])
def test_a_last_line_with_no_time_leaves_now_where_it_was(last):
    core = Core().run(no_fit("a/b", at=0.25), klog("later", 5.75), *last)
    assert core.metrics("oldest_wait_seconds") == 5.5


def test_a_retry_with_a_wild_stamp_leaves_the_wait_its_age():
    core = Core().run(*(no_fit("a/b", at=at) for at in (0, 300, -86_400, 600)))
    assert (core.metrics("oldest_wait_seconds"), core.metrics("oldest_shortage_seconds")) == (600, 600)


@pytest.mark.parametrize("line", [klog, bound])
def test_another_sources_backlog_expires_nobody(line):
    core = Core().feed(no_fit("a/b"))
    for second in range(1, 9):
        backlog = (line("a/old", second * 1000 + n - 86_400) for n in range(0, 1000, 10))
        core.wait(1).feed(*backlog, source="backlog").feed(bound(f"a/{second}", second))
    assert (core.events("expired"), core.metrics("short_workloads")) == ([], 1)


def test_a_folded_waiter_that_changes_is_no_new_hit_of_the_cap_on_series():
    core, hits = Core(limits={"series": 200}), []
    for count in (2, 3):
        core.feed(*(no_fit(f"team-{n}/a", f"{count} Insufficient cpu") for n in range(300))).wait(1)
        hits.append(core.metrics("limit_hits_total", limit="series"))
    assert hits[0] == hits[1] > 0
    assert core.metrics("diagnosed_workloads") == 300
