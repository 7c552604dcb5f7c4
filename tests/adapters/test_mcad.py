import re

import pytest

from tests.helpers import Core, fixture, klog

AGENT = "[ScheduleNext] [Agent Mode]"
STATUS = "Status={Pending:0 Conditions:[{Type:Init Status:True Message:}] TotalGPU:0}"
LONG = "{Pending:0 Conditions:[{Type:Init Status:True}] Inner:{Deep:0}}"
BYTES = f"[{' '.join(map(str, b'{kind: Job, name: an-example}'))}]"
IDLE = "to be scheduled on aggregated idle resources cpu 4000.00, memory 1024.00, GPU 8"


def figures(name, gpus=10, at=0):
    return klog(f"{AGENT} Appwrapper '{name}' with resources cpu 1.00, memory 1.00, GPU {gpus} {IDLE}", at)


def verdict(name, at=0):
    return klog(
        f"{AGENT} Failed to dispatch app wrapper '{name}' due to insufficient resources, {STATUS}", at
    )


def success(name, at=0, word="resource"):
    return klog(f"{AGENT} available {word} successful check for '{name}' at 1ms {STATUS}.", at)


def pop(name, at=0):
    return klog(f"[ScheduleNext] activeQ.Pop {name} *Delay=0.1 seconds RemainingLength=1 {STATUS}", at)


def waiting(core):
    return sorted(core.pipeline.board.trackers["mcad"].failed)


def order(core):
    return [(turn.workload, turn.outcome) for turn in core.order("mcad").attempts()[0]]


@pytest.mark.parametrize(
    ("name", "counts", "left"),
    [
        # No line reports that gpu-ten was deleted, and the capture ends before it expires.
        ("mcad-1.40.0-v3", (6, 4, 0, 1, 1), ["ml/cpu-hog", "ml/gpu-ten"]),
        ("mcad-1.40.0-v3-quota", (17, 6, 6, 1, 4), []),
        ("mcad-pr678-v3", (11, 9, 0, 0, 3), []),
    ],
)
def test_captures(name, counts, left):
    log = fixture(f"mcad/{name}")
    core = Core().run(log)
    causes = [event["cause"] for event in core.events("shortage")]
    attempts, scheduled, gone = (len(core.events(kind)) for kind in ("attempt", "scheduled", "gone"))
    assert (attempts, causes.count("capacity"), causes.count("quota"), scheduled, gone) == counts
    assert waiting(core) == left
    assert core.metrics("shortage_visible") == 1
    core.assert_balanced()
    kept = sum(o.get("count", 1) for o in core.objects() if o["kind"] != "notice" and o["level"] != "info")
    assert kept == len(re.findall(rb"^[WE]\d{4} ", log, re.MULTILINE))
    assert max(map(len, Core(level="trace").run(log).messages("record"))) < 300


def test_notices():
    assert Core().run(fixture("mcad/mcad-1.40.0-v3")).messages("notice") == [
        "ml/gpu-ten is waiting: Insufficient nvidia.com/gpu (needs 2 more)",
        "ml/cpu-hog is waiting: Insufficient cpu (needs 50 more), Insufficient memory (needs 240 GiB more)",
    ]
    assert Core().run(fixture("mcad/mcad-1.40.0-v3-quota")).messages("notice")[:3] == [
        "ml/thrift is waiting: Insufficient quota: "
        "Failed to allocate quota on quota designation 'quota_context'",
        "ml/thrift is gone after 3.1s",
        "ml/gpu-ten is waiting: Insufficient nvidia.com/gpu (needs 2 more): "
        "does not fit in the cluster, even after borrowed quota is freed",
    ]


def test_of_the_info_lines_only_failures_preemptions_and_start_up_stay():
    preempted = [
        klog(f"[PreemptQueueJobs] Adding preempted AppWrapper w{i}/a to back off queue.") for i in range(9)
    ]
    core = Core().run(pop("a/b"), figures("a/b", 1), success("a/b"), verdict("a/c"), *preempted)
    assert [message.split()[-4] for message in core.messages("record")] == ["by", *["to"] * 9]


