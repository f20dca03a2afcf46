"""What a field of an alert speaks of, by the look of its value and by generic words in its name."""

import re
from enum import IntEnum
from functools import lru_cache


class Topic(IntEnum):
    """In the order in which they are shown."""

    WHO = 0
    FROM = 1
    TO = 2
    COMMAND = 3
    PROGRAM = 4
    OBJECT = 5
    PARENT = 6
    OTHER = 7
    MESSAGE = 8


# Values that tell a reader nothing. The pattern is one that both Polars and `re` take.
NOISE = "(?i)^\\s*(?:{})\\s*$".format(
    "|".join(
        (
            r"|-+|null|none|n/a|\[\]|\{\}",
            r"(?:\d{4}[-/_]\d\d[-/_]\d\d|\d\d?[-/.]\w{1,3}[-/.]\d{4})"
            r"(?:[T :][\d:.,]+ ?(?:Z|UTC|[-+][\d:]+)?)?",
            r"(?:[a-z]{3},? +){0,2}(?:\d\d? +)?(?:[a-z]{3} \d{4} )?\d\d:\d\d:\d\d(?:[.,]\d+)?(?: \w{3,4})?",
            r"\d{9,}(?:\.\d+)?|0x[0-9a-f]+",  # serial numbers, and seconds since 1970
            r"\{?[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\}?",
            r"(?:(?:\w+[=:])?[0-9a-f]{16,},?)+|(?:[0-9a-f]{2}:){8,}[0-9a-f]{2}|[\d,-]{24,}",  # hashes
        )
    )
)
USER_IN_TEXT = r"""\suser=[<"']?([\w.@\\$-]+)"""
IPV4 = r"(?:[0-9]{1,3}\.){3}[0-9]{1,3}"
_IPV6 = r"[0-9a-f:]*::[0-9a-f:.]*|(?:[0-9a-f]{1,4}:){7}[0-9a-f]{1,4}"
ADDRESS = rf"(?i)^(?:{IPV4}(?::[0-9]+)?|{_IPV6})$"
_ADDRESS = re.compile(ADDRESS + "|(?:[0-9a-f]{2}:){5}[0-9a-f]{2}")  # a reader is shown MAC addresses too
_LOOKS = (
    (Topic.TO, _ADDRESS),
    (Topic.WHO, re.compile(r"[\w .-]+\\[\w .$-]+|[\w.+-]+@[\w.-]+")),
    (Topic.COMMAND, re.compile(r"(\"[^\"]+\"|[^\s\[{]+) (\S+ )?(--?|/)[a-z].*", re.I | re.S)),
    (Topic.OBJECT, re.compile(r"(/|[a-z]:\\|\\\\|\w+://).*", re.I | re.S)),
    (Topic.TO, re.compile(r"([a-z0-9-]+\.){2,}[a-z]{2,}", re.I)),
    (Topic.MESSAGE, re.compile(r"[^\s\[]\S*(\s+\S+){4}.*", re.S)),
)
_WORDS = (
    (Topic.OTHER, re.compile(r"\b(user ?agent|user domain|version|directory|original|is|protocol|type)\b")),
    (Topic.PARENT, re.compile(r"\bparent\b.*\b(command|cmd|image|exe|process|name)")),
    (Topic.OTHER, re.compile(r"\b(parent|rule|signature|metadata|decoder|provider)\b")),
    (Topic.WHO, re.compile(r"user(name)?\b|\b(account|login|principal|actor)\b")),
    (Topic.COMMAND, re.compile(r"\b(command|cmd|args\b|script)")),
    (Topic.OBJECT, re.compile(r"\b(url|uri|query|rrname|path|files?|filename|object)\b")),
    (Topic.PROGRAM, re.compile(r"\b(image|exe|executable|process|proc|program)\b")),
    (Topic.FROM, re.compile(r"\b(src|(source|client|orig|remote|from|sender)\b)")),
    (Topic.TO, re.compile(r"\b(dst|dest|(target|server|resp|to|sni|recipient)\b)")),
    (Topic.MESSAGE, re.compile(r"\b(message|msg|output|log)$")),
)
_NUMBERING = re.compile(
    r"\b(p?p?id|[a-z]?uid|gid|seq|sequence|serial|count|rev|session|level|severity)$|\b(pkts|packets)\b"
)
# A shared party links episodes, so these words are stricter than those that only choose what is shown.
_PARTY = re.compile(
    r"user(?![ _.]?agent)|account|host|computer|workstation|addr"
    r"|(?<![a-z])(?:src|dst|dest|source|client|remote)?_?(?:ip|ipv[46])(?![a-z])|(?:^|\.)(?:src|dst|orig_h|resp_h)$"
)
_OF_OTHER_LINES = re.compile(r"\b(log ?file|previous (output|log))\b")


@lru_cache(maxsize=4096)
def _words(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)).lower()


@lru_cache(maxsize=4096)
def topic_by_name(name: str) -> Topic | None:
    """
    >>> topic_by_name("data.srcuser").name, topic_by_name("ParentImage").name, topic_by_name("f7")
    ('WHO', 'PARENT', None)
    """
    return next((topic for topic, words in _WORDS if words.search(_words(name))), None)


def names_a_party(field: str) -> bool:
    """Whether a field's name suggests an address, a user or a host.

    >>> [names_a_party(name) for name in ("data.srcip", "TargetUserName", "http_user_agent", "description")]
    [True, True, False, False]
    """
    return bool(_PARTY.search(field.lower()))


def topic_by_look(value: str) -> Topic:
    return next((topic for topic, look in _LOOKS if look.fullmatch(value)), Topic.OTHER)


def is_roundabout(name: str, value: str) -> bool:
    """A list or an identifier, which another field often says more plainly."""
    return value[:1] + value[-1:] == "[]" or bool(re.search(r"\b(args|identifier|s?id)$", _words(name)))


def is_address(value: str) -> bool:
    return bool(_ADDRESS.fullmatch(value))


@lru_cache(maxsize=65_536)
def topic_of(name: str, value: str) -> Topic | None:
    """None for the log's own file, and for a number such as a process id or a client's port."""
    topic = topic_by_name(name)
    is_log_file = _words(name) == "location" and topic_by_look(value) == Topic.OBJECT
    if is_log_file or _OF_OTHER_LINES.search(_words(name)):
        return None
    if value.lower() in ("true", "false"):
        return Topic.OTHER
    if not re.fullmatch(r"-?[\d.]+", value) or is_address(value):
        return topic_by_look(value) if topic is None else topic
    if topic in (Topic.WHO, Topic.TO):
        return topic
    return Topic.OTHER if topic is None and not _NUMBERING.search(_words(name)) else None
