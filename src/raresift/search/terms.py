"""What a person typed, as terms. One term may stand for text, a number and a time all at once."""

import math
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import polars as pl

from raresift.core.time.series import DAY
from raresift.rows.clock import EPOCH, SECOND

Span = tuple[float, float]  # with both ends


_CLOCK = r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.(?P<fraction>\d{1,6}))?)?"
_MOMENT = rf"(?P<day>\d{{4}}-\d\d-\d\d)(?:(?:T|\s+){_CLOCK})?"
_ZONE = r"(?:\s*(?:UTC|Z)|(?P<offset>[+-]\d\d:\d\d))?"
_TERM = re.compile(
    rf'["“](?P<phrase>[^"”]*)["”]?|(?P<time>{_MOMENT}{_ZONE})(?!\S)'
    r"|step\s+(?P<step>[\d.]+)(?!\S)|(?P<clock>\d\d?:[\d:.]+)\s+UTC\b"
    r"|(?P<word>(?:incident|episode):\S[^@:]*@\S+|\S+)",  # an entity in an id may have spaces
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[+-]?(\d{1,3}(,\d{3})+|\d*)(\.(?P<decimals>\d+))?(?P<power>e[+-]?\d+)?", re.IGNORECASE)
# Scripts that part their words. In the others, a word may begin anywhere.
_LETTERS = r"\p{Latin}\p{Greek}\p{Cyrillic}"
# How the page draws a hidden character, once escaped. Half a surrogate pair is in no stored text.
_CODE = re.compile(r"\\?<U\\\+(?!D[89A-F])([0-9A-F]{4}|E00[0-7][0-9A-F])\\?>", re.IGNORECASE)


@dataclass(frozen=True)
class Term:
    text: str
    is_inner: bool = False  # it may begin in the middle of a word
    is_open: bool = False  # more digits may follow it

    @property
    def literal(self) -> str:
        """A pattern for the text anywhere, in any case. A time may have a T or a space in it."""
        if found := re.fullmatch(rf"({_MOMENT}){_ZONE}", self.text, re.IGNORECASE):
            return re.sub(r"[Tt]|\s+", "[T ]", pl.escape_regex(found[1]))
        return f"(?i:{_CODE.sub(_drawn_or_meant, pl.escape_regex(self.text))})"

    @property
    def pattern(self) -> str:
        """The text from the start of a word, and with no further digit after a number.

        >>> words = pl.Series(["interesting", "uninteresting", "veryInteresting", "web-1", "web-10"])
        >>> [words.str.contains(Term(text).pattern).arg_true().to_list() for text in ("interest", "web-1")]
        [[0, 2], [3]]
        """
        first, start = self.text[0], self.literal
        if first.isdecimal():
            start = f"(?:^|[^0-9]){start}"
        elif first.isalpha() and not self.is_inner:
            hump = rf"\p{{Ll}}{first.upper()}(?i:{pl.escape_regex(self.text[1:])})"
            start = f"(?:(?:^|[^{_LETTERS}]){start}|{hump})"
        is_hash = re.fullmatch(r"(?i)(?=.*[a-f])[0-9a-f]{6,}", self.text)
        is_whole = self.text[-1].isdecimal() and not is_hash and not self.is_open
        return f"{start}(?:$|[^0-9])" if is_whole else start

    @property
    def number(self) -> float | None:
        try:
            number = float(self.text.replace(",", "")) if _NUMBER.fullmatch(self.text) else math.nan
        except ValueError:
            return None
        return number if math.isfinite(number) else None

    @property
    def numbers(self) -> Span | None:
        """Those that round to it, if it has decimals."""
        if (number := self.number) is None or not (found := _NUMBER.fullmatch(self.text)):
            return None
        half = 0.5 * 10.0 ** -len(found["decimals"]) if found["decimals"] and not found["power"] else 0
        return number - half, number + half

    @property
    def shares(self) -> Span | None:
        """Those that the page shows as this percentage."""
        if self.text in ("<1%", ">99%"):
            return (0, 0.01) if self.text == "<1%" else (0.99, 1)
        number = Term(self.text[:-1]).number if self.text.endswith("%") else None
        return None if number is None else ((number - 0.5) / 100, (number + 0.5) / 100)

    @property
    def moments(self) -> Span | None:
        """In microseconds: all of the day, the minute or the second that it names."""
        if not (found := re.fullmatch(_MOMENT + _ZONE, self.text, re.IGNORECASE)):
            return None
        try:
            midnight = datetime.fromisoformat(f"{found['day']}T00:00{found['offset'] or ''}")
        except ValueError:
            return None
        start = (midnight.replace(tzinfo=midnight.tzinfo or UTC) - EPOCH) // timedelta(microseconds=1)
        within = _clock(found) if found["hour"] else (0, DAY - 1)
        return within and (start + within[0], start + within[1])

    @property
    def clock(self) -> Span | None:
        """In microseconds after any midnight."""
        found = re.fullmatch(_CLOCK, self.text)
        return _clock(found) if found else None


def _drawn_or_meant(code: re.Match[str]) -> str:
    """
    >>> names = pl.Series(["a\\u202eb", "a<U+202E>b", "ab"])
    >>> names.str.contains(Term("a<U+202E>b").pattern).to_list()
    [True, True, False]
    """
    return rf"(?:{code[0]}|\x{{{code[1]}}})"


def _clock(found: re.Match[str]) -> Span | None:
    hour, minute, second = (int(found[part] or 0) for part in ("hour", "minute", "second"))
    if hour > 23 or max(minute, second) > 59:
        return None
    fraction = found["fraction"] or ""
    start = ((hour * 60 + minute) * 60 + second) * SECOND + int(fraction.ljust(6, "0"))
    length = 10 ** (6 - len(fraction)) if found["second"] else 60 * SECOND
    return start, start + length - 1


def terms_in(search: str) -> list[Term]:
    """
    >>> [term.text for term in terms_in('telnet "port scan" 2026-03-02 12:15:00 UTC')]
    ['telnet', 'port scan', '2026-03-02 12:15:00 UTC']
    >>> terms_in("web-1*")
    [Term(text='web-1', is_inner=False, is_open=True)]
    """
    parts = ("phrase", "time", "step", "clock", "word")
    texts = ("".join(found[part] or "" for part in parts).strip() for found in _TERM.finditer(search))
    return [
        Term(text[:-1], is_open=True) if re.search(r"\d\*$", text) else Term(text)
        for text in dict.fromkeys(texts)
        if text
    ]
