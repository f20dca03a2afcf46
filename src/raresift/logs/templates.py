"""Grouping masked messages into kinds, each named by its template.

Templates are only ever added, and a line belongs to the earliest that fits it. So no later line changes the
kind of a stored one. Later lines are placed one by one, so it does not matter in what portions they come.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from raresift.core.time.series import DAY, HOUR
from raresift.io import limits
from raresift.io.columns import Column, Template, fold
from raresift.io.values.free_text import BREAK, MASK, OUTCOME

SLOT = "\t"  # as a word of a template: any one word. A mask only fits a mask
FLOOD = " (flood of kinds)"
LEAST_WORDS = 3  # that lines must show in one place, for it to be a slot
MOST_COMPARED = 50_000  # of a log's first texts

# A program's unreadable lines, its lines of one first word, all its lines, and the whole log may each found
# so many kinds in a period. Beyond that they get a few in each window, and the rest is counted as a flood.
UNREADABLE_KINDS, KINDS_OF_WORD, KINDS_OF_PROGRAM, KINDS_OF_LOG = 50, 150, 600, 1500
PERIOD, KINDS_OF_WINDOW = 30 * DAY, 3

Words = tuple[str, ...]  # the program, and then the message's

_OUTCOME = re.compile(rf"\W*(?:{OUTCOME})\W*", re.IGNORECASE)
_VERB = re.compile(r"\W*[^\W\d]{3,}(?:ed|ing)\W*", re.IGNORECASE)
_BEFORE_A_NAME = {"user", "username", "account", "host", "hostname", "group"}
_AROUND_A_NAME = {"for", "from", "by", "as"}
_LETTERS = b"etaoinsrhldcumfpgwybvkxjqz"  # the commonest in English first
_RANKS, _NO_LETTERS = bytes.maketrans(_LETTERS, bytes(range(26))), bytes(set(range(256)) - set(_LETTERS))


def name_of(template: str) -> str:
    """
    >>> name_of(f"sshd{BREAK}Invalid user {SLOT} <*>")
    'sshd: Invalid user <*>'
    """
    program, _, text = template.partition(BREAK)
    text = re.sub(r"<\*>(?: <\*>)+", MASK, text.replace(SLOT, MASK))
    return (f"{program}: {text}" if program else text).strip() or MASK


class Templates:
    """Those of some kinds, by the kinds' numbers. `keys` are the names that no kind may take."""

    def __init__(self, kinds: Sequence[Column], keys: Iterable[str] = ()) -> None:
        self.kinds, self._keys = list(kinds), set(map(fold, keys))
        self._count = 0
        self._fits: dict[Words, tuple[int, int]] = {}  # each with its order and its kind
        self._slots = defaultdict[tuple[str, int], dict[tuple[int, ...], None]](dict)  # by program and length
        self._floods: dict[tuple[str, int], tuple[int, int]] = {}  # by scope and window
        self._named = {name: n for n, kind in enumerate(kinds) for name in (*kind.former, kind.name)}
        # Only to place new texts:
        self._near = defaultdict[int, list[tuple[Words, int]]](list)
        self._unindexed: list[tuple[Words, int]] = []
        self._founded = Counter[tuple[str, str, int]]()
        self._last_flood: dict[str, int] = {}
        for template, number in sorted((t, n) for n, kind in enumerate(kinds) for t in kind.templates):
            self._index(template, number)

    @property
    def flooded_windows(self) -> set[int]:
        return {start for _, start in self._floods}

    def kind_of(self, text: str, start: int | None = None) -> int | None:
        """`start` is that of the line's window. Without it, no flood is considered."""
        words = _words(text)
        found = [self._fits[each] for each in self._slotted(words) if each in self._fits]
        if self._floods and start is not None:
            found += filter(None, (self._floods.get((scope, start)) for scope, _ in _scopes(words)))
        return min(found)[1] if found else None

    def take(self, lines: Iterable[tuple[str, int]], proposed: dict[str, str]) -> None:
        """Gives a kind to each text and window's start. A text that founds one takes what is `proposed`."""
        for text, start in lines:
            if self.kind_of(text, start) is not None:
                continue
            template = proposed.get(text, text)
            if (number := self._named.get(self._name(template))) is not None:
                self._add(template, number, start)
            elif text not in proposed and (wider := self._widened(_words(text))):
                self._widen(*wider, start)
            elif scope := self._spent(_words(text), start):
                self._add(scope, self._kind_named(name_of(scope) + FLOOD), start, is_flood=True)
            else:
                self._add(template, self._kind_named(self._name(template)), start)

    def _name(self, template: str) -> str:
        name = name_of(template)
        return f"{name} (message)" if fold(name) in self._keys else name

    def _kind_named(self, name: str) -> int:
        if name not in self._named:
            self._named[name] = len(self.kinds)
            self.kinds.append(Column(name, "count", "alerts of this kind in the window", key=name))
        return self._named[name]

    def _widen(self, words: Words, number: int, start: int) -> None:
        name, kind = self._name(template := _text(words)), self.kinds[number]
        if name not in self._named:
            self._named[name] = number
            self.kinds[number] = replace(kind, name=name, former=(*kind.former, kind.name))
        self._add(template, self._named[name], start)

    def _add(self, text: str, number: int, start: int, is_flood: bool = False) -> None:
        kind, template = self.kinds[number], Template(self._count, text, start, is_flood)
        self.kinds[number] = replace(kind, templates=(*kind.templates, template))
        self._index(template, number)

    def _index(self, template: Template, number: int) -> None:
        self._count += 1
        if template.is_flood:
            self._floods[template.text, template.start] = template.order, number
            self._last_flood[template.text] = template.start
            return
        words = _words(template.text)
        self._fits.setdefault(words, (template.order, number))
        self._slots[words[0], len(words)][tuple(at for at, word in enumerate(words) if word == SLOT)] = None
        self._unindexed.append((words, number))
        if template == self.kinds[number].templates[0]:
            for scope, _ in _scopes(words):
                self._founded["period", scope, template.start // PERIOD] += 1
                self._founded["window", scope, template.start] += 1

    def _slotted(self, words: Words) -> Iterator[Words]:
        """The text with the slots of each template that might fit it."""
        for places in self._slots.get((words[0], len(words)), ()):
            if all(_may_vary(words, at) for at in places):
                yield _with_slots(words, places)

    def _widened(self, words: Words) -> tuple[Words, int] | None:
        """A template that would fit with one more slot, and its kind. Of several, the oldest kind."""
        while self._unindexed:
            template, number = self._unindexed.pop()
            for _, wider in _wider(template):
                self._near[hash(wider)].append((template, number))
        found = []
        for slotted in self._slotted(words):
            for at, wider in _wider(slotted):
                near = {
                    other[at]: number
                    for other, number in self._near.get(hash(wider), ())
                    if self._name(_text(other)) == self.kinds[number].name and _may_vary(words, at)
                }
                if near and _is_slot(wider, at, {words[at], *near}):
                    found.append((min(near.values()), wider))
        return (min(found)[1], min(found)[0]) if found else None

    def _spent(self, words: Words, start: int) -> str | None:
        """The narrowest scope of this text that may found no further kind now."""
        scopes = _scopes(words)
        if len(self.kinds) >= limits.KINDS_OF_ALERT + limits.SPARE_KINDS:
            return scopes[-1][0]
        for scope, most in scopes:
            few = KINDS_OF_WINDOW
            if scope in self._last_flood and abs(start - self._last_flood[scope]) <= HOUR:
                few = int(most != UNREADABLE_KINDS)
            founded = self._founded
            if founded["period", scope, start // PERIOD] >= most and founded["window", scope, start] >= few:
                return scope
        return None


@lru_cache(maxsize=4)
def templates_of(kinds: tuple[Column, ...]) -> Templates:
    """Only to look kinds up in."""
    return Templates(kinds)


def proposals(texts: Iterable[str]) -> dict[str, str]:
    """The templates of a log's first texts, which are seen all at once. Only of those that share one."""
    members = {_words(text): [text] for text in texts}
    for _ in range(3):
        seen = defaultdict[int, set[str]](set)
        for words in members:
            for at, wider in _wider(words):
                seen[hash(wider)].add(words[at])
        merged = defaultdict[Words, list[str]](list)
        for words, own in members.items():
            choices = [
                (len(shown), wider)
                for at, wider in _wider(words)
                if _is_slot(wider, at, shown := seen[hash(wider)] | ({SLOT} if wider in members else set()))
            ]
            merged[max(choices)[1] if choices else words] += own
        if merged.keys() == members.keys():
            break
        members = merged
    return {
        text: _text(words)
        for words, own in members.items()
        for text in own
        if own[1:] and all(_may_vary(_words(text), at) for at, word in enumerate(words) if word == SLOT)
    }


def _words(text: str) -> Words:
    program, _, rest = text.partition(BREAK)
    return (program, *rest.split(" "))


def _text(words: Words) -> str:
    return words[0] + BREAK + " ".join(words[1:])


def _with_slots(words: Words, places: Sequence[int]) -> Words:
    return tuple(SLOT if at in places else word for at, word in enumerate(words)) if places else words


def _wider(words: Words) -> Iterator[tuple[int, Words]]:
    """Each template with one more slot. It keeps at least as many words as it has slots."""
    spare = len(words) - 1 - words.count(MASK) - 2 * words.count(SLOT)
    for at in range(1, len(words)):
        if words[at] != SLOT and spare > (words[at] != MASK) and _may_vary(words, at):
            yield at, (*words[:at], SLOT, *words[at + 1 :])


def _may_vary(words: Words, at: int) -> bool:
    """Not the first word, an outcome or a verb: they say what happened."""
    if (sort := _sort_of(words[at])) == "fixed":
        return False
    return (at > 1 and sort != "verb") or _holds_a_name(words, at)


@lru_cache(maxsize=65_536)
def _sort_of(word: str) -> str:
    if _OUTCOME.fullmatch(word) or (word != MASK and (MASK in word or "=" in word)):
        return "fixed"
    return "verb" if _VERB.fullmatch(word) else ""


def _holds_a_name(words: Words, at: int) -> bool:
    before, after = words[at - 1].lower() * (at > 1), "".join(words[at + 1 : at + 2]).lower()
    if at == 1:
        return after == ":"
    return before.rstrip(":") in _BEFORE_A_NAME or (before in _AROUND_A_NAME and after in _AROUND_A_NAME)


def _is_slot(template: Words, at: int, shown: set[str]) -> bool:
    """Whether lines that agree in all but this place, where they show these words, are one kind."""
    if len(shown) < 2:
        return False
    return len(shown) >= LEAST_WORDS or MASK in shown or SLOT in shown or _holds_a_name(template, at)


def _scopes(words: Words) -> list[tuple[str, int]]:
    """The sets of lines that this one is in, the narrowest first, and the kinds that each may found."""
    program = words[0] + BREAK
    ranks = "".join(words[1:]).lower().encode().translate(_RANKS, _NO_LETTERS)
    # The mean rank of letters is about 6.5 in English, and 12.5 in random text.
    unreadable = [(f"{program}unreadable text", UNREADABLE_KINDS)] * (sum(ranks) > 9 * len(ranks))
    return [
        *unreadable,
        (f"{program}{words[1]} \u2026", KINDS_OF_WORD),
        (f"{program}any text", KINDS_OF_PROGRAM),
        (f"{BREAK}any line", KINDS_OF_LOG),
    ]
