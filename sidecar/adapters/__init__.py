"""One module per scheduler. Any `Adapter` with a name that is defined here is picked up."""

import importlib
import pkgutil
from collections.abc import Collection
from functools import cache

from sidecar.adapters.base import Adapter


@cache
def all_adapters() -> tuple[type[Adapter], ...]:
    """Schedulers by name, and then the libraries that they share."""
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    found = (kind for kind in Adapter.__subclasses__() if kind.__module__.startswith(__name__))
    return tuple(sorted(found, key=lambda kind: (not kind.name, kind.name)))


def schedulers(only: Collection[str] = ()) -> list[type[Adapter]]:
    return [kind for kind in all_adapters() if kind.name and (not only or kind.name in only)]
