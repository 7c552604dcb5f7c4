"""The program's `lru_cache`s, as tables that a budget can weigh and empty."""

import sys
from collections.abc import Iterator
from functools import cache, partial
from gc import get_referents
from typing import Any

from sidecar.model.budget import Holding
from sidecar.model.weight import weigh


class _Cached:
    """The keys and results of an `lru_cache`."""

    def __init__(self, function: Any, count: int) -> None:
        self._function = function
        self._count = count

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[list[object]]:
        """The collector sees a key, a result and a type for each entry, and then the cache's own parts."""
        parts = get_referents(self._function)[: 3 * self._count + 1]
        return (parts[at + 1 : at + 4] for at in range(0, 3 * self._count, 3))


def caches(package: str, without: str | None = None) -> Iterator[Holding]:
    for function in _cached_functions(package, without, len(sys.modules)):
        if (info := function.cache_info()).currsize:
            entries = _Cached(function, info.currsize)
            yield Holding(entries, partial(_clear, function), _weigh_entry, taken=info.misses)


def _weigh_entry(entry: list[object]) -> float:
    return weigh(shared=entry)


def _clear(function: Any, share: float) -> None:
    function.cache_clear()


@cache
def _cached_functions(package: str, without: str | None, modules_loaded: int) -> list[Any]:
    def within(name: str) -> bool:
        return name.startswith(f"{package}.") and not (without and name.startswith(f"{without}."))

    modules, kind = (m for name, m in list(sys.modules.items()) if within(name)), type(_cached_functions)
    found = dict.fromkeys(each for module in modules for each in vars(module).values() if type(each) is kind)
    return [each for each in found if each.cache_info().maxsize and within(each.__module__)]
