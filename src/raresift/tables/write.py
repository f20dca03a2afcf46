"""Tables out: CSV, Excel, Parquet and JSON Lines."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from raresift.disk import staged
from raresift.errors import InputError
from raresift.tables.formulas import guard
from raresift.tables.texts import as_text

TABLE_ENDINGS = (".csv", ".xlsx", ".parquet", ".jsonl")


def write_table(
    frame: pl.DataFrame, path: Path | str, choices: Mapping[str, Sequence[str]] | None = None
) -> None:
    """Write the format that the ending names, whole or not at all. `choices` become drop-downs in Excel."""
    path = Path(path)
    ending = path.suffix.lower()
    if ending not in TABLE_ENDINGS:
        raise InputError(
            f"Cannot tell which format {path.name} should have. End it in {', '.join(TABLE_ENDINGS)}."
        )
    with staged(path) as draft, draft.open("wb") as file:
        if ending == ".csv":
            _for_csv(frame).write_csv(file)
        elif ending == ".jsonl":
            _for_json(frame).write_ndjson(file)
        elif ending == ".parquet":
            try:
                frame.write_parquet(file)
            except pl.exceptions.ComputeError as error:  # This is how Polars reports a full disk here.
                raise OSError(str(error).rpartition("IO error: ")[2]) from error
        else:
            from raresift.tables.xlsx import write_xlsx  # XlsxWriter is slow to import

            write_xlsx(frame, file, choices or {})


def csv_text(frame: pl.DataFrame, *, header: bool = True) -> str:
    return _for_csv(frame).write_csv(include_header=header)


def _for_json(frame: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame({v.name: as_text(v) if v.dtype in (pl.Binary, pl.Object) else v for v in frame})


def _for_csv(frame: pl.DataFrame) -> pl.DataFrame:
    names = guard(pl.Series(frame.columns, dtype=pl.String))
    return pl.DataFrame(
        {name: _csv_cells(values.alias("")) for name, values in zip(names, frame, strict=True)}
    )


def _csv_cells(values: pl.Series) -> pl.Series:
    if values.dtype.is_numeric() or values.dtype == pl.Boolean:
        return values
    return guard(as_text(values)).replace("", None)