@pytest.mark.parametrize("level", "IWE")
@pytest.mark.parametrize(
    ("message", "left"),
    [
        (f"[manageQueueJob] Error updating 'a/b',{STATUS}, err=gone.", "[manageQueueJob] Error updating 'a/b', CUT, err=gone."),
        (f"[worker] b {STATUS} err=&errors.StatusError{{Code:409}}", "[worker] b CUT err=&errors.StatusError{Code:409}"),
        (f"[worker] b {STATUS[:-20]}", "[worker] b CUT"),
        (f"[Informer-addQJ] b qj=&{{Spec:{{Raw:{BYTES}}} Status:{{}}}} again", "[Informer-addQJ] b qj= CUT again"),
        (f"[Cleanup] items {BYTES} and {BYTES} err=bad", "[Cleanup] items CUT and CUT err=bad"),
        (f"[Cleanup] old {STATUS} err=bad, new {STATUS} at={{1}}", "[Cleanup] old CUT err=bad, new CUT at={1}"),
        (f"Cannot decode []byte{{{'0x7b, ' * 20}0x7d}}: EOF", "Cannot decode CUT: EOF"),
        ('[hasFields] No spec field found in raw object: map[string]interface {}{"a":map[string]interface {}{"b":1}}', "[hasFields] No spec field found in raw object: CUT"),
        ("[worker] ports [80 443] err={a long error that is printed as a struct}", None),
    ],
)  # fmt: skip
def test_dumps_are_cut_and_errors_are_not(level, message, left):
    core = Core(level="debug").run(klog(message, level=level, site="genericresource.go:7"))
    assert re.sub(r"\[cut by schedlog: \d+ bytes]", "CUT", core.messages("record")[0]) == (left or message)
    assert level == "I" or core.objects()[0]["level"] in ("warning", "error")


def test_other_programs_keep_their_dumps():
    line = klog(f"Updated {STATUS} {BYTES}")
    assert Core().run(line).messages("record") == [line.partition("] ")[2]]


