"""A workbook's durations and times of day. Excel holds both as dates near its day 0."""

import io
import re
import zipfile
from datetime import datetime, timedelta

import polars as pl

from raresift.io.names import names_a_clock
from raresift.io.values.texts import as_text

_DAY_0 = datetime(1899, 12, 31)
_LEAP = datetime(1900, 3, 1)  # Excel counts a 29 February before it.
_ODS_TIME = re.compile(rb'office:time-value="PT(\d{1,4})H(\d\d?)M(\d\d?(?:\.\d+)?)S"')


def with_ods_times(data: bytes) -> bytes:
    """Rewrite the time cells of an OpenDocument file as Excel's, since fastexcel leaves them empty."""

    def as_date(time: re.Match[bytes]) -> bytes:
        moment = _DAY_0 + timedelta(hours=int(time[1]), minutes=int(time[2]), seconds=float(time[3]))
        moment -= timedelta(days=moment >= _LEAP + timedelta(days=1))
        return f'office:date-value="{moment.isoformat()}"'.encode()

    if not data.startswith(b"PK"):
        return data
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "content.xml" not in archive.namelist():
            return data
        content, changes = _ODS_TIME.subn(as_date, archive.read("content.xml"))
        if not changes:
            return data
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as copy:
            for member in archive.namelist():
                copy.writestr(member, content if member == "content.xml" else archive.read(member))
    return packed.getvalue()


def in_seconds(cells: pl.Series, name: str) -> pl.Series | None:
    """The column as seconds, or as times of day if it is named so. None if it holds neither."""
    early = cells.str.contains(r"^(1899-12-31|1900-\d\d-\d\d)[ T]\d\d:")
    if not early.any() or (cells.str.contains(r"^\d{4}-\d\d-") & ~early).any():
        return None
    moments = cells.str.replace("T", " ").str.to_datetime("%F %T%.f", time_unit="us", strict=False)
    seconds = (moments - _DAY_0).dt.total_microseconds() / 1e6 + (moments >= _LEAP).cast(pl.Int32) * 86_400
    is_clock = names_a_clock(name) and (seconds < 86_400).all()
    return (cells.str.slice(11) if is_clock else as_text(seconds)).zip_with(early.fill_null(False), cells)
