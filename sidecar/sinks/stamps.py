"""Times for pushed entries. Loki takes two with the same time and text for one."""

from collections import OrderedDict

MOST_REMEMBERED = 10_000


class Stamps:
    """Logs give microseconds at best, which leaves the nanoseconds free to number the entries."""

    def __init__(self) -> None:
        self._used: OrderedDict[int, int] = OrderedDict()

    def take(self, time: float) -> str:
        """Nanoseconds since the epoch."""
        micros = round(time * 1_000_000)
        earlier = self._used.pop(micros, 0)
        self._used[micros] = earlier + 1
        if len(self._used) > MOST_REMEMBERED:
            self._used.popitem(last=False)
        return str(micros * 1000 + earlier)
