"""Times as their user knows them. Inside they are microseconds, and a step number counts as seconds."""

from datetime import UTC, datetime, timedelta

import polars as pl

from raresift.core.arrays import Ints
from raresift.io.values.time_zones import INSTANT
from raresift.messages import plural

SECOND = 1_000_000
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MOST_STEPS = 100_000_000  # as Unix time, that is in March 1973
_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1))


def are_step_numbers(last_times: Ints) -> bool:
    return bool(len(last_times) and 0 <= last_times.max() < MOST_STEPS * SECOND)


def step_numbers(times: pl.Series) -> pl.Series:
    counted = times.to_physical()
    return counted / SECOND if (counted % SECOND != 0).any() else counted // SECOND


def as_known(times: pl.Series, counts_steps: bool) -> pl.Series:
    """Microseconds as instants, or as step numbers."""
    return step_numbers(times) if counts_steps else times.cast(INSTANT)


def instant(time: int) -> datetime:
    return EPOCH + timedelta(microseconds=time)


def as_microseconds(time: datetime | float | None) -> int | None:
    """Of an instant or a step number."""
    if isinstance(time, datetime):
        return (time - EPOCH) // timedelta(microseconds=1)
    return None if time is None else round(time * SECOND)


def moment(time: datetime | float | None) -> str | float | None:
    """As JSON has it. Step numbers stay numbers."""
    return time.astimezone(UTC).isoformat().replace("+00:00", "Z") if isinstance(time, datetime) else time


def time_named(text: str, is_step: bool) -> int | None:
    """
    >>> time_named("12", True), time_named("1970-01-01T00:00:12Z", False), time_named("soon", False)
    (12000000, 12000000, None)
    """
    try:
        since = timedelta(seconds=float(text)) if is_step else datetime.fromisoformat(text) - EPOCH
    except (ValueError, TypeError, OverflowError):
        return None
    return since // timedelta(microseconds=1) if abs(since.days) < 10**7 else None


def length_in_words(length: int, in_steps: bool) -> str:
    """
    >>> [length_in_words(seconds * SECOND, False) for seconds in (45, 310, 3600, 9000)]
    ['45 seconds', '5 minutes', '60 minutes', '2.5 hours']
    """
    seconds = length / SECOND
    unit, size = ("step", 1) if in_steps else next((u for u in _UNITS if seconds >= 2 * u[1]), _UNITS[-1])
    count = round(seconds / size) if seconds >= 2 and unit != "hour" else float(f"{seconds / size:.2g}")
    return plural(int(count), unit) if count == int(count) else f"{count:g} {unit}s"


def period_in_words(first: int, last: int, in_steps: bool, with_day: bool = True) -> str:
    """
    >>> period_in_words(1_774_447_500 * SECOND, 1_774_448_400 * SECOND, False)
    '2026-03-25 14:05 to 14:20 UTC'
    """
    if in_steps:
        return moment_in_words(first, True) + (f" to {last / SECOND:.15g}" if last > first else "")
    clock = "%H:%M:%S" if first % (60 * SECOND) or last % (60 * SECOND) else "%H:%M"
    start, end = instant(first), instant(last)
    day = "" if start.date() == end.date() else "%Y-%m-%d "
    first_day = "%Y-%m-%d " if with_day else day
    return f"{start:{first_day}{clock}}" + (f" to {end:{day}{clock}}" if last > first else "") + " UTC"


def moment_in_words(time: int, is_step: bool) -> str:
    """
    >>> moment_in_words(2591 * SECOND, True), moment_in_words(1_774_447_500 * SECOND, False)
    ('step 2591', '2026-03-25 14:05 UTC')
    """
    if is_step:
        return f"step {time / SECOND:.15g}"
    return minute_in_words(instant(time))


def minute_in_words(time: datetime) -> str:
    """Of a time in UTC."""
    return f"{time:%Y-%m-%d %H:%M} UTC"


def time_of_day(time: int) -> str:
    return f"{instant(time):%H:%M:%S}"
