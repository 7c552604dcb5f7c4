"""How many bytes an entry of a table keeps alive."""

import sys
from collections import deque
from collections.abc import Iterable
from gc import get_referents

from msgspec import Struct
from msgspec.structs import astuple

from sidecar.model.origin import Origin

_CONTAINERS = (tuple, list, dict, set, frozenset, deque, Struct)
_ROUNDING = 8  # The allocator's, on average.
# References that are the entry's own: from a key, an index or a field beside it.
_OWN_REFERENCES = 2
_LEAST_SHARE = 0.01
_MOST_OBJECTS = 2000


def _holders(parts: Iterable[object]) -> list[tuple[object, int]]:
    return [(part, sys.getrefcount(part)) for part in parts]


_ALONE = _holders(get_referents([object()]))[0][1] + 1  # What that counts for an object with one holder.


def weigh(*whole: object, shared: Iterable[object] = ()) -> float:
    """Of the objects below these, each counts in part if others hold it too."""
    total, seen = 0.0, set[int]()
    ahead = [(each, 1.0) for each in whole] + _shares(shared, 1.0)
    while ahead and len(seen) < _MOST_OBJECTS:
        each, share = ahead.pop()
        if share < _LEAST_SHARE or id(each) in seen:
            continue
        seen.add(id(each))
        total += (sys.getsizeof(each) + _ROUNDING) * share
        if _is_data(type(each)):
            ahead += _shares(_parts(each), share)
    return total


def _shares(parts: Iterable[object], share: float) -> list[tuple[object, float]]:
    return [
        (part, share / max(count - _ALONE + 1 - _OWN_REFERENCES, 1))
        for part, count in _holders(parts)
        if not isinstance(part, type)
    ]


def _parts(each: object) -> Iterable[object]:
    # The collector sees no field of a `gc=False` struct, and no key of a dictionary if all are strings.
    if isinstance(each, Struct):
        return astuple(each)
    return [*each, *each.values()] if isinstance(each, dict) else get_referents(each)


def _is_data(kind: type) -> bool:
    """Other objects lead to the rest of the program."""
    return issubclass(kind, _CONTAINERS) or ("__slots__" in vars(kind) and kind is not Origin)
