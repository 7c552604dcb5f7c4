"""Kubernetes' `--logging-format=json`: `{"ts":MILLISECONDS,"caller":"...","msg":"...","v":2}`."""

from sidecar.core.calendar import EARLIEST, LATEST, Calendar
from sidecar.core.levels import ERROR, INFO, from_verbosity
from sidecar.dialects.json_lines import Envelope, JsonDialect, read_envelope

# The format has no warning level: klog itself writes warnings as v=0. Errors have no v.
_VERBOSITIES = (5, 3, 0, 0, None, None)


class KlogJson(JsonDialect):
    name = "klog-json"

    def stamp(self, envelope: Envelope) -> str | None:
        time = envelope.ts
        if envelope.level is not None or isinstance(time, str) or not EARLIEST <= time / 1000 <= LATEST:
            return None
        # Without a caller or a verbosity this is some other program's JSON, and not an error.
        return None if envelope.caller is None and envelope.v is None else str(int(time // 1000))

    def level(self, envelope: Envelope, text: str) -> int:
        return ERROR if envelope.v is None else from_verbosity(envelope.v)

    def second(self, stamp: str, calendar: Calendar) -> float | None:
        return float(stamp)

    def fraction(self, text: str) -> float:
        return float(read_envelope(text).ts) % 1000 / 1000

    def restyle(self, envelope: Envelope, level: int, caller: str | None) -> None:
        if caller:
            envelope.caller, envelope.logger = caller, None
        if caller or min(level, INFO) != min(self.level(envelope, ""), INFO):
            envelope.v = _VERBOSITIES[level]
