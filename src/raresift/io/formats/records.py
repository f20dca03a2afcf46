"""JSON Lines and JSON arrays, with nested keys flattened to dotted names."""

import itertools
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from raresift.errors import InputError
from raresift.io import limits
from raresift.io.alerts import LinesWithoutKind
from raresift.io.columns import fold
from raresift.io.formats import journal, prometheus
from raresift.io.formats.damage import DamagedLines
from raresift.io.formats.documents import FLATTEN, TOO_DEEP, Document, documents, json_format
from raresift.io.formats.layout import check_width, unused_name
from raresift.io.table import FileForm, Origin, Request, Table
from raresift.io.values.texts import visible
from raresift.messages import notice, quoted

Leaves = list[tuple[str, str | None]]

_PIECE_CELLS = 250_000  # Python's strings take several times the room of Polars'.
_HITS = "hits.hits"
# A key that marks a page of Elasticsearch, CloudTrail or Microsoft Graph, and where the page lists its rows.
_PAGES = {"hits": _HITS, "Records": "Records", "@odata.context": "value"}
_LISTS = {
    "results",
    "records",
    "value",
    "data",
    "items",
    "events",
    "rows",
    "alerts",
    "entries",
    "affected_items",
}
_LONG_LIST = 10


@dataclass
class _Column:
    name: str
    rows: list[int] = field(default_factory=list)
    values: list[str | None] = field(default_factory=list)


class _Columns:
    """Keys that differ only by case are one column, unless one record has both."""

    def __init__(self, place: str) -> None:
        self.place, self.has_bad_bytes = place, False
        self.by_key: dict[str, _Column] = {}
        self._by_path: dict[str, _Column] = {}
        self._twins: dict[str, _Column] = {}

    def add(self, row: int, leaves: Leaves) -> None:
        by_path = self._by_path
        for path, value in leaves:
            column = by_path.get(path) or self.of(path)
            if column.rows and column.rows[-1] == row:
                column = self._apart(path, row, leaves)
            column.rows.append(row)
            column.values.append(value)

    def of(self, path: str) -> _Column:
        name = visible(path).strip()
        self._by_path[path] = self.by_key.get(fold(name)) or self._new(name)
        return self._by_path[path]

    def frame(self, height: int) -> pl.DataFrame:
        """The rows that were added since the last frame."""
        nothing, columns = pl.repeat(None, height, dtype=pl.UInt32, eager=True), {}
        for column in self.by_key.values():
            try:
                present = pl.Series(column.values, dtype=pl.String)
            except (UnicodeError, TypeError):
                present = pl.Series([v and visible(v) for v in column.values], dtype=pl.String)
                self.has_bad_bytes = True
            if len(present) < height:
                present = present.gather(nothing.clone().scatter(column.rows, range(len(present))))
            columns[column.name], column.rows, column.values = present, [], []
        return pl.DataFrame(columns)

    def _new(self, name: str) -> _Column:
        self.by_key[fold(name)] = _Column(name)
        check_width(len(self.by_key), self.place)
        return self.by_key[fold(name)]

    def _apart(self, path: str, row: int, leaves: Leaves) -> _Column:
        """The column for a key whose own is taken in this row. The first spelling keeps the plain name."""
        taken = self._by_path[path]
        other = next(key for key, _ in leaves if self._by_path.get(key) is taken)
        if other == path and (twin := self._twins.get(path)) and twin.rows[-1:] != [row]:
            return twin
        moved = other if path == taken.name else path
        twin = self._new(unused_name(visible(moved).strip(), self.by_key))
        notice(
            f"{self.place} has two keys that read as {quoted(taken.name)}. One is named {quoted(twin.name)}."
        )
        (self._twins if other == path else self._by_path)[moved] = twin
        if moved == path:
            return twin
        twin.rows.append(taken.rows.pop())
        twin.values.append(taken.values.pop())
        return taken


def read_records(texts: Iterator[str], top: Sequence[str], name: str, request: Request) -> Iterator[Table]:
    """Each piece has the keys seen so far. `top` are the first lines of `texts`."""
    columns, numbers, unit, characters = _Columns(name), list[int](), "line", 0
    keys, first = [fold(key) for key in request.naming], ("", dict[str, Any]())
    unnamed = LinesWithoutKind(request.naming[-1] if keys else "", request.lookout)
    most, written, within = min(request.cells, _PIECE_CELLS), json_format(top), ""

    def piece() -> Table:
        origin = Origin(name, pl.Series(numbers, dtype=pl.Int64), unit)
        origin = replace(origin, form=FileForm(written, within)) if written else origin
        origin = replace(origin, roles=prometheus.ROLES) if unit == prometheus.UNIT else origin
        return Table(columns.frame(len(numbers)), name, (origin,), decimal_point="certain")

    found = documents(texts, () if request.is_exact else top, DamagedLines(name, request.forgives))
    for record, new_unit, number, path in _records(found, name, keys):
        place = f"{name}, {new_unit} {number}"
        if not isinstance(record, dict):
            raise InputError(f'{place} is not a JSON object. Write each row as {{"column": value}}.')
        if keys and not _has_any(record, keys):
            first = first if unnamed.count else (place, record)
            unnamed.add(1, place)
            unnamed.look_at(record, number)
            continue
        if len(numbers) * len(columns.by_key) + characters // 64 >= most:
            yield piece()
            numbers, characters = [], 0
        unit, within = new_unit, path
        leaves: Leaves = []
        if journal.MARK in record:
            record = journal.with_texts(record)
        if (size := _flatten(record, "", 1, leaves, place)) > limits.CELL_CHARACTERS:
            _check_size(leaves, size, place)
        columns.add(len(numbers), leaves)
        numbers.append(number)
        characters += size
    if unnamed.count:
        unnamed.tell()
        if not columns.by_key:  # Its keys still show what sort of log it is.
            _flatten(first[1], "", 1, leaves := [], first[0])
            for path, _ in leaves:
                columns.of(path)
    last = piece()
    if columns.has_bad_bytes:
        notice(
            f"{name} has bytes that are not text, kept as escapes such as \\xfc. --encoding may mend them."
        )
    yield last


