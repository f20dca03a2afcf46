"""Numbers, times and users' text as a report prints them."""

import math
from collections.abc import Callable
from datetime import datetime

from raresift import messages
from raresift.messages import plural

Time = datetime | int  # a moment, or a step number


def count(number: int) -> str:
    return f"{number:,}"


def roughly(number: int) -> str:
    """
    >>> roughly(7), roughly(39852)
    ('7', '40,000')
    """
    return count(round(number, min(0, 2 - len(str(number)))))


def percent(share: float) -> str:
    """Never rounded to none or all, which a reader would take literally.

    >>> [percent(share) for share in (0, 0.00001, 0.0034, 0.046, 0.5, 0.9991, 1)]
    ['0%', 'under 0.01%', '0.34%', '4.6%', '50%', 'over 99%', '100%']
    """
    if 0 < share < 0.0001:
        return "under 0.01%"
    if 0.99 < share < 1:
        return "over 99%"
    return messages.percent(share)


def floor_percent(share: float) -> str:
    """For the low end of an interval, which must claim no more than it may.

    >>> [floor_percent(share) for share in (0, 0.00349, 0.29, 0.826, 0.9991, 1)]
    ['0%', '0.34%', '29%', '82%', '99%', '100%']
    """
    return _two_digits(share, math.floor)


def ceiling_percent(share: float) -> str:
    """
    >>> [ceiling_percent(share) for share in (0, 0.00341, 0.0991, 0.56, 0.821, 0.994)]
    ['0%', '0.35%', '10%', '56%', '83%', '100%']
    """
    return _two_digits(share, math.ceil)


def _two_digits(share: float, whole: Callable[[float], int]) -> str:
    decimals = max(0, -1 - math.floor(math.log10(share))) if share > 0 else 0
    rounded = whole(round(share * 10 ** (2 + decimals), 9)) / 10**decimals
    return f"{rounded:.{decimals}f}".removesuffix(".0") + "%"


def chance(probability: float) -> str:
    """A model is never certain, though its probability may round to 1."""
    return percent(min(probability, 0.999))


def duration(seconds: float) -> str:
    """
    >>> duration(20), duration(61), duration(1500), duration(9000)
    ('under a minute', 'about a minute', 'about 25 minutes', 'about 2.5 hours')
    """
    if seconds < 90:
        return "under a minute" if seconds < 60 else "about a minute"
    return f"about {seconds / 60:.0f} minutes" if seconds < 7200 else f"about {seconds / 3600:.1f} hours"


def window(length: int, in_steps: bool = False) -> str:
    """
    >>> window(300), window(3600), window(90), window(300, in_steps=True)
    ('5 minutes', '1 hour', '90 seconds', '300 steps')
    """
    units = {"step": 1} if in_steps else {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}
    return next(plural(length // size, unit) for unit, size in units.items() if not length % size)


def period(start: Time, end: Time | None = None) -> str:
    """
    >>> period(datetime(2026, 3, 2, 9, 5), datetime(2026, 3, 2, 9, 20))
    '2026-03-02 09:05 to 09:20'
    >>> period(2591), period(0, 2591)
    ('step 2,591', 'steps 0 to 2,591')
    """
    end = start if end is None else end
    if isinstance(start, int) or isinstance(end, int):
        return f"step {start:,}" if end == start else f"steps {start:,} to {end:,}"
    clock = "%H:%M:%S" if start.second or end.second else "%H:%M"
    first = f"{start:%Y-%m-%d {clock}}"
    if end == start:
        return first
    return f"{first} to {end:{clock if end.date() == start.date() else '%Y-%m-%d ' + clock}}"


def brief(text: object, most: int = 200) -> str:
    """A user's text, cut short.

    >>> brief("a long note", most=7)
    'a long…'
    """
    shown = str(text)
    return shown if len(shown) <= most else shown[: most - 1] + "…"


def both_ends(text: str, most: int) -> str:
    """
    >>> both_ends("failed logins since yesterday", 20)
    'failed log…yesterday'
    """
    return text if len(text) <= most else f"{text[: most // 2]}…{text[most // 2 + 1 - most :]}"
