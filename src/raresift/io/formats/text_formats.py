"""The plain text logs that need no options, as data. Patterns are Polars', which take linear time."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

BELOW = "lines_below"  # the column for a stack trace. It also marks a table as read from text


@dataclass(frozen=True, eq=False)
class TextFormat:
    name: str
    columns: tuple[str, ...]
    patterns: tuple[str, ...]  # a line is read by the first that fits
    made: Mapping[str, pl.Expr] = field(default_factory=dict)  # columns that are worked out from the groups
    has_traces: bool = True  # a line that fits no pattern belongs to the one above
    # For telling a file's format:
    proof: str = ""  # what most lines show, if the patterns also fit other logs
    disproof: str = ""  # what few lines show
    chatter: str = ""  # the tool's lines that are no alerts


_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_CLOCK = "[0-9]{1,2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?"
_OFFSET = "(?:Z|[-+][0-9]{2}:?[0-9]{2})"
_BSD_TIME = f"{_MONTH} +[0-9]{{1,2}} (?:[0-9]{{4}} )?{_CLOCK}"
_ISO_TIME = f"[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}T{_CLOCK}{_OFFSET}?"
_ZONE = f"(?: ?[AP]M)?(?: ?{_OFFSET}| (?:UTC|GMT|[CEW]ES?T|[CEMP][SD]T))?"
_DATED = "|".join(
    (
        f"[0-9]{{1,4}}[-/.](?:[0-9]{{1,2}}|{_MONTH})[-/.][0-9]{{1,4}}(?:T|,? +|[_:]){_CLOCK}{_ZONE}",
        f"[A-Z][a-z]{{2}} {_BSD_TIME}{_ZONE} [0-9]{{4}}",  # C's
        f"(?:[A-Z][a-z]{{2}}, )?[0-9]{{1,2}} {_MONTH} [0-9]{{4}} {_CLOCK}{_ZONE}",
        f"{_MONTH} [0-9]{{1,2}}, [0-9]{{4}} {_CLOCK}{_ZONE}",
        _BSD_TIME,
        "[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}",
    )
)
_DIGITS = "|".join(
    (
        f"[0-9]{{2}}[-/.][0-9]{{2}} {_CLOCK}",
        f"[0-9]{{6}}(?:[0-9]{{2}})?[T ](?:[0-9]{{6}}Z?|{_CLOCK})",
        r"1[0-9]{9}(?:[0-9]{3}|\.[0-9]+)?",  # Unix
    )
)
TIME = f"{_DATED}|{_DIGITS}"
_LEVELS = "TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERR|ERROR|SEVERE|CRIT|CRITICAL|ALERT|EMERG|FATAL"
LOG4J = rf"^(?:{_LEVELS}) [\w.$]+: "  # Spark's and Hadoop's: the year is first

_PRIORITY = "(?:<(?<pri>[0-9]{1,3})>)?"
_RFC_3164 = f"^{_PRIORITY}(?<time>{_BSD_TIME}|{_ISO_TIME}) (?<host>[^ ]*[^ :])"
_TAG = r"(?<program>[^ :\[]+)(?:\[(?<pid>[^ \]]*)\])?:"
_RFC_5424 = (
    f"^(?:[0-9]+ )?{_PRIORITY}1 (?<time>{_ISO_TIME}) (?:-|(?<host>[^ ]+)) (?:-|(?<program>[^ ]+)) "
    r'(?:-|(?<pid>[^ ]+)) (?:-|(?<message_id>[^ ]+)) (?:-|(?<data>(?:\[(?:[^\]"]|"(?:[^"\\]|\\.)*")*\])+))'
    r"(?: +\x{feff}?|$)"
)
_SEVERITIES = "emerg alert crit err warning notice info debug"
_FACILITIES = (
    "kern user mail daemon auth syslog lpr news uucp cron authpriv ftp ntp audit alert clock "
    "local0 local1 local2 local3 local4 local5 local6 local7"
)


def _named(number: pl.Expr, words: str) -> pl.Expr:
    return number.replace_strict(dict(enumerate(words.split())), default=None, return_dtype=pl.String)


SYSLOG = TextFormat(
    "syslog",
    ("time", "host", "program", "pid", "message", "severity", "facility", "message_id", "data"),
    (
        f"{_RFC_3164} +(?:{_TAG}(?: +|$))?(?<message>.*)",
        f"{_RFC_5424}(?<message>.*)",
        f"^{_PRIORITY}(?<time>{_BSD_TIME}|{_ISO_TIME}) {_TAG} *(?<message>.*)",  # no host
    ),
    made={
        "severity": _named(pl.col("pri").cast(pl.Int32) % 8, _SEVERITIES),
        "facility": _named(pl.col("pri").cast(pl.Int32) // 8, _FACILITIES),
    },
    proof=f"{_RFC_3164} +{_TAG}|^(?:[0-9]+ )?(?:<[0-9]+>)?1 |^<[0-9]+>",
    disproof=rf"^(?:{_BSD_TIME}|{_ISO_TIME}) (?:(?i:{_LEVELS}) |[\[|-])",
)

_CLIENT = (
    r"^(?:(?<site>[^ ]+:[0-9]+|[^ ]*[a-z]) )?(?<client>[^ ,-][^ ,]*)(?:, [^ ]+)* [^ ]+ "
    r"(?:-|(?<user>[^ ]+|[^\[]+)) "
    rf"\[(?<time>[0-9]{{2}}/{_MONTH}/[0-9]{{4}}:{_CLOCK}(?: {_OFFSET})?|{_ISO_TIME})\] "
)
_IN_QUOTES = r'(?:[^"\\]|\\.)*'
_REPLY = (
    r" (?<status>[0-9]{3}) (?:-|(?<bytes>[0-9]+))"
    f'(?: "(?:-|(?<referer>{_IN_QUOTES}))" "(?:-|(?<user_agent>{_IN_QUOTES}))")?(?: "-"| (?<rest>.*))?$'
)
REQUEST = r"^(?:([A-Z][A-Z_-]{2,16}) )?(.*?)(?: (HTTP/[0-9.]+))?$"

ACCESS = TextFormat(
    "access logs",
    (
        *("time", "client", "method", "status", "path", "protocol", "bytes"),
        *("user", "referer", "user_agent", "site", "rest"),
    ),
    (
        f'{_CLIENT}"(?<request>{_IN_QUOTES})"{_REPLY}',
        f'{_CLIENT}"(?<request>.*?)"{_REPLY}',  # Old servers did not escape quotes.
    ),
    made={
        "method": pl.col("request").str.extract(REQUEST, 1).fill_null("(no method)"),
        "path": pl.col("request").str.extract(REQUEST, 2),
        "protocol": pl.col("request").str.extract(REQUEST, 3),
    },
    has_traces=False,
)

_ALERT = (
    r"(?:\[(?<action>[A-Za-z_ ]+)\] )?(?:\[\*\*\] )?\[(?<rule>[0-9]+:[0-9]+):[0-9]+\] +(?:<[^ >]+> )?"
    r'(?<quote>")?(?<signature>.*?)"?(?: +\[\*\*\])?(?: +\[Classification: (?<classification>[^\]]*)\])?'
    r"(?: +\[Priority: (?<priority>[0-9]+)\]:?)?(?: +\[AppID: [^\]]*\])?(?: +<[^ >]+>)?"
    r"(?: +\{(?<protocol>[^ }]*)\} (?<from>[^ ]+?) ?-> (?<to>[^ ]+)| +\[\*\*\] \[Raw pkt: .*)?$"
)
HAS_PORT, WITH_PORT = r"\.|\]|^(\w+:){8}", r"^\[?(.*?)\]?:([0-9]+)$"
FAST_TIME = r"^(\d\d)/(\d\d)/(?:20)?(\d\d)-"


def _end(group: str, part: int) -> pl.Expr:
    """An address, or its port. Only the protocol says whether a short IPv6 address is followed by one."""
    text = pl.col(group)
    has_port = pl.col("protocol").is_in(["TCP", "UDP", "SCTP"]) | text.str.contains(HAS_PORT)
    found = pl.when(has_port).then(text.str.extract(WITH_PORT, part))
    return found.fill_null(text) if part == 1 else found


FAST_ALERTS = TextFormat(
    "fast alerts",
    (
        *("time", "src_ip", "rule", "signature", "classification", "priority", "protocol"),
        *("src_port", "dest_ip", "dest_port", "action", "host"),
    ),
    (
        f"^(?<time>[0-9]{{2}}/[0-9]{{2}}(?:/[0-9]{{2,4}})?-{_CLOCK}) +{_ALERT}",
        f"{_RFC_3164} +(?:{_TAG} +)?{_ALERT}",
        f"{_RFC_5424}{_ALERT}",
    ),
    made={
        # Snort 3, which quotes its messages, puts the year first. Snort 2 and Suricata put it last.
        "time": pl.when(pl.col("quote").is_null())
        .then(pl.col("time").str.replace(FAST_TIME, "20${3}-${1}-${2} "))
        .otherwise(pl.col("time").str.replace(FAST_TIME, "20${1}-${2}-${3} ")),
        "src_ip": _end("from", 1),
        "src_port": _end("from", 2),
        "dest_ip": _end("to", 1),
        "dest_port": _end("to", 2),
    },
    has_traces=False,
    chatter=r"^.{0,100} (?:(?:snort|suricata)[^ ]* |last message repeated )",
)


def _timed(name: str, time: str) -> TextFormat:
    message = pl.col("message")
    is_log4j = message.str.contains(LOG4J)
    return TextFormat(
        name,
        ("time", "severity", "message"),
        (rf"^\[?(?<time>{time})(?:\][:,]?[ \t]*|[:,]?[ \t]+|\|)(?:[-|] +)?(?<message>.*)",),
        made={
            "time": pl.when(is_log4j)
            .then(pl.col("time").str.replace(r"^(\d\d)/(\d\d)/(\d\d) ", "20${1}-${2}-${3} "))
            .otherwise("time"),
            # The level stays in the message, so that an error and a notice in the same words are two kinds.
            "severity": pl.coalesce(
                message.str.extract(rf"^(?:\[(?:[a-z_]*:)?|<|level=)?((?i:{_LEVELS}))\b"),
                message.str.extract(rf"^(?:[^ ]+ +){{1,4}}?\[?({_LEVELS})\b"),
            ),
        },
        proof=rf"^\[?(?:{time})[\]:, \t|].*\p{{L}}{{2}}",  # Numbers alone are a table that lacks its header.
    )


TIMED = _timed("text", _DATED)
# The most particular first. Times in bare digits are apart, since a line of a trace may begin with such.
FORMATS = (FAST_ALERTS, ACCESS, SYSLOG, TIMED, _timed("text after digits", _DIGITS))
