"""The caps in bytes, at a small scale. `python -m benchmarks.abuse full` has the full size."""

import gc
import sqlite3
import sys
from itertools import islice
from types import FunctionType, ModuleType

import msgspec
import pytest

from benchmarks import fill
from sidecar.app import budgets
from sidecar.model import budget
from sidecar.model.reason import NOT_KEPT
from sidecar.model.weight import weigh
from sidecar.storage import keeper, spool
from tests.helpers import Core, no_fit, traced
from tests.rig import Rig

KIB = 1024
SMALL = {"detail_bytes": 64 * KIB, "recent_bytes": 0}


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr(budget, "LOOK_EVERY_BYTES", 32 * KIB)
    monkeypatch.setattr(budget, "MANY_SAMPLES", 4)
    monkeypatch.setattr(budget, "FEW_SAMPLES", 4)
    for name in ("ADAPTER", "TEMPLATE", "SERIES", "RECENT_WAIT", "CACHE"):
        monkeypatch.setattr(budgets, f"{name}_BYTES", 64 * KIB)


def feed(core, lines):
    lines = iter(lines)
    while chunk := list(islice(lines, 10)):
        core.feed(*chunk).wait(0)
    return core.wait(5)


def waiters(core):
    return list(core.pipeline.board.trackers["kube-scheduler"])


def test_what_many_hold_is_weighed_once():
    text = "x" * 100_000
    sharers = [[text] for _ in range(50)]
    assert 100_000 < sum(map(weigh, sharers)) < 115_000
    assert 100_000 < weigh([{"key": ("y" * len(text),)}]) < 101_000


def reachable_bytes(root):
    """Exact, and independent of the estimate."""
    seen, ahead = {}, [root]
    while ahead:
        if id(each := ahead.pop()) not in seen and not isinstance(each, type | ModuleType | FunctionType):
            seen[id(each)] = each
            ahead += gc.get_referents(each)
    return sum(map(sys.getsizeof, seen.values()))


def test_every_table_fills_and_memory_stays_near_the_sum_of_the_caps():
    core = Core(events=False, limits=SMALL)
    reader, empty = core.pipeline.open("test"), reachable_bytes(core)
    for line in fill.everything(400):
        reader.feed(line)
        core.pipeline.advance(core.wall)
        core.pipeline.drain()
    core.wait(5)
    assert reachable_bytes(core) - empty < 1400 * KIB
    assert [waiter.diagnosis.verdict for waiter in waiters(core)] == ["taint"] * 400
    for name in ("detail_bytes", "templates", "series", "recent_waits", "caches"):
        assert core.metrics("limit_hits_total", limit=name), name
    assert not core.metrics("limit_hits_total", limit="workloads")
    assert core.metrics("records_total") == core.metrics("input_records_total")


def test_the_earliest_give_up_their_words_and_a_retry_is_no_news():
    core = feed(Core(limits=SMALL), (fill.refusal(fill.pod(n), fill.taints(n)) for n in range(100)))
    first, *_, last = waiters(core)
    assert (first.reason.text, first.diagnosis.verdict) == (NOT_KEPT, "taint")
    assert first.diagnosis.summary == last.diagnosis.summary  # Many share it.
    assert "pool-99-" in last.reason.text
    notices = len(core.messages("notice"))
    core.feed(fill.refusal(fill.pod(0), fill.taints(0))).wait(5)
    assert "pool-0-" in first.reason.text
    assert (first.earlier, len(core.messages("notice"))) == ((), notices)


def test_a_reason_that_many_share_is_kept():
    core = feed(Core(limits=SMALL), (no_fit(f"a/pod-{n}") for n in range(50)))
    feed(core, (fill.refusal(fill.pod(n), fill.taints(n)) for n in range(100)))
    assert core.metrics("limit_hits_total", limit="detail_bytes")
    assert all("Insufficient cpu" in waiter.reason.text for waiter in waiters(core)[:50])


