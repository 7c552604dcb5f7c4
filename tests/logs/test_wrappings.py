"""Whatever a runtime, kubectl or syslog puts around a log, the result is that of the clean log."""

import json
import lzma
import random

import pytest

from tests.helpers import ROOT, Core, klog, no_fit, sized

STAMP = "2026-12-25T10:00:00.000000000Z"
CAPTURES = sorted({path.parent: path for path in ROOT.glob("tests/fixtures/*/*.log.xz")}.values())


def pieces(line, size):
    return [line[start : start + size] for start in range(0, len(line), size)] or [line]


def cri(line, stream="stderr", size=16_384):
    *first, last = pieces(line.encode(), size)
    tagged = [*((b"P", piece) for piece in first), (b"F", last)]
    return b"".join(b"%s %s %s %s\n" % (STAMP.encode(), stream.encode(), tag, data) for tag, data in tagged)


def docker(line, size=16_384):
    entries = ({"log": piece, "stream": "stderr", "time": STAMP} for piece in pieces(line + "\n", size))
    return "\n".join(json.dumps(entry, separators=(",", ":")) for entry in entries)


WRAPPINGS = {
    "cri": cri,
    "cri in pieces": lambda line: cri(line, size=97),
    "docker": docker,
    "docker in pieces, from a terminal": lambda line: docker(f"\x1b[0m{line}\r", size=97),
    "timestamps": lambda line: f"{STAMP} {line}",
    "prefix": lambda line: f"[pod/scheduler-0/main] {line}",
    "prefix and timestamps": lambda line: f"[pod/scheduler-0/main] {STAMP} {line}",
    "syslog": lambda line: f"Dec 25 10:00:00 head1 sched[77]: {line}",
    "syslog with a priority": lambda line: f"<30>Dec 25 10:00:00 head1 sched[77]: {line}",
    "rsyslog": lambda line: f"2026-12-25T10:00:00.000000+00:00 head1.example.com sched[77]: {line}",
    "rfc 5424": lambda line: f"<30>1 2026-12-25T10:00:00Z head1 sched 77 - - {line}",
    "short-iso": lambda line: f"2026-12-25T10:00:00+0000 head1 sched[77]: {line}",
    "short-precise": lambda line: f"Dec 25 10:00:00.000000 head1 sched[77]: {line}",
    "short-full": lambda line: f"Fri 2026-12-25 10:00:00 UTC head1 sched[77]: {line}",
    "short-unix": lambda line: f"1798192800.000000 head1 sched[77]: {line}",
    "short-monotonic": lambda line: f"[  812.000000] head1 sched[77]: {line}",
}


def gist(core):
    events = [{**event, "time": None, "source": None} for event in core.events()]
    return events, core.pipeline.stats.input_records


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("capture", CAPTURES, ids=lambda path: path.parent.name)
@pytest.mark.heavy
def test_a_wrapped_capture_gives_the_same_events(capture, wrapping):
    lines = lzma.decompress(capture.read_bytes()).decode().split("\n")[: sized(60, 400)]
    assert gist(Core().run(*map(WRAPPINGS[wrapping], lines))) == gist(Core().run(*lines))


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_a_wrapped_record_comes_out_bare_and_whole(wrapping):
    lines = [klog("café " * 60), "panic: boom", "", "goroutine 1 [running]:", "\tmain.go:1"]
    assert Core().run(*map(WRAPPINGS[wrapping], lines)).text == [lines[0], "\n".join(lines[1:])]


def test_pieces_are_joined_per_stream():
    lines = [f"{STAMP} stdout P a", f"{STAMP} stderr F x", f"{STAMP} stdout F b"]
    assert Core().run(*lines).text == ["x", "ab"]


def test_a_trace_is_not_torn_by_the_other_stream():
    lines = [cri("panic: boom"), cri("hello", "stdout"), cri("\tmain.go:1")]
    assert Core().run(*lines).text == ["hello", "panic: boom\n\tmain.go:1"]


def test_a_split_inside_a_character_loses_nothing():
    core = Core().run(cri("€" * 50, size=4))
    assert (core.text, core.metrics("invalid_utf8_total")) == (["€" * 50], 0)


def test_a_last_piece_that_never_comes_is_given_up_by_timer():
    core = Core().feed(f"{STAMP} stdout P last words").wait(3)
    assert core.text == []
    assert core.wait(3).text == ["last words"]


def test_a_line_joined_from_pieces_is_cut_at_the_cap():
    core = Core(limits={"record_bytes": 1024}).run(cri("x" * 5000, size=500), cri("next"))
    assert core.text == ["x" * 1024 + " [cut by schedlog: 3976 bytes]", "next"]


