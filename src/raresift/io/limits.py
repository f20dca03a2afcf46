"""The most that raresift reads. docs/inputs.md states the same figures."""

from raresift.errors import InputError
from raresift.io.columns import Schema
from raresift.messages import quoted

COLUMNS = 20_000
DETECTORS = 5_000
CATEGORIES = 10_000
KINDS_OF_ALERT = 5_000
SPARE_KINDS = 5_000  # for a watch, which cannot refuse
SOURCES = 50
CELL_CHARACTERS = 1_000_000
LINE_CHARACTERS = 10_000_000
TRACE_LINES = 5_000  # below one line of a text log
JSON_DEPTH = 32
HEADER_ROWS = 1_000
WORKBOOK_BYTES = 1_000_000_000
SHEET_CELLS = 50_000_000
TIMED_ROWS = 200_000_000  # each takes about 100 bytes of memory while the chain is worked out


def check_timed_rows(place: str, schema: Schema, rows: int) -> None:
    if schema.timed and rows > TIMED_ROWS:
        raise InputError(
            f"With --time there may be {TIMED_ROWS:,} rows, and {place} would have {rows:,}. "
            "Leave out --time, or take fewer entities or days."
        )


def check_kinds(lines: Schema, count: int) -> None:
    if lines.log and count > KINDS_OF_ALERT:
        raise InputError(
            f"Column {quoted(lines.log.detector)} names {count:,} kinds of alert, and the limit is "
            f"{KINDS_OF_ALERT:,}. Give --detector the rule's name or number. For free text, give "
            "--message in its place."
        )


def check_categories(place: str, name: str, count: int) -> None:
    if count > CATEGORIES:
        raise InputError(
            f"{place} has at least {count:,} categories in {quoted(name)}, and the limit is {CATEGORIES:,}. "
            f"Group them, or give the column another role: --role {name}=context."
        )
