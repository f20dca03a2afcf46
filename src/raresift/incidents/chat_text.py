"""A log's text as one line in which no chat or mail program finds a mention, a link or markup.

Services escape in different ways, and most link an address whatever is escaped. So the characters themselves
are changed, visibly, and as analysts defang an address.
"""

import re
import unicodedata

_TWINS = str.maketrans({"<": "\u2039", "*": "\u2217", "~": "\u223c", "|": "\u00a6", "`": "'"})
_SCHEMES = r"mailto|callto|xmpp|skype|magnet|javascript|\btel|\bsms|\bsip"
_CHANGES = [
    (re.compile(pattern, re.IGNORECASE), instead)
    for pattern, instead in (
        (r"(?<![ =-])>", "\u203a"),
        (r"(?<![^\W_])_|_(?![^\W_])", "\uff3f"),  # inside a word it is no emphasis
        (r"&(?=#?\w+;)", "\uff06"),
        (r"(?<![^\W_])#(?=\w)", "\uff03"),
        (r"(?<![\w:]):(?=[\w+-]+:)", "[:]"),  # an emoji's name
        (rf":(?=//)|({_SCHEMES}):(?=\S)", r"\1[:]"),
        (r"@(?!\d{4}-\d\d-\d\dT|(?<=[\w:]@)\d+(?![\w-]))", "[@]"),  # but for that of an id
        (r"(?<=[\w-])[.\u3002\uff0e\uff61](?=[^\W\d_]{2})|(?<=\bwww)\.(?=\S)", "[.]"),
        (r"(\b\d+\.\d+\.\d+)\.(?=\d+(?::\d+)?/(?!\d+\b))", r"\1[.]"),  # an IP address with a path
        (r"\](?=\()", "] "),
        (r"\\(?![^\W_])", "\u29f5"),
    )
]


def inert(text: str) -> str:
    """
    >>> inert("@here see https://example.com/a\\nfrom 203.0.113.9, as svc_backup")
    '[@]here see https[:]//example[.]com/a from 203.0.113.9, as svc_backup'
    """
    text = " ".join(text.split()).translate(_TWINS)
    text = "".join("\ufffd" if unicodedata.category(c) in ("Cc", "Cf", "Cs") else c for c in text)
    for pattern, instead in _CHANGES:
        text = pattern.sub(instead, text)
    return text


def clipped(text: str, most: int) -> str:
    """
    >>> clipped("root shell on web", 12)
    'root shell…'
    """
    return text if len(text) <= most else text[: max(most - 1, 0)].rstrip() + "…"
