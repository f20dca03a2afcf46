"""Tables out: CSV, Excel, Parquet and JSON Lines."""

import itertools
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO

import polars as pl

from raresift.disk import staged
from raresift.errors import InputError
from raresift.io.formats.formulas import guard
from raresift.io.values.texts import as_text, stacked

TABLE_ENDINGS = (".csv", ".xlsx", ".parquet", ".jsonl")


def write_table(
    frame: pl.DataFrame, path: Path | str, choices: Mapping[str, Sequence[str]] | None = None
) -> None:
    write_parts([frame], path, choices)


def write_parts(
    frames: Iterable[pl.DataFrame], path: Path | str, choices: Mapping[str, Sequence[str]] | None = None
) -> int:
    """Write the format that the ending names, whole or not at all, and give the number of rows.

    The frames have the same columns. `choices` become drop-downs in Excel.
    """
    path = Path(path)
    ending = path.suffix.lower()
    if ending not in TABLE_ENDINGS:
        raise InputError(
            f"Cannot tell which format {path.name} should have. End it in {', '.join(TABLE_ENDINGS)}."
        )
    heights: list[int] = []

    def counted() -> Iterator[pl.DataFrame]:
        for frame in frames:
            heights.append(frame.height)
            yield frame
        if not heights:
            yield pl.DataFrame()

    with staged(path) as draft, draft.open("wb") as file:
        if ending == ".csv":
            for at, frame in enumerate(counted()):
                _for_csv(frame).write_csv(file, include_header=not at)
        elif ending == ".jsonl":
            for frame in counted():
                _for_json(frame).write_ndjson(file)
        elif ending == ".parquet":
            _write_parquet(counted(), file, path.parent)
        else:
            from raresift.io.formats.xlsx import check_fit, write_xlsx  # XlsxWriter is slow to import

            held = []
            for frame in counted():
                check_fit(sum(heights), frame.width)
                held.append(frame)
            write_xlsx(stacked(held).collect(), file, choices or {})
    return sum(heights)


def _write_parquet(frames: Iterator[pl.DataFrame], file: BinaryIO, folder: Path) -> None:
    """Polars cannot append to Parquet, and a column's type is known only after the last frame."""
    ahead = list(itertools.islice(frames, 2))
    if len(ahead) == 1:
        with _watched(file) as sink:
            ahead[0].write_parquet(sink)
        return
    with tempfile.TemporaryDirectory(prefix=".raresift-", dir=folder) as spool:
        scans = []
        for at, frame in enumerate(itertools.chain((ahead.pop(0) for _ in range(2)), frames)):
            piece = Path(spool, f"{at}.parquet").absolute()
            with piece.open("wb") as kept, _watched(kept) as sink:
                frame.write_parquet(sink, compression="lz4", statistics=False)
            scans.append(pl.scan_parquet(piece, glob=False, hive_partitioning=False))
        with _watched(file) as sink:
            stacked(scans).sink_parquet(sink)


@contextmanager
def _watched(file: BinaryIO) -> Iterator[Any]:
    """The Parquet writer reports a full disk as bad data, so the real error is caught on its way."""
    faults: list[OSError] = []

    def write(content: bytes) -> int:
        try:
            return file.write(content)
        except OSError as error:
            faults.append(error)
            raise

    try:
        yield SimpleNamespace(write=write, flush=lambda: None)
    except pl.exceptions.PolarsError:
        if faults:
            raise faults[0] from None
        raise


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
