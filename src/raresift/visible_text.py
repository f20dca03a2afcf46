"""Users' text as it is drawn: no character hides, and none moves the words around it.

Only for the last step: stored and compared values stay exact. The page's `visible_text.js` does the same.
"""

import re
from html import escape

# A black flag and a few tag characters are the flag of a region, such as Scotland.
_FLAG = "\U0001f3f4[\U000e0061-\U000e007a]{5}\U000e007f"
_HIDDEN = re.compile(
    f"({_FLAG}|\r\n)"
    "|[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u115f\u1160\u180e\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f"
    "\u3164\ud800-\udfff\ufeff\uffa0\ufff9-\ufffb\ufffe\uffff\U000e0000-\U000e007f]"
    # Joiners belong in emoji, and in Persian and Indian words, but not after Latin, Greek or Cyrillic.
    "|(?<![\u0590-\u1dff\u2190-\U0010ffff])[\u200c\u200d]"
)
_LETTERS = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff"
# A phrase that is written from right to left. It ends at the signs that stand between two values.
_PHRASE = re.compile(
    f"([{_LETTERS}](?:[-{_LETTERS}0-9 ,.'\"!?/_\u200c\u200d]*[{_LETTERS}])?(?:[-_]?[0-9]+)?)"
)


def visible(text: str) -> str:
    """
    >>> visible("invoice\\u202efdp.exe")
    'invoice<U+202E>fdp.exe'
    """
    return _HIDDEN.sub(lambda found: found[1] or f"<U+{ord(found[0]):04X}>", text)


def isolated(text: str) -> str:
    """Fence in Arabic and Hebrew, which would draw the numbers and signs after them to their left."""
    return _PHRASE.sub("\u2067\\1\u2069", text)


def as_html(text: str) -> str:
    """Visible and isolated. Elements do the fencing, so that a copy of the text gains no character."""
    pieces = map(escape, _PHRASE.split(visible(text)))
    return "".join(f"<bdi>{piece}</bdi>" if place % 2 else piece for place, piece in enumerate(pieces))
