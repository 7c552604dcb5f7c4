"""How much of one origin's log was understood."""

from msgspec import Struct, field

NO_HEADER, NO_SCHEDULER, NO_EVENT, DAMAGED = PROBLEMS = ("no_header", "no_scheduler", "no_event", "damaged")


class Evidence(Struct):
    count: int = 0
    sample: str = ""
    last: float = 0.0  # On the timeline.


class Reading(Struct):
    records: Evidence = field(default_factory=Evidence)
    headerless: Evidence = field(default_factory=Evidence)
    eventless: Evidence = field(default_factory=Evidence)  # They look like shortages, and no rule took them.
    damaged: Evidence = field(default_factory=Evidence)  # Cut or altered, so that their fields are lost.
    just_damaged: list[str] = []  # Those of the batch in hand.
    began: float = 0.0  # By the wall.
    lean: int = 0  # Of late, the records with no header less those with one.
    familiar: bool = False  # A scheduler's rule knows one of its lines, as it does a Spark worker's.
    needs_no_header: bool = False  # A rule has read a line that has none.
