"""Steps over runs of filtered klog lines inside the scan, so that nothing is built for them.

At a high verbosity they are four lines in five. It is only for a reader, such as `filter`, that keeps no
account of them beyond their number. A property test holds it equal to the full scan.
"""

import re
from operator import itemgetter

from sidecar.logs.dialects import KLOG
from sidecar.logs.dialects.base import RawRecord, record_pattern
from sidecar.logs.lines.unwrap import UNWRAPPED
from sidecar.logs.route import Routes

LEAST_RECORDS = 200  # Of a call site, until it is worth a new pattern.
MOST_SITES = 12
BLOCKS_BETWEEN_LOOKS = 8
_RECORD = record_pattern(KLOG.start_pattern.pattern, UNWRAPPED)
_KEY = itemgetter(3)


class Skimmer:
    def __init__(self, routes: Routes) -> None:
        self._routes = routes
        self._keys: list[str] = []
        self._pattern: re.Pattern[str] | None = None
        self._blocks = 0

    def begin_block(self) -> bool:
        """Now and then takes on further call sites. Returns whether it has any, which `scan` needs."""
        self._blocks += 1
        if self._blocks % BLOCKS_BETWEEN_LOOKS == 0:
            self._look_for_sites()
        return self._pattern is not None

    def scan(self, block: str) -> list[RawRecord] | None:
        """The records that must be looked at. None if some line starts no record.

        They include the first of each second, which moves the clock, and the last, which may go on.
        """
        assert self._pattern
        last = block.rfind("\n")
        batch = self._pattern.findall(block, 0, last) + self._pattern.findall(block, last)
        keys = list(map(_KEY, batch))
        # A key can run on into the next line. A pattern that forbids that takes a quarter longer.
        return batch if all(keys) and "\n" not in "".join(keys) else None

    def _look_for_sites(self) -> None:
        """The tally of one that was added starts anew, so that it comes back only if it is still busy."""
        busy = {
            key: route.filtered_unread
            for key, route in self._routes.get("I", {}).items()
            if route.filtered_unread
            and route.filtered_unread.records >= LEAST_RECORDS
            and isinstance(key, str)
            and route.site.dialect is KLOG
            and key.endswith('"')  # Or another site's key might start with this one.
            and key not in self._keys
        }
        if not busy:
            return
        self._keys = [*self._keys, *sorted(busy, key=lambda key: -busy[key].records)[:MOST_SITES]][
            -MOST_SITES:
        ]
        for template in busy.values():
            template.records = 0
        filtered = rf"\n\3\.[0-9]{{6}}+(?:{'|'.join(map(re.escape, self._keys))}).*+"
        self._pattern = re.compile(rf"{_RECORD}(?:(?=\nI)(?:{filtered})*+)?+|\n", re.ASCII)
