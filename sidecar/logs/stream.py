"""Takes one origin's records through the rules, the level filter and the collapser.

This is the hot path. All that can be decided from a record's start is decided once, in its `Route`,
and the clock moves only when the stamp's second changes.
"""

import math
from collections.abc import Hashable
from typing import TYPE_CHECKING

from sidecar.logs.cleaner import Cleaner
from sidecar.logs.dialects import PANIC, PLAIN, identify
from sidecar.logs.dialects.base import RawRecord
from sidecar.logs.dialects.plain import PANIC_START
from sidecar.logs.error_context import ErrorContext
from sidecar.logs.record import COLLAPSE, DROP, KEEP, CallSite, Record, wrapping_time
from sidecar.logs.recorder import FILTERED, LEVEL_STEP
from sidecar.logs.repeats.templates import Template
from sidecar.logs.route import Route, Routes
from sidecar.logs.understanding import SAMPLED_ONE_IN, WATCHED_RECORDS, records_to_watch

if TYPE_CHECKING:
    from sidecar.logs.flood import Flood

MOST_SECONDS = 16
_NO_ROUTES: dict[Hashable, Route] = {}


class Stream:
    def __init__(self, name: str, cleaner: Cleaner) -> None:
        self.origin = cleaner.origins.open(name)
        self._routes: Routes = cleaner.routes.setdefault(self.origin, {})
        self._interpreters = cleaner.interpreters(self.origin)
        self._cleaner = cleaner
        self._timeline = cleaner.timeline
        self._offer = cleaner.collapser.offer
        lines = cleaner.config.error_context
        self._context = ErrorContext(self.origin, lines, cleaner.calendar) if lines else None
        self._seconds: dict[str, float | None] = {}  # Threads log out of order.
        self._flood: Flood | None = None
        self._moment = ""  # The last header's stamp, less what is not time.
        self._header_second: float | None = None
        self._second: float | None = None  # The same, unless a wrapping's stamp overrules it.

    def process(self, batch: list[RawRecord]) -> None:
        if not batch:
            return
        cleaner, handle, offer, least = self._cleaner, self._handle, self._offer, self._cleaner.least_level
        start, offered = len(cleaner.outputs), cleaner.stats.offered
        cleaner.latest_clock = self.origin.clock
        if self._flood and not (self._flood.config is cleaner.config and cleaner.collapser.novelty.callers):
            self._flood = None
        fates: list[int] = []
        origin, routes, present_stamp, second = self.origin, self._routes, None, None
        low = high = ""  # The wrapping's stamps of the present second sort between these.
        in_second: Routes = {}  # By the header's stamps of the present second: klog has one for each level.
        for stamp, text, header_stamp, key in self._flood.sift(batch, fates) if self._flood else batch:
            if header_stamp != present_stamp:
                present_stamp, known = header_stamp, in_second.get(header_stamp, _NO_ROUTES)
            route = known.get(key)
            if route is None or (stamp is not low and not low <= stamp < high):
                # A new call site, severity or second.
                route = routes.get(header_stamp[:1], {}).get(key) or self._discover(text, header_stamp, key)
                before = second, low
                second, low = self._tell_time(route.site, stamp, header_stamp), stamp[:19]
                if (second, low) != before:
                    in_second, high = {}, low + "~" if len(low) == 19 else low
                known = in_second[header_stamp] = routes[header_stamp[:1]]
            if (template := route.filtered_unread) is not None:
                template.records += 1
                template.chars += len(text)
                fates.append(route.fate)
            elif (rule := route.usual_rule) is not None and rule.take(
                record := Record(
                    route.site, origin, text, second, stamp, rule.level, rule.policy, None, rule.name
                )
            ):
                if record.level >= least and record.policy is COLLAPSE:
                    fates.append(offer(record) + record.level * LEVEL_STEP)
                elif record.policy is COLLAPSE and (template := route.template):
                    template.records += 1
                    template.chars += len(record.text)
                    fates.append(FILTERED + record.level * LEVEL_STEP)
                else:
                    fates.append(self._dispose(route, record))
            else:
                record = Record(route.site, origin, text, second, stamp, route.site.level)
                fates.append(route.fate + offer(record) if route.unruled else handle(route, record))
        cleaner.stats.input_records += len(batch)
        cleaner.stats.filtered += len(batch) - (cleaner.stats.offered - offered)
        cleaner.understanding.count(self.origin, batch)
        if cleaner.recorder:
            cleaner.recorder.add(self.origin, batch, fates)
        if self._context:
            self._context.insert(cleaner.outputs, start, batch, fates)
        self._note_last_time(batch)

    def count_skimmed(self, records: int) -> None:
        self._cleaner.stats.input_records += records
        self._cleaner.stats.filtered += records
        self._cleaner.understanding.count_more(self.origin, records)

    def settle(self) -> None:
        for interpreter in self._interpreters:
            interpreter.settle()

    def close(self) -> None:
        for interpreter in self._interpreters:
            interpreter.close()
        del self._cleaner.routes[self.origin]
        self._cleaner.origins.close(self.origin)

    def _tell_time(self, site: CallSite, stamp: str, header_stamp: str) -> float | None:
        if (moment := header_stamp[site.dialect.time_from :]) != self._moment:
            self._moment, self._header_second = moment, self._read_second(site, header_stamp)
        wrapped = wrapping_time(stamp) if stamp and not site.zoned else None
        second = self._header_second if wrapped is None else wrapped // 1
        if second != self._second:
            self._second = second
            self._move_clock(second)
        return second

    def _read_second(self, site: CallSite, header_stamp: str) -> float | None:
        calendar = self._cleaner.calendar
        if (second := self._seconds.get(header_stamp)) is None and header_stamp:
            if len(self._seconds) >= MOST_SECONDS:
                self._seconds.clear()
            second = self._seconds[header_stamp] = site.dialect.second(header_stamp, calendar)
        return calendar.unfold(second, self.origin.clock.latest) if second and not site.zoned else second

    def _move_clock(self, second: float | None) -> None:
        if second is not None:
            self.origin.clock.fraction = 0.0
            self.origin.clock.observe(second, self._timeline.wall)
            self._timeline.observe(second)
            self._cleaner.run_timers()

    def _note_last_time(self, batch: list[RawRecord]) -> None:
        """To the microsecond, which the loop over records has no time for."""
        clock = self.origin.clock
        if clock.latest is None or clock.doubted:
            return
        for stamp, text, header_stamp, key in reversed(batch):
            if (stamp or header_stamp) and (route := self._routes.get(header_stamp[:1], {}).get(key)):
                site = route.site
                known = header_stamp[site.dialect.time_from :] == self._moment
                second = self._header_second if known else self._read_second(site, header_stamp)
                if (time := Record(site, self.origin, text, second, stamp, site.level).time) is not None:
                    clock.fraction, clock.read_at = time % 1, self._timeline.wall
                    return

    def _discover(self, text: str, header_stamp: str, key: Hashable) -> Route:
        self._cleaner.make_room_for_route()
        dialect = PANIC if (header_stamp, key) == PANIC_START else identify(text.partition("\n")[0])[0]
        site = CallSite(self.origin, dialect, dialect.describe(text), zoned=dialect.has_zone(header_stamp))
        site.fraction_at = dialect.fraction_at(text)
        rules = [found for interpreter in self._interpreters if (found := interpreter.rules_for(site))]
        if dialect is PLAIN:
            rules.append(self._cleaner.understanding)
        route = Route(site, rules, watch=records_to_watch(site, rules, text))
        self._routes.setdefault(header_stamp[:1], {})[key] = route
        if caller := self._cleaner.collapser.novelty.flooding(site, site.level):
            from sidecar.logs.flood import Flood

            self._flood = self._flood or Flood(
                self._cleaner, self._routes, self._interpreters, self._tell_time
            )
            self._flood.open_lane(caller, site, header_stamp, key)
        return route

    def _handle(self, route: Route, record: Record) -> int:
        """The long way. Returns the record's fate."""
        for rules in route.rules:
            rules.apply(record)
        if record.rule is None and route.watch:
            self._watch(route, record)
        elif record.rule and len(route.rules) == 1 and (usual := getattr(route.rules[0], "usual_rule", None)):
            route.usual_rule = usual(record)
        return self._dispose(route, record)

    def _dispose(self, route: Route, record: Record) -> int:
        level, policy = record.level, record.policy
        if (level >= self._cleaner.least_level and policy is not DROP) or policy is KEEP:
            if not (route.rules or route.watch):
                route.unruled, route.fate = True, level * LEVEL_STEP
            return self._offer(record) + level * LEVEL_STEP
        template = route.template or self._first_filtered(route, record)
        template.records += 1
        template.chars += len(record.text)
        return FILTERED + level * LEVEL_STEP

    def _watch(self, route: Route, record: Record) -> None:
        route.harmless += 1
        if route.harmless > WATCHED_RECORDS and route.harmless % SAMPLED_ONE_IN:
            return
        if self._cleaner.understanding.untaken(record):
            route.watch, route.harmless = math.inf, 0
        route.watch -= 1
        if not route.watch and route.template:
            self._filter_unread(route)

    def _first_filtered(self, route: Route, record: Record) -> Template:
        route.template = self._cleaner.collapser.templates.find(record)
        if record.rule or not route.watch:
            self._filter_unread(route)
        return route.template

    def _filter_unread(self, route: Route) -> None:
        """If all of its records end up below the level."""
        level = route.site.level
        for rules in route.rules:
            level = rules.level_unread(level)
        if level < self._cleaner.least_level:
            route.filtered_unread, route.fate = route.template, FILTERED + level * LEVEL_STEP