@pytest.mark.parametrize("filler", ["{", "Status={", "a={} ", "[1 2 3 ", "9", "activeQ=%!t(", "&"])
def test_long_odd_lines(filler):
    junk = filler * (200_000 // len(filler))
    core = Core().run(figures("a/b", junk), verdict("a/b") + junk, klog(f"[worker] {junk}", level="E"))
    assert [event["resources"] for event in core.events("shortage")] == [["unknown"]]


def test_order_joins_bare_names_to_their_namespace():
    core = Core().run(
        *(pop("b"), figures("x/b"), verdict("x/b")),
        *(pop("c"), figures("y/c", 1), success("c/c", word="resourse")),
        *(pop("d"), klog("[ScheduleNext] app wrapper 'x/d' not found skiping dispatch", level="W")),
        *(pop("x/b"), figures("x/b"), verdict("x/b"), figures("x/b"), verdict("x/b")),
        pop("e"),
    )
    again = [("x/b", "shortage")] * 2
    assert order(core) == [("x/b", "shortage"), ("y/c", "scheduled"), ("x/d", "gone"), *again, ("e", None)]


def test_a_wrapper_that_fits_stops_waiting_even_if_success_is_not_logged():
    assert waiting(Core().run(figures("a/b"), verdict("a/b"), figures("a/b", 1, at=20))) == []


def test_a_verdict_after_a_pause_is_not_counted_again():
    line = "[ScheduleNext] Appwrapper 'a/b' requires additional resources CPU: 0.0, Memory: 0.0, GPU: 9.0"
    core = Core().feed(klog(line)).wait(1).wait(5).wait(5)
    assert len(core.events("shortage")) == 1
    assert len(core.run(verdict("a/b")).events("shortage")) == 1


def test_waiters_behind_an_oversized_wrapper_stay_for_a_day():
    core = Core().feed(verdict("a/behind"), source="old pod").wait(1)
    core.feed(*(verdict("a/huge", at) for at in range(0, 86_000, 50)))
    assert waiting(core) == ["a/behind", "a/huge"]
    assert waiting(core.run(*(verdict("a/huge", at) for at in range(86_000, 90_000, 50)))) == ["a/huge"]


def test_a_waiter_expires_once_the_queue_moves_without_it():
    core = Core().feed(verdict("a/b"), *(success("a/c", at) for at in range(0, 1700, 50)))
    assert waiting(core) == ["a/b"]
    assert waiting(core.run(*(success("a/c", at) for at in range(1700, 2000, 50)))) == []


def test_a_wrapper_in_neither_queue_is_not_behind_anything():
    dropped = klog("[backoff] 'a/b' activeQ Add after sleep for 20 seconds. activeQ=false Unsched=false")
    core = Core().run(verdict("a/b"), dropped, *(verdict("a/huge", at) for at in range(0, 2000, 50)))
    assert [event["workload"] for event in core.events("expired")] == ["a/b"]


def test_an_ambiguous_deletion_ends_no_wait():
    deleted = klog("[Informer-deleteQJ] b enqueue deletion, deletion ts = now")
    assert waiting(Core().run(verdict("x/b"), verdict("y/b"), deleted)) == ["x/b", "y/b"]


def test_old_figures_with_no_verdict_show_too_low_a_verbosity():
    short = klog(f"[ScheduleNext] XQJ b with resources cpu 1.00, memory 1.00, GPU 10 {IDLE}")
    blocking = klog(f"[ScheduleNext] HOL Blocking by b for 1ms {STATUS}")
    core = Core().feed(short, blocking, short).wait(1)
    assert core.metrics("shortage_visible", scheduler="mcad") == 1
    assert core.feed(short, short).wait(1).metrics("shortage_visible", scheduler="mcad") == 0
    assert len(core.pipeline.stats.diagnostics) == 1
    assert core.run(blocking).metrics("shortage_visible", scheduler="mcad") == 1


@pytest.mark.parametrize("tag", ["worker", "manageQueueJob"])
def test_each_preemption_carried_out_is_forwarded(tag):
    preempted = "Deleting resources for AppWrapper Job 'a/w{}' because it was preempted".format
    core = Core().run(*(klog(f"[{tag}] {preempted(n)}") for n in range(9)))
    assert len(core.objects("record")) == 9


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        *(
            (f"a {opener}{LONG} b", "a CUT b")
            for opener in ("Status=", "status: &", "Status = ", "&", "[]byte")
        ),
        *(
            (f"a {kind}{LONG} b", "a CUT b")
            for kind in ("map[string]interface {}", "&v1beta1.AppWrapperSpec")
        ),
        (f"a x={LONG} b y=&{LONG}", "a x= CUT b y= CUT"),
        (f"a {BYTES} b", "a CUT b"),
        (f"a x={LONG[:-2]}", "a x= CUT"),
        (f"a activeQ=%!t({LONG}%!(EXTRA string=why)", "a CUT%!(EXTRA string=why)"),
        (f"a activeQ=%!t({LONG}{{%!(EXTRA string=why)", "a CUT%!(EXTRA string=why)"),
        *((whole, whole) for whole in (f"err={LONG}", f"Error=&{LONG}", f"a {LONG}", "x={short}")),
    ],
)
def test_each_way_to_open_a_dump_is_known(written, kept):
    (record,) = Core().run(klog(f"[Cleanup] {written}")).objects("record")
    assert re.sub(r"\[cut by schedlog: \d+ bytes\]", "CUT", record["message"]) == f"[Cleanup] {kept}"
