"""Tables out: CSV, Excel, Parquet and JSON Lines."""

import itertools
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

import polars as pl

from raresift.disk import staged
from raresift.errors import InputError
from raresift.tables.formulas import guard
from raresift.tables.texts import as_text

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
            try:
                _write_parquet(counted(), file, path.parent)
            except pl.exceptions.ComputeError as error:  # This is how Polars reports a full disk here.
                if "IO error: " not in str(error):
                    raise
                raise OSError(str(error).rpartition("IO error: ")[2]) from error
        else:
            from raresift.tables.xlsx import check_fit, write_xlsx  # XlsxWriter is slow to import

            held = []
            for frame in counted():
                check_fit(sum(heights), frame.width)
                held.append(frame.lazy())
            write_xlsx(_stacked(held).collect(), file, choices or {})
    return sum(heights)


def _write_parquet(frames: Iterator[pl.DataFrame], file: BinaryIO, folder: Path) -> None:
    """Polars cannot append to Parquet, and a column's type is known only after the last frame."""
    ahead = list(itertools.islice(frames, 2))
    if len(ahead) == 1:
        ahead[0].write_parquet(file)
        return
    with tempfile.TemporaryDirectory(prefix=".raresift-", dir=folder) as spool:
        scans = []
        for at, frame in enumerate(itertools.chain((ahead.pop(0) for _ in range(2)), frames)):
            piece = Path(spool, f"{at}.parquet").absolute()
            with piece.open("wb") as kept:
                frame.write_parquet(kept, compression="lz4", statistics=False)
            scans.append(pl.scan_parquet(piece, glob=False, hive_partitioning=False))
        _stacked(scans).sink_parquet(file)


def _stacked(frames: list[pl.LazyFrame]) -> pl.LazyFrame:
    """A column that came with different types becomes text, as it does when files are read together."""
    types = [frame.collect_schema().dtypes() for frame in frames]
    mixed = [at for at, found in enumerate(zip(*types, strict=True)) if len(set(found)) > 1]
    texts = [pl.nth(at).map_batches(as_text, pl.String, is_elementwise=True) for at in mixed]
    return pl.concat(frame.with_columns(texts) for frame in frames)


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
