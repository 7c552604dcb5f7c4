"""`filter` steps over filtered lines unread. That must change nothing."""

import random

import pytest

from sidecar.logs import skimming
from tests.helpers import Core, fixture, klog, sized

CAPTURE = fixture("kube-scheduler/incidents-v3-text").splitlines()[:700]
CHATTER = '"About to try and schedule pod" pod="a/b"'
ODD = ["\tframe", "", "plain", "I1225 10:00:00.000000 no bracket", klog('"unclosed'), klog("x -> y")]


def mixed(seed):
    """The capture, with runs of one filtered message, that message at other levels, and stray lines."""
    chance, lines = random.Random(seed), []
    for line in CAPTURE:
        lines.append(line)
        stamp = line[1:21] if line[:1] == b"I" else b"1229 02:47:00.000000"
        for _ in range(chance.choice([0, 0, 1, 5])):
            tail = klog(CHATTER if chance.random() < 0.9 else CHATTER.replace('" pod', ' again" pod'))[21:]
            tail += " hunter2" if chance.random() < 0.01 else ""
            lines.append(chance.choices([b"I", b"E"], [30, 1])[0] + stamp + tail.encode())
        if chance.random() < 0.005:
            lines.append(chance.choice(ODD[: 5 + seed % 2]).encode())
    return b"\n".join(lines)


@pytest.mark.parametrize("torn", [klog('"unclosed'), "I1225 10:00:00.000000 no bracket"])
def test_a_torn_line_does_not_swallow_the_next(torn, monkeypatch):
    monkeypatch.setattr(skimming, "LEAST_RECORDS", 5)
    monkeypatch.setattr(skimming, "BLOCKS_BETWEEN_LOOKS", 1)
    core, chatter, news = Core(), f"{klog(CHATTER)}\n" * 10, klog('"Disk is gone"', level="E")
    core.pipeline.cleaner.tallies_filtered = False
    for block in (chatter, chatter, chatter, f"{chatter}{torn}\n{news}\n{chatter}"):
        core.feed(block.encode())
    assert [o["level"] for o in core.finish().objects("record") if "Disk" in o["message"]] == ["error"]


def test_a_line_on_which_a_pattern_runs_out_of_time_is_counted_once(monkeypatch):
    def out_of_time(pattern, line):
        if "hunter2" in line:
            raise TimeoutError
        return []

    monkeypatch.setattr(skimming, "LEAST_RECORDS", 5)
    monkeypatch.setattr(skimming, "BLOCKS_BETWEEN_LOOKS", 1)
    monkeypatch.setattr("sidecar.logs.redaction.all_matches", out_of_time)
    core, chatter = Core(redact={"patterns": ["hunter2"]}), f"{klog(CHATTER)}\n" * 10
    core.pipeline.cleaner.tallies_filtered = False
    for block in (chatter, chatter, chatter, f"{chatter}{klog('hunter2')}\n{chatter}"):
        core.feed(block.encode())
    assert "hunter2" not in "".join(core.finish().text)
    assert core.metrics("limit_hits_total", limit="pattern_time") == 1


# The last three spoil the header, change the call site, and cannot be searched for in a whole read.
PATTERNS = [
    [],
    [],
    ["hunter2"],
    [r"^I(?P<secret>\d{4}).*hunter2"],
    ["(?P<secret>try).*hunter2"],
    [r"(.)\1{99}|hunter2"],
]


@pytest.mark.parametrize("seed", range(sized(6, 30)))
def test_skimming_equals_the_full_scan(seed, monkeypatch):
    monkeypatch.setattr(skimming, "LEAST_RECORDS", 5)
    monkeypatch.setattr(skimming, "BLOCKS_BETWEEN_LOOKS", 1)
    log, results, tallied = mixed(seed), [], []
    for tallies in (True, False):
        core = Core(window=5, redact={"patterns": PATTERNS[seed % len(PATTERNS)]})
        core.pipeline.cleaner.tallies_filtered = tallies
        for start in range(0, len(log), 4000):
            core.feed(log[start : start + 4000])
        core.finish().assert_balanced()
        results.append((core.objects(), core.events(), core.metrics.samples))
        tallied.append(sum(t.records for t in core.pipeline.cleaner.collapser.templates.by_key.values()))
    assert results[0] == results[1]
    assert bool(core.metrics("redactions_total")) == bool(PATTERNS[seed % len(PATTERNS)])
    assert tallied[1] < tallied[0] or b" -> " in log  # What may be a launch context is never skimmed.
