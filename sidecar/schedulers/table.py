"""A dictionary with a cap."""

from collections import OrderedDict
from typing import Any

from sidecar.model.stats import Stats

MOST_KEY_CHARS = 2048  # No scheduler allows such a name, and a table of them would fill the memory.
_put = OrderedDict.__setitem__  # Twice as quick as through super().


class Table(OrderedDict[str, Any]):
    """What an adapter remembers from line to line. When full, it forgets its oldest entry."""

    __slots__ = ("_most", "_stats", "saved")

    def __init__(self, most: int, stats: Stats | None, saved: type | None = None) -> None:
        super().__init__()
        self.saved = saved  # The type of its values, if it is kept across restarts.
        self._most = most
        self._stats = stats

    @property
    def worth(self) -> int:
        """When bytes are short, the tables that are meant to fill up give way first, and saved ones last."""
        return bool(self._stats) + bool(self.saved)

    def __setitem__(self, key: str, value: Any) -> None:
        _put(self, key, value)
        if (too_long := len(key) > MOST_KEY_CHARS) or len(self) > self._most:
            if self._stats:
                self._stats.limits_hit["adapter_table"] += 1
            self.popitem(last=too_long)
