"""Cuts the objects that a scheduler dumps into its lines."""

import re
from functools import lru_cache

from sidecar.logs.record import Record
from sidecar.model.text import byte_length, cut_mark

MOST_CACHED_CHARS = 512  # A short message mostly comes again with each retry, and a long one does not.


def cut_dumps(pattern: str, record: Record) -> None:
    """Each match gives way to a mark."""
    site = record.site
    header, divider, body = record.text.partition(site.divider) if site.divider else ("", "", record.text)
    kept = _cut_short(pattern, body) if len(body) <= MOST_CACHED_CHARS else _cut(pattern, body)
    # A header before a divider is untouched. Any other must still be one: JSON must stay JSON.
    if kept is not None and (divider or site.dialect.scan([kept])[0]):
        record.text = header + divider + kept


def _cut(pattern: str, text: str) -> str | None:
    kept = re.sub(pattern, _stand_in, text)
    return kept if len(kept) < len(text) else None


_cut_short = lru_cache(maxsize=256)(_cut)


def _stand_in(dump: re.Match[str]) -> str:
    text, start = dump[0], dump.start()
    mark = cut_mark(byte_length(text))
    if not start or dump.string[start - 1] == " ":
        mark = mark.lstrip()
    return mark if len(mark) < len(text) else text