@pytest.mark.parametrize(("length", "all_stay"), [(60, True), (500, False)])
def test_only_long_names_cost_a_waiter_its_place(monkeypatch, length, all_stay):
    monkeypatch.setattr(budgets, "WAITER_BYTES", budgets.WAITER_BYTES // 100)
    names = (
        f"a/job-{n // 4}".ljust(length - 17, "x") + f"-5b8cf5757d-bcdf{'ghjk'[n % 4]}" for n in range(1000)
    )
    core = feed(Core(), map(no_fit, names))
    assert (len(waiters(core)) == 1000) == all_stay
    assert bool(core.metrics("limit_hits_total", limit="workloads")) != all_stay


def test_waiters_that_share_no_label_and_no_resource_stay_near_their_cap(monkeypatch):
    monkeypatch.setattr(budgets, "WAITER_BYTES", 1024 * KIB)
    monkeypatch.setattr(budget, "LOOK_EVERY_BYTES", 4 * KIB)
    core = Core(events=False, notices=False, limits=SMALL | {"series": 200, "templates": 100})
    reader = core.pipeline.open("test")
    for number in range(2000):
        reader.feed(f"{no_fit(f'team-{number}/a', f'3 Insufficient example.com/device-{number}')}\n".encode())
        core.pipeline.advance(core.wall)
        core.pipeline.drain()
    core.wait(5)
    assert core.metrics("insufficient_resource_events_total") == 2000
    assert 600 < len(waiters(core)) < 900  # About 1,000 would fit, were their resources not weighed.
    assert len({id(waiter.place.shelf) for waiter in waiters(core)}) < 10


def test_an_adapters_tables_are_capped_together(monkeypatch):
    monkeypatch.setattr(budgets, "WAITER_BYTES", 0)  # So that it has nothing to lend.
    bound = '"Successfully bound pod to node" pod="a/{}" node="a"'
    core = feed(Core(), (fill.line(bound.format(str(n).ljust(500, "x"))) for n in range(600)))
    assert core.metrics("limit_hits_total", limit="adapter_table")
    assert 20 < len(core.pipeline.adapters.shared_tables["kube-scheduler"]["fates"]) < 200


def test_a_checkpoint_that_fails_among_the_waiters_is_made_up_for(tmp_path, monkeypatch):
    monkeypatch.setattr(keeper, "WAITERS_AT_ONCE", 2)
    (tmp_path / "a.log").write_text("".join(no_fit(f"a/{n}") + "\n" for n in range(7)))
    rig = Rig(tmp_path, "a.log").catch_up()
    store, calls = rig.engine.keeper.store, iter(range(100))
    write = store.write

    def fail_once(changes):
        if next(calls) == 2:
            raise sqlite3.OperationalError("database or disk is full")
        write(changes)

    monkeypatch.setattr(store, "write", fail_once)
    assert not rig.engine.checkpoint()
    assert rig.engine.checkpoint()
    assert len(rig.kill().start().engine.pipeline.board) == 7
    rig.kill()


@pytest.mark.parametrize(
    ("settings", "mib"),
    [({}, 256), ({"state_dir": None}, 8), ({"state_dir": None, "limits": {"spool_bytes": 2**26}}, 64)],
)
def test_a_spool_in_memory_is_small_unless_its_size_is_set(tmp_path, settings, mib):
    assert Rig(tmp_path, "a.log", **settings).kill().engine.outlets.all[0].most_bytes == mib * 2**20


def test_a_long_spool_holds_no_more_than_it_counts(monkeypatch):
    monkeypatch.setattr(spool, "LONG_BYTES", 4 * KIB)
    entries = spool.Spool()
    with traced() as peak:
        for _ in range(200):
            entries.put(0, msgspec.json.encode({"message": "m" * 2000}))
        assert peak() < entries.size * 1.1


def test_a_few_heavy_entries_after_many_light_ones_are_found():
    table, most = [0] * 20_000, 1024 * KIB

    def shed(share):
        table[:] = [0] * len(table)

    capped = budget.Budget(most)
    capped.cover(lambda: [budget.Holding(table, shed, float)])
    for _ in range(100):
        table += [3 * KIB] * 50
        capped.look(0)
        assert sum(table) < 1.5 * most


def test_a_table_that_keeps_growing_is_never_far_over_its_cap():
    table, cap, most = {}, budget.Budget(1024 * KIB, precious=True), 0
    cap.cover(lambda: [budget.Holding(table, budget.oldest_first(table).shed, lambda _: 2 * KIB)])
    for number in range(3000):
        table[number] = None
        cap.look(0)
        most = max(most, len(table))
    assert 512 <= most <= 512 * 9 / 8


def test_a_table_that_has_taken_nothing_new_is_not_weighed_again():
    weighed, taken, cap = [], [1], budget.Budget(64 * KIB)
    cap.cover(
        lambda: [budget.Holding(["entry"], print, lambda each: weighed.append(each) or 1, taken=taken[0])]
    )
    for read in range(1, 10):
        cap.look(read * budget.MIB)
    assert len(weighed) == 1
    taken[0] += 1
    cap.look(10 * budget.MIB)
    assert len(weighed) == 2
