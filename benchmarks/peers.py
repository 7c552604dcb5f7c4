"""mtail, rsyslog and Drain3 at the nearest thing that each has to our job."""

import sys
from pathlib import Path

from benchmarks.process import Cost, measure

_RESOURCE = r"Insufficient (?P<{}>[a-z0-9.\/-]*[a-z0-9])"
# One pattern matches once a line, so a second and a third resource need patterns of their own.
_KUBERNETES = f"""
/{_RESOURCE.format("first")}/ {{
  short[$first]++
  /Insufficient .*?{_RESOURCE.format("second")}/ {{
    short[$second]++
    /Insufficient .*?Insufficient .*?{_RESOURCE.format("third")}/ {{
      short[$third]++
    }}
  }}
}}
"""
_KLOG = r"(?P<level>[IWEF])\d{4} \d\d:\d\d:\d\d\.\d+ +\d+ [^ \]]+\] "
_LOG4J = r"^[\d\/-]+ [\d:,]+ (?P<level>[A-Z]+) [\w.]+: "
# For each format: the pattern that finds a line's level, and the rules that count shortages.
_MTAIL = {
    "klog": ("^" + _KLOG, _KUBERNETES),
    "cri": (r"^\S+ stderr F " + _KLOG, _KUBERNETES),
    "json": (r'"v":(?P<level>\d)', _KUBERNETES),
    "spark": (_LOG4J, '/Initial job has not accepted any resources/ {\n  short["unknown"]++\n}\n'),
    "yarn": (_LOG4J, "/Failed to assign to queue: (?P<queue>\\S+)/ {\n  short[$queue]++\n}\n"),
}
_RSYSLOG = """
global(workDirectory="{folder}")
module(load="imfile")
dyn_stats(name="short")
$RepeatedMsgReduction on
template(name="line" type="string" string="%msg%\\n")
input(type="imfile" file="{log}" tag="scheduler")
if $msg contains "Insufficient " then {{
  set $.counted = dyn_inc("short", re_extract($msg, "Insufficient ([a-z0-9./-]*[a-z0-9])", 0, 1, "none"));
}}
action(type="omfile" file="{folder}/out" template="line")
"""
_DRAIN = """
import sys
from drain3.drain import Drain
drain = Drain()
for line in open(sys.argv[1]):
    drain.add_log_message(line.partition("] ")[2])
"""


def mtail(log: Path, layout: str, folder: Path) -> Cost:
    level, shortages = _MTAIL[layout]
    counters = "counter lines by level\ncounter short by resource\n"
    (folder / "count.mtail").write_text(f"{counters}/{level}/ {{\n  lines[$level]++\n}}\n{shortages}")
    local = ("-address", "127.0.0.1", "-port", "0", "-logtostderr")
    return measure("mtail", "-one_shot", "-progs", folder / "count.mtail", "-logs", log, *local)


def rsyslog(log: Path, folder: Path) -> Cost:
    (folder / "conf").write_text(_RSYSLOG.format(folder=folder, log=log))
    out, size = folder / "out", log.stat().st_size
    argv = ("rsyslogd", "-n", "-f", folder / "conf", "-i", folder / "pid")
    return measure(*argv, until=lambda: out.exists() and out.stat().st_size >= size)


def drain3(log: Path) -> Cost:
    return measure(sys.executable, "-c", _DRAIN, log)
