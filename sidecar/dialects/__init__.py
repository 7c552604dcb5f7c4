"""Header styles. Each reads its own, knows where a record ends, and writes summaries and notices."""

from sidecar.dialects.base import Dialect, Head
from sidecar.dialects.klog import Klog
from sidecar.dialects.klog_json import KlogJson
from sidecar.dialects.log4j import Log4j
from sidecar.dialects.plain import Panic, Plain
from sidecar.dialects.slurm import Slurm
from sidecar.dialects.spark_json import SparkJson
from sidecar.dialects.zap import ZapConsole, ZapJson

KLOG, PANIC, PLAIN = Klog(), Panic(), Plain()
_RECOGNISABLE = (KLOG, Log4j(), Slurm(), ZapConsole(), KlogJson(), ZapJson(), SparkJson(), PANIC)


def identify(line: str) -> tuple[Dialect, Head]:
    if line[:1] not in " \t":
        for dialect in _RECOGNISABLE:
            if head := dialect.scan([line])[0]:
                return dialect, head
    return PLAIN, PLAIN.head_of(line)
