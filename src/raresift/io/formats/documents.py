"""Finding the JSON documents in a text.

The json module keeps each number as written. Polars would settle on one type per key, and round a long id.
"""

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from raresift.io import limits
from raresift.io.formats.damage import DamagedLines
from raresift.io.skips import LineError, Skip
from raresift.messages import notice, plural

TOO_DEEP = f"is nested deeper than the limit of {limits.JSON_DEPTH} levels"
FLATTEN = "Export flatter records."

Document = tuple[Any, int]  # with its line


class Integer(str):
    """One that was written without quotes."""

    __slots__ = ()


_DECODER = json.JSONDecoder(parse_int=Integer, parse_float=str, parse_constant=str, strict=False)
_NOT_SPACE = re.compile(r"\S")
_RECORD = re.compile(r"[^\s\0]")  # A crash leaves zero bytes before the next line.
_OPENS = re.compile(r"[\s\0]*(\{|\[\s*([\[\]{]|$))")
_NUMBERING = re.compile(r"Record \d+\s")  # evtx_dump puts it above each record
_SYSLOG = re.compile(r'[^{\t]{1,200}?(: | - )(?=\{")')


def first_record(top: Sequence[str]) -> int | None:
    """Which of a file's first lines begins the JSON?"""
    return next((at for at, line in enumerate(top) if _OPENS.match(line) or _SYSLOG.match(line)), None)


def looks_like_json(top: Sequence[str]) -> bool:
    if (first := first_record(top)) is None:
        return False
    if re.match(rf"({_NUMBERING.pattern})?[\s\[]*\{{", "".join(line[:100] for line in top)):
        return True
    records = sum(line.startswith('{"') or bool(_SYSLOG.match(line)) for line in top[first:])
    return records > len(top[first:]) / 2


def json_format(top: Sequence[str]) -> Literal["json lines", "json"] | None:
    """None if the records stand among other text, such as syslog's."""
    opening = next((line.strip() for line in top if line.strip()), "")
    if not opening.startswith(("{", "[")):
        return None
    is_whole = opening.startswith("{") and opening.endswith("}")
    return "json lines" if is_whole and sum(bool(line.strip()) for line in top) > 1 else "json"


def documents(texts: Iterator[str], top: Sequence[str], damage: DamagedLines) -> Iterator[Document]:
    """Each top-level value. `texts` are runs of whole lines, and `top` are the first lines."""
    first = first_record(top) or 0
    if above := [number for number, line in enumerate(top[:first], 1) if _NUMBERING.sub("", line).strip()]:
        skip = Skip("damaged", len(above), "is no JSON record", above[0])
        notice(
            f"{damage.name}: skipped {plural(first, 'line')} above the first record on line {first + 1}.",
            skip,
        )
    texts, opening = _from(sum(map(len, top[:first])), texts), top[first].strip() if top else ""
    spans_lines = opening.startswith("[") or (opening.startswith("{") and opening.endswith(("{", "[", ",")))
    by_line = (damage.is_forgiven and not spans_lines) or _SYSLOG.match(opening)
    return _of_lines(texts, first + 1, damage) if by_line else _of_text(texts, first + 1, damage.name)


def _from(start: int, texts: Iterator[str]) -> Iterator[str]:
    for text in texts:
        if len(text) > start:
            return itertools.chain([text[start:]], texts)
        start -= len(text)
    return texts


def _of_lines(texts: Iterator[str], number: int, damage: DamagedLines) -> Iterator[Document]:
    """No document spans lines, so a damaged line costs no other."""
    filled, number = 0, number - 1
    for line in (line for text in texts for line in text.removesuffix("\n").split("\n")):
        number += 1
        at = prefix.end() if not line.startswith("{") and (prefix := _SYSLOG.match(line)) else 0
        found = []
        try:
            while start := _RECORD.search(line, at):
                document, at = _DECODER.raw_decode(line, start.start())
                if not isinstance(document, dict | list):
                    raise json.JSONDecodeError("Expecting an object", "", 0)
                found.append((document, number))
        except json.JSONDecodeError as error:
            damage.add(number, _invalid(error), "Mend or delete it.")
        except RecursionError:
            damage.add(number, TOO_DEEP, FLATTEN)
        else:
            filled -= not found
            yield from found
        filled += 1
    damage.tell(filled, number)


def _of_text(texts: Iterator[str], line: int, name: str) -> Iterator[Document]:
    text, start = "", 0

    def read_on(at: int) -> re.Match[str] | None:
        """Find the next thing at or after `at`, and drop what lies before `start`."""
        nonlocal text, start
        while not (found := _NOT_SPACE.search(text, at)) and (more := next(texts, "")):
            text, at, start = text[start:] + more, at - start, 0
        return found

    found = read_on(0)
    while found:
        line += text.count("\n", start, found.start())
        start = found.start()
        if numbering := _NUMBERING.match(text, start):
            found = read_on(numbering.end())
            continue
        try:
            document, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            if error.pos == len(text) and (more := _at_least(len(text) - start, texts)):
                text, start = text[start:] + more, 0  # Doubling keeps a long document linear.
                found = read_on(0)
                continue
            at = line + (text.count("\n", start, error.pos) if text[start] == "[" else 0)
            raise LineError(
                f"{name}, line {at} {_invalid(error)}. Mend or delete it. Only an alert log, with one "
                "record a line, is read without its damaged lines.",
                _invalid(error),
            ) from None
        except RecursionError:
            raise LineError(f"{name}, line {line} {TOO_DEEP}. {FLATTEN}", TOO_DEEP) from None
        found = read_on(end)
        yield document, line


def _invalid(error: json.JSONDecodeError) -> str:
    return f"is not valid JSON ({error.msg.removesuffix(' at').lower()})"


def _at_least(characters: int, texts: Iterator[str]) -> str:
    taken = []
    while characters > 0 and (more := next(texts, "")):
        taken.append(more)
        characters -= len(more)
    return "".join(taken)
