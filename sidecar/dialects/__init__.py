"""Header styles. Each reads its own, knows where a record ends, and writes summaries and notices."""

from sidecar.dialects.base import Dialect, Head
from sidecar.dialects.klog import Klog
from sidecar.dialects.klog_json import KlogJson
from sidecar.dialects.plain import Panic, Plain

KLOG, PANIC, PLAIN = Klog(), Panic(), Plain()
_RECOGNISABLE = (KLOG, KlogJson(), PANIC)


def identify(line: str) -> tuple[Dialect, Head]:
    if line[:1] not in " \t":
        for dialect in _RECOGNISABLE:
            if head := dialect.scan([line])[0]:
                return dialect, head
    return PLAIN, PLAIN.head_of(line)
