"""A log in which no two lines are alike, and what happens when it starts to repeat."""

import random

import pytest

from sidecar.logs.repeats import novelty
from sidecar.views.query import Query, at_once
from tests.helpers import Core, klog, no_fit

LAYOUTS = {
    "own words": lambda words, at: klog(words, at, "W"),
    "one lead": lambda words, at: klog(f"Sync failed: {words}", at, "W"),
    "structured": lambda words, at: klog(f'"{words}" n=1', at, "E"),
    "log4j": lambda words, at: f"26/12/25 10:{int(at) // 60:02}:{int(at) % 60:02} WARN Master: {words}",
    "cri": lambda words, at: (
        f"2026-12-25T10:{int(at) // 60:02}:{at % 60:06.3f}Z stderr F {klog(words, 0, 'W')}"
    ),
    "plain": lambda words, at: words,
}


@pytest.fixture(autouse=True)
def small_floods(monkeypatch):
    monkeypatch.setattr(novelty, "FLOOD_WINDOWS", 20)


def unlike(count, seed=1):
    rng = random.Random(seed)
    return [" ".join("".join(rng.choices("abcdefghij", k=6)) for _ in range(4)) for _ in range(count)]


def in_reads(core, lines):
    for start in range(0, len(lines), 25):
        core.feed(*lines[start : start + 25])
    return core


def untemplated(core):
    rows = at_once(core.answers.noise(Query()))["templates"]
    return sum(row["forwarded"] for row in rows if row["template"] == "<*>")


def flooded(layout="own words", **settings):
    return in_reads(Core(**settings), [LAYOUTS[layout](words, 0) for words in unlike(100)])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("rules", [[], [{"match": "aa", "action": "drop"}]])
def test_a_flood_gives_what_the_long_way_does(layout, rules, monkeypatch):
    lines = [LAYOUTS[layout](words, n / 4) for n, words in enumerate(unlike(400))]
    if layout != "cri":
        lines[150::50] = [no_fit(f"ns/pod-{n}", at=n / 4) for n in range(150, 400, 50)]
    quick = in_reads(Core(rules=rules, error_context=2), lines).finish()
    monkeypatch.setattr(novelty, "FLOOD_WINDOWS", 10**9)
    plain = in_reads(Core(rules=rules, error_context=2), lines).finish()
    assert (quick.objects(), quick.events()) == (plain.objects(), plain.events())
    assert at_once(quick.answers.recent(Query())) == at_once(plain.answers.recent(Query()))
    assert quick.pipeline.timeline.elapsed == plain.pipeline.timeline.elapsed
    assert untemplated(quick) > 150 > untemplated(plain)
    quick.assert_balanced()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("message", "most"), [("disk is slow", 2), ("try {n} failed", 7), ("ns/{name} failed", 260)]
)
def test_repeats_are_noticed_again(layout, message, most):
    names = [words[:6] for words in unlike(600, seed=2)]
    lines = [LAYOUTS[layout](message.format(n=n % 10, name=name), 1) for n, name in enumerate(names)]
    core = in_reads(flooded(layout), lines).finish()
    assert 100 < core.pipeline.stats.forwarded <= 100 + most
    core.assert_balanced()


@pytest.mark.heavy
def test_repeats_are_noticed_after_a_long_flood_too():
    names = [f"ns/{words[:6]} failed" for words in unlike(1500, seed=2)]
    core = in_reads(Core(), [LAYOUTS["one lead"](words, 0) for words in (*unlike(1100), *names)]).finish()
    assert 1100 + 260 < core.pipeline.stats.forwarded <= 1100 + 1020
    core.assert_balanced()


def test_rules_still_read_a_flooding_callers_lines():
    lines = [klog(f'"{words}" n=1') for words in unlike(100)]
    core = in_reads(Core(), [*lines, no_fit("ns/a"), klog("zzz: not enough memory for it")]).finish()
    assert untemplated(core) > 50
    assert [event["workload"] for event in core.events("shortage")] == ["ns/a"]
    (finding,) = core.pipeline.cleaner.understanding.findings()
    assert "not enough memory" in finding.sample


def test_samples_do_not_pile_up(monkeypatch):
    monkeypatch.setattr(novelty, "MOST_SEEN", 50)
    monkeypatch.setattr("sidecar.logs.repeats.templates.NOISIEST_KEPT", 2)
    lines = [klog(words, n / 4, "W") for n, words in enumerate(unlike(2000))]
    core = in_reads(Core(), lines)
    cleaner = core.pipeline.cleaner
    assert len(cleaner.collapser.templates.by_key) < 10
    assert sum(len(table) for routes in cleaner.routes.values() for table in routes.values()) < 10
    assert core.finish().text == lines


def test_a_new_config_applies_to_a_flood():
    core = flooded()
    core.pipeline.configure(Core(rules=[{"match": "secret", "action": "drop"}]).pipeline.config)
    assert "secret" not in "".join(core.run(klog("a secret word", 0, "W")).text)


def test_a_caller_that_has_been_quiet_gets_templates_again():
    core = flooded().wait(61).wait(61).wait(61)
    before = untemplated(core)
    core.run(*(klog(words, 183, "W") for words in unlike(15, seed=2)))
    assert untemplated(core) == before > 50


ODD_LINES = [
    lambda lines, layout, at: lines[-3],
    lambda lines, layout, at: layout("zzz: not enough memory for it", at),
    lambda lines, layout, at: layout("Failed to watch a thing", at),
    lambda lines, layout, at: layout(f'"try {len(lines)}" n=1', at),
    lambda lines, layout, at: layout(f"{len(lines)} things", at),
    lambda lines, layout, at: layout(unlike(1, len(lines))[0], max(at - 1, 0)),
    lambda lines, layout, at: klog(unlike(1, len(lines))[0], at, "E"),
    lambda lines, layout, at: no_fit(f"ns/pod-{len(lines)}", at=at),
]


@pytest.mark.parametrize("layout", ["own words", "cri"])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.heavy
def test_runs_give_what_single_records_do(layout, seed, monkeypatch):
    rng, lines = random.Random(seed), []
    for n, words in enumerate(unlike(1500, seed=-1)):
        odd = n > 100 and n % 40 == 0 and rng.choice(ODD_LINES)
        lines.append(odd(lines, LAYOUTS[layout], n / 70) if odd else LAYOUTS[layout](words, n / 70))

    def run(*, joins=False):
        core = Core()
        cleaner = core.pipeline.cleaner
        cleaner.joins_records = joins
        for start in range(0, len(lines), 200):
            core.feed(*lines[start : start + 200])
        core.finish()
        answers = [at_once(ask(Query())) for ask in (core.answers.recent, core.answers.noise)]
        return core, ("\n".join(core.text), core.events(), answers, cleaner.understanding.findings())

    monkeypatch.setattr(novelty, "PASSES", (30,))
    monkeypatch.setattr("sidecar.logs.flood.LEAST_RUN", 2)
    (quick, in_runs), (joining, joined) = run(), run(joins=True)
    monkeypatch.setattr("sidecar.logs.flood.LEAST_RUN", 10**9)
    plain, singly = run()
    assert in_runs == joined == singly
    assert quick.objects() == plain.objects()
    quick.assert_balanced()
    assert len(joining.objects()) < len(plain.objects()) - 200
