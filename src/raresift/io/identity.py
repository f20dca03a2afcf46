"""What makes a row of one export the same as a row of another."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from raresift.io.columns import Schema
from raresift.io.names import words_of
from raresift.io.values.texts import to_categories
from raresift.io.values.time_zones import INSTANT

_ID_WORDS = {"id", "uid", "uuid", "guid"}
_OWN_ID_WORDS = _ID_WORDS | {"alert", "record", "line"}  # rule_id or user_id is the id of something else
_LINES_TO_PROVE_AN_ID = 20


@dataclass(frozen=True)
class Identity:
    basis: tuple[str, ...]  # columns that must always agree
    ids: tuple[str, ...] = ()  # the lines' own ids
    rest: tuple[str, ...] = ()  # columns that must agree where no id decides
    unique: bool = False  # the ids, or in a table the entity and time, tell a file's rows apart

    @classmethod
    def of(cls, schema: Schema, new: pl.DataFrame, known: pl.DataFrame) -> "Identity":
        """Judged from the top of the `new` file, and from a part of the `known` rows that meets it."""
        place = tuple(name for name in (schema.time, schema.entity) if name)
        if not schema.log:
            if schema.readings:  # What a row holds depends on where its file began.
                return cls(place, unique=True)
            values = tuple(column.name for column in schema.detectors)
            return cls(
                place + values, unique=all(_distinct(f, place) >= 0.9 * f.height for f in (new, known))
            )
        basis = (*place, schema.log.detector)
        others = [name for name in new.columns if name not in basis]
        renumbered = {name for name in others if _is_renumbered(name, basis, new, known)}
        rest = tuple(name for name in others if name not in renumbered)
        ids = tuple(name for name in rest if _is_id(name, basis[1:], new) and known.get_column(name).count())
        named = (lines.filter(_has(lines, ids)) for lines in (new, known))
        unique = bool(ids) and all(_distinct(lines, basis + ids) == lines.height for lines in named)
        return cls(basis, ids, rest, unique)

    @property
    def is_proof(self) -> bool:
        """Can a row be recognised even where two files only touch?"""
        return self.unique or bool(self.ids)

    def keys(self, frame: pl.DataFrame, overlapping: pl.Series) -> pl.Series:
        """Equal for rows that are the same, and missing for a row that can repeat none."""
        keys, compared = _hashed(frame, self.basis + self.rest), overlapping | self.unique
        if self.ids:
            has_id = _has(frame, self.ids)
            by_id = has_id & (overlapping | self.unique)
            keys, compared = _hashed(frame, self.basis + self.ids).zip_with(by_id, keys), overlapping | has_id
        return pl.select(key=pl.when(compared).then(keys)).to_series()


def _hashed(frame: pl.DataFrame, names: Iterable[str]) -> pl.Series:
    """By text, as one export may be CSV and the next Parquet."""
    columns = (frame.get_column(name) for name in names)
    texts = {str(at): v if v.dtype == INSTANT else to_categories(v) for at, v in enumerate(columns)}
    return pl.DataFrame(texts).hash_rows()


def _has(frame: pl.DataFrame, names: Iterable[str]) -> pl.Series:
    filled = (to_categories(frame.get_column(name)).is_not_null() for name in names)
    return pl.select(pl.all_horizontal(pl.lit(column) for column in filled)).to_series()


def _distinct(frame: pl.DataFrame, names: Iterable[str]) -> int:
    return _hashed(frame, names).n_unique()


def _is_id(name: str, keys: Iterable[str], lines: pl.DataFrame) -> bool:
    """Wazuh gives some alerts the same id, so it need only differ in most lines."""
    words = words_of(name)
    if not words or words[-1] not in _ID_WORDS:
        return False
    ids = to_categories(lines.get_column(name)).drop_nulls()
    if (distinct := ids.n_unique()) <= len(ids) / 2:
        return False
    return _OWN_ID_WORDS.issuperset(words) or (
        distinct >= _LINES_TO_PROVE_AN_ID
        and distinct > 0.9 * lines.height
        and all(distinct > lines.get_column(key).n_unique() for key in keys)
    )


def _is_renumbered(name: str, basis: tuple[str, ...], new: pl.DataFrame, known: pl.DataFrame) -> bool:
    """A count from 0 or 1 starts anew in each file, unless the same numbers stand for the same alerts."""
    if to_categories(new.get_column(name).head(1))[0] not in ("0", "1"):
        return False
    numbers = to_categories(new.get_column(name)).cast(pl.Int64, strict=False)
    if numbers.has_nulls() or not (numbers.diff() > 0).all():
        return False
    mine, theirs = (
        pl.DataFrame(
            {"number": _hashed(f, [name]), "alert": _hashed(f, basis), "time": f.get_column(basis[0])}
        )
        for f in (new, known)
    )
    both = mine.join(theirs, "number")
    return both["time"].n_unique() < 2 or (both["alert"] != both["alert_right"]).any()
