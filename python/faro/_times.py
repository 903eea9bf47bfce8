"""Dates and times, to and from the numbers that DuckDB holds them as. What Python has no value for comes as text."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone
from typing import Any

from . import _engine

EPOCH = datetime(1970, 1, 1)
EPOCH_DAY = EPOCH.toordinal()
MICROSECOND = timedelta(microseconds=1)
MICROS_IN_DAY = 86400 * 10**6
# After so many years and days, the calendar repeats itself.
CYCLE_YEARS, CYCLE_DAYS = 400, 146097
ENDLESS_DAYS, ENDLESS_TICKS = 2**31 - 1, 2**63 - 1
INTERVAL = struct.Struct("<iiq")
DAYS_IN_MONTH = 30
OFFSET_BITS, MOST_OFFSET = 24, 16 * 3600 - 1


def _count(name: str) -> None:
    _engine.count("Tables", name, 1)


def _micros_of_nanos(nanos: int) -> int:
    if nanos % 1000:
        _count("Times cut to microseconds")
    return nanos // 1000


def date_of(days: int) -> date | str:
    if 0 < days + EPOCH_DAY <= date.max.toordinal():
        return date.fromordinal(days + EPOCH_DAY)
    if abs(days) == ENDLESS_DAYS:
        return "infinity" if days > 0 else "-infinity"
    cycles, days = divmod(days, CYCLE_DAYS)
    alike = date.fromordinal(days + EPOCH_DAY)
    year = alike.year + cycles * CYCLE_YEARS
    return f"{year}-{alike:%m-%d}" if year > 0 else f"{1 - year:04}-{alike:%m-%d} (BC)"


def days_of(value: Any) -> int:
    if isinstance(value, datetime):
        raise TypeError
    return date.toordinal(value) - EPOCH_DAY


def time_of(micros: int) -> time | str:
    return (EPOCH + micros * MICROSECOND).time() if micros < MICROS_IN_DAY else "24:00:00"


def time_of_nanos(nanos: int) -> time | str:
    return time_of(_micros_of_nanos(nanos))


def micros_of_time(value: Any) -> int:
    return (datetime.combine(EPOCH, value) - EPOCH) // MICROSECOND


def zoned_time_of(bits: int) -> time | str:
    zone = timezone(timedelta(seconds=MOST_OFFSET - bits % (1 << OFFSET_BITS)))
    local = time_of(bits >> OFFSET_BITS)
    return local.replace(tzinfo=zone) if isinstance(local, time) else local + time(tzinfo=zone).isoformat()[8:]


def bits_of_zoned_time(value: Any) -> int:
    offset = time.utcoffset(value)
    if offset is None or offset.microseconds or abs(offset.total_seconds()) > MOST_OFFSET:
        raise ValueError
    return micros_of_time(value.replace(tzinfo=None)) << OFFSET_BITS | MOST_OFFSET - int(offset.total_seconds())


def span_of(bits: int) -> timedelta | str:
    months, days, micros = INTERVAL.unpack(bits.to_bytes(INTERVAL.size, "little"))
    try:
        span = timedelta(days=months * DAYS_IN_MONTH + days, microseconds=micros)
    except OverflowError:
        return f"{months} months {days} days {micros} microseconds"
    if months:
        _count(f"Intervals with months, taken as {DAYS_IN_MONTH} days each")
    return span


def bits_of_span(value: Any) -> int:
    if not isinstance(value, timedelta) or getattr(value, "nanoseconds", None):
        raise TypeError
    return int.from_bytes(INTERVAL.pack(0, value.days, value.seconds * 10**6 + value.microseconds), "little")


class FineMoment(datetime):
    """Carries nanoseconds from Parquet to Parquet or to pandas, whose attribute this is."""

    nanosecond = 0

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return (*super().__reduce_ex__(protocol)[:2], {"nanosecond": self.nanosecond})


@dataclass
class Clock:
    """A type of timestamps."""

    sql: str
    nanos_in_tick: int
    zone: timezone | None = None

    def __post_init__(self) -> None:
        self.epoch = EPOCH.replace(tzinfo=self.zone)

    def moment_of(self, ticks: int) -> datetime | str:
        if abs(ticks) == ENDLESS_TICKS:
            return "infinity" if ticks > 0 else "-infinity"
        micros = _micros_of_nanos(ticks * self.nanos_in_tick)
        try:
            return self.epoch + micros * MICROSECOND
        except OverflowError:
            days, micros = divmod(micros, MICROS_IN_DAY)
            return f"{date_of(days)} {time_of(micros)}{'+00' if self.zone else ''}"

    def fine_moment_of(self, nanos: int) -> datetime | str:
        if abs(nanos) == ENDLESS_TICKS or not nanos % 1000:
            return self.moment_of(nanos)
        cut = self.epoch + nanos // 1000 * MICROSECOND
        moment = FineMoment(*cut.timetuple()[:6], cut.microsecond, cut.tzinfo)
        moment.nanosecond = nanos % 1000
        return moment

    def ticks_of(self, value: Any) -> int:
        """Subtracting refuses a datetime that has a zone if the type has none, and the other way round."""
        if not isinstance(value, datetime):
            raise TypeError
        nanos = datetime.__sub__(value, self.epoch) // MICROSECOND * 1000 + int(getattr(value, "nanosecond", 0))
        if nanos % self.nanos_in_tick:
            raise ValueError
        return nanos // self.nanos_in_tick


CLOCKS = [
    Clock("TIMESTAMP", 1000),
    Clock("TIMESTAMP_S", 10**9),
    Clock("TIMESTAMP_MS", 10**6),
    Clock("TIMESTAMP_NS", 1),
    Clock("TIMESTAMP WITH TIME ZONE", 1000, timezone.utc),
    Clock("TIMESTAMPTZ_NS", 1, timezone.utc),
]