def _has_any(record: dict[str, Any], paths: list[str]) -> bool:
    """The path that was found moves to the front, since the next record most likely has it too."""
    for at, path in enumerate(paths):
        if _has(record, path):
            paths[0], paths[at] = path, paths[0]
            return True
    return False


def _has(record: dict[str, Any], path: str) -> bool:
    head, dot, rest = path.partition(".")  # Most records spell it just so, and are spared the search.
    if head in record and (dot and _has(own, rest) if isinstance(own := record[head], dict) else not dot):
        return True
    for key, value in record.items():
        if path.startswith(key := fold(key)):
            if not isinstance(value, dict):
                if key == path:
                    return True
            elif path.startswith(".", len(key)) and _has(value, path[len(key) + 1 :]):
                return True
    return False


def _records(
    found: Iterator[Document], name: str, keys: Sequence[str]
) -> Iterator[tuple[Any, str, int, str]]:
    """Each with its unit and number, and the JSON path to it if it is in a list."""
    top, items = list(itertools.islice(found, 2)), 0
    alone, replies = len(top) == 1, prometheus.Replies(name)
    for document, line in itertools.chain((top.pop(0) for _ in range(len(top))), found):
        if prometheus.is_reply(document):
            replies.add(document, line)
            continue
        page, within = _page_of(document), "$[*]"
        if (page or (alone and isinstance(document, dict))) and not any(_has(document, key) for key in keys):
            lists = [(path, rows) for path, rows in _lists(document, "", page) if alone or path == page]
            if lists:
                path, rows = max(lists, key=lambda found: len(found[1]))
                if not items and not (keys and path == page):  # A log may come in thousands of pages.
                    notice(f"{name}: read the rows listed under {quoted(path)}.")
                document = list(map(_hit, rows)) if path.endswith(_HITS) else rows
                within = "$" + "".join(f".{json.dumps(key, ensure_ascii=False)}" for key in path.split("."))
                within += "[*]._source" if rows and document[0] is not rows[0] else "[*]"
        if isinstance(document, list):
            for record in document:
                items += 1
                yield record, "item", items, within
        else:
            yield document, "line", line, ""
    for number, record in enumerate(replies.rows(), 1):
        yield record, prometheus.UNIT, number, ""


def _page_of(document: Any) -> str:
    """Where it lists its rows, if it is a page. A file may hold several."""
    if not isinstance(document, dict):
        return ""
    for mark, path in _PAGES.items():
        if mark in document:
            return path
    return "records" if len(document) == 1 and "records" in document else ""  # Azure Monitor's


def _lists(reply: dict[str, Any], prefix: str, page: str) -> Iterator[tuple[str, list[Any]]]:
    """The lists that may be the rows of a server's reply, and not a field of one record."""
    for key, value in reply.items():
        if isinstance(value, dict) and prefix.count(".") < 2:
            yield from _lists(value, f"{prefix}{key}.", page)
        elif isinstance(value, list) and all(isinstance(item, dict) for item in value[:1]):
            is_named = prefix + key == page or (fold(key) in _LISTS and bool(value or not prefix))
            if is_named or len(value) >= _LONG_LIST or (value and len(reply) == 1 and not prefix):
                yield prefix + key, value


def _hit(hit: Any) -> Any:
    """Elasticsearch's document, without the score that it had in this search."""
    if not isinstance(hit, dict) or not isinstance(hit.get("_source"), dict):
        return hit
    return {key: hit[key] for key in ("_id",) if key in hit} | hit["_source"]


def _flatten(record: dict[str, Any], prefix: str, depth: int, leaves: Leaves, place: str) -> int:
    """Add to `leaves`, and give their characters."""
    if depth > limits.JSON_DEPTH:
        raise InputError(f"{place} {TOO_DEEP}. {FLATTEN}")
    size = 0
    for key, value in record.items():
        if not isinstance(value, str):
            if isinstance(value, dict):
                size += _flatten(value, f"{prefix}{key}.", depth + 1, leaves, place)
                continue
            value = _text(value)
        size += len(value)
        leaves.append((prefix + key, value or None))
    return size


def _check_size(leaves: Leaves, size: int, place: str) -> None:
    for path, value in leaves:
        if len(value or "") > limits.CELL_CHARACTERS:
            raise InputError(
                f"{place}: {quoted(path)} is longer than the limit of {limits.CELL_CHARACTERS:,} "
                "characters. Export the records without it."
            )
    if size > limits.LINE_CHARACTERS:
        raise InputError(
            f"{place} is longer than the limit of {limits.LINE_CHARACTERS:,} characters. "
            "Export it without its longest keys."
        )


def _text(value: list[Any] | bool | None) -> str:
    if not isinstance(value, list):
        return "" if value is None else "true" if value else "false"
    try:
        return ", ".join(value)
    except TypeError:  # not all are text
        return json.dumps(value, ensure_ascii=False)