def test_a_secret_that_spans_two_pieces_is_redacted():
    core = Core(redact={"patterns": [r"Bearer \S+"]}).run(cri("sent Bearer abcdef", size=9))
    assert core.text == ["sent [redacted]"]


@pytest.mark.parametrize(
    ("line", "time"),
    [
        (f"2026-12-25T15:00:00.5+05:00 stderr F {klog('x', 7200.25)}", "10:00:00.500000"),
        (f"2026-12-25T10:00:00+0000 head1 sched[7]: {klog('x', 7200.25)}", "10:00:00.250000"),
        (f"Dec 25 10:00:00 head1 sched[7]: {klog('x', 7200.25)}", "12:00:00.250000"),
        ("Dec 25 10:00:07 head1 sched[7]: plain", "10:00:07.000000"),
        (f"{STAMP} 2026-12-25T11:00:00.000Z\tINFO\tzoned", "11:00:00.000000"),
    ],
)
def test_a_stamp_with_a_zone_beats_a_header_without(line, time):
    assert Core().run(line).objects()[0]["time"] == f"2026-12-25T{time}Z"


@pytest.mark.parametrize(
    "line",
    [
        "2026-12-25T10:00:00Z connection failed: no route",
        "2026-12-25T10:00:00.123Z INFO main: started",
        "Dec 25 10:00:00 backup finished: 3 files",
        '{"log":"mine","user":"x"}',
        "[pod/x] note",
    ],
)
def test_a_programs_own_header_stays(line):
    assert Core().run(line).text == [line]


def test_prefixed_pods_are_separate_sources():
    core = Core().run("[pod/a/main] same", "[pod/b/main] same", "[pod/a/main] same")
    assert [(o["kind"], o["source"]) for o in core.objects()] == [
        ("record", "a/main"),
        ("record", "b/main"),
        ("summary", "a/main"),
    ]


def test_more_writers_than_the_cap_lose_nothing():
    core = Core().run(*(f"[pod/p{n}/main] hello" for n in range(300)))
    assert (len(core.text), core.metrics("limit_hits_total", limit="writers")) == (300, 44)


def test_syslogs_own_ways_are_undone():
    prefix = "Dec 25 10:00:00 head1 sched[77]: "
    lines = [prefix + klog("a"), prefix + "#011frame", " " * len(prefix) + "\tmore"]
    assert Core().run(*lines).text == [klog("a") + "\n\tframe\n\tmore"]


def test_slurm_under_syslog_keeps_its_levels():
    (record,) = Core().run("Dec 25 10:00:00 head1 slurmctld[9]: error: Node n1 not responding").objects()
    assert (record["level"], record["message"]) == ("error", "Node n1 not responding")


@pytest.mark.parametrize("size", [1, 50, 700])
def test_mixed_wrappings_do_not_depend_on_where_reads_end(size):
    lines = [no_fit("a/b"), "plain é", "\tframe"]
    wrapped = [wrap(line) for wrap in (str, *WRAPPINGS.values(), str) for line in lines]
    log = b"".join(x if isinstance(x, bytes) else f"{x}\n".encode() for x in wrapped)
    core = Core()
    for piece in pieces(log, size):
        core.feed(piece)
    assert core.finish().objects() == Core().run(log).objects()


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("dirt", ["\ufeff", "\0\0"])
def test_a_mark_or_nuls_inside_a_wrapping_are_removed_too(wrapping, dirt):
    assert Core().run(WRAPPINGS[wrapping](dirt + klog("hello"))).text == [klog("hello")]


def test_colours_and_returns_that_rsyslog_spelled_out_are_removed():
    line = f"Dec 25 10:00:00 head1 sched[77]: #033[1;31m{klog('job #0331')}#033[0m#015"
    assert Core().run(line).text == [klog("job #0331")]


@pytest.mark.parametrize("wrapped", [False, True])
def test_each_record_has_its_own_second_when_levels_and_clocks_alternate(wrapped):
    rng = random.Random(1)
    seconds = [(rng.randrange(3), rng.randrange(3)) for _ in range(300)]
    lines = [
        f"2026-12-25T10:00:0{outer}Z stderr F " * wrapped + klog(f"step {n}", inner, rng.choice("IWE"))
        for n, (outer, inner) in enumerate(seconds)
    ]
    records = (
        Core(rules=[{"match": "step", "action": "keep"}]).feed(lines[0]).run(*lines[1:]).objects("record")
    )
    assert [int(r["time"][17:19]) for r in records] == [
        outer if wrapped else inner for outer, inner in seconds
    ]
