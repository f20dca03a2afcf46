"""Excel and OpenDocument sheets."""

from collections.abc import Collection

from raresift.errors import InputError
from raresift.tables.table import Table


def read_workbook(data: bytes, name: str, sheet: str | None, only: Collection[str] | None = None) -> Table:
    raise InputError(f"{name}: save the sheet as CSV.")
