"""What the name of a column suggests."""

import re
from functools import lru_cache

from raresift.io.columns import fold

_TIME_WORDS = {"time", "timestamp", "datetime", "date", "ts", "epoch", "unix", "at", "created", "updated"}
_CLOCK_WORDS = {"time", "clock", "start", "end", "at", "zeit", "uhrzeit", "heure", "hora", "ora", "tijd"}
_DURATION_WORDS = {
    *("duration", "elapsed", "length", "total", "taken", "spent", "response", "wait", "waiting", "cycle"),
    *("run", "running", "up", "down", "idle", "lead", "talk", "hold", "cpu", "to"),
}
_CODE_WORDS = {
    *("id", "pid", "sid", "eventid", "code", "errorcode", "status", "type", "proto", "protocol", "vlan"),
    *("port", "sport", "dport", "srcport", "dstport", "destport"),
}
_TAG_WORDS = {
    *("tag", "tagname", "varname", "variable", "field", "metric", "sensor", "signal", "point", "channel"),
    *("parameter", "item", "var", "entity"),
}
_COUNTING_WORDS = {
    *("n", "num", "number", "count", "cnt", "ct", "per", "by", "distinct", "unique", "total", "sum"),
    *("mean", "avg", "same", "rate", "len", "length"),
}


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold(re.sub("(?<=[a-z])(?=[A-Z])", " ", name)))


@lru_cache(maxsize=65_536)
def has_time_word(name: str) -> bool:
    return not _TIME_WORDS.isdisjoint(words_of(name))


def names_a_clock(name: str) -> bool:
    """
    >>> names_a_clock("Start time"), names_a_clock("Response time")
    (True, False)
    """
    return not _CLOCK_WORDS.isdisjoint(words_of(name)) and not names_a_duration(name)


def names_a_duration(name: str) -> bool:
    return not _DURATION_WORDS.isdisjoint(words_of(name))


def names_a_tag(name: str) -> bool:
    return words_of(name) == ["name"] or (
        not _TAG_WORDS.isdisjoint(words_of(name)) and fold(name) != "entity"
    )


def names_a_value(name: str) -> bool:
    return "".join(words_of(name)[-1:]) in ("value", "val", "reading", "state")


@lru_cache(maxsize=65_536)
def names_a_code(name: str) -> bool:
    """Are its numbers names, and not amounts?

    >>> names_a_code("EventID"), names_a_code("id.resp_p"), names_a_code("bytes_per_port")
    (True, True, False)
    """
    words = words_of(name) or [""]
    is_code = words[-1] in _CODE_WORDS or words[-2:] in (["orig", "p"], ["resp", "p"])
    return is_code and len(words) <= 4 and _COUNTING_WORDS.isdisjoint(words)
