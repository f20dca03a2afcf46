"""What the policy has decided of some rows or lines, so that the page can say so."""

from collections.abc import Iterable, Iterator
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from raresift.core.arrays import Ints
from raresift.logs.windows import WindowRows
from raresift.messages import plural
from raresift.policy.matching import Matcher
from raresift.policy.table import ALWAYS, CELLS, NEVER, Policy
from raresift.project.fitting.current_rows import Contents
from raresift.project.fitting.prepared_rows import PreparedRows
from raresift.project.line_sets import LineSet
from raresift.project.tuning.policy_hits import deciding_in, matches_in
from raresift.search.column import Column
from raresift.search.sources import Source

PARTLY = "partly never"  # of a row that keeps other lines, or other sensors' readings
MOST_TOLD, MOST_KEPT = 3, 50

# A page asks for its card every second.
_kept: WeakKeyDictionary[Contents, dict[tuple[Policy, tuple[str, ...]], list[dict[str, Any]]]] = (
    WeakKeyDictionary()
)


def deciding_lines(policy: Policy, contents: Contents, ids: Iterable[str]) -> list[dict[str, Any]]:
    """The lines that decide most of these rows, `always` first, each with how much of them it `covers`."""
    if not policy:
        return []
    kept, key = _kept.get(contents, {}), (policy, tuple(ids))
    if key not in kept:
        kept = kept | {key: _deciding_lines(policy, contents, key[1])}
        _kept[contents] = dict(list(kept.items())[-MOST_KEPT:])
    return kept[key]


def _deciding_lines(policy: Policy, contents: Contents, ids: tuple[str, ...]) -> list[dict[str, Any]]:
    matcher, rows, positions = contents.matcher(policy), contents.rows, contents.rows.positions(ids)
    if not len(positions := positions[positions >= 0]):
        return []
    found = deciding_in(matcher, contents, rows.batch_at(positions).frame)
    deciding = np.concatenate([deciding for _, deciding in found])
    numbers, counts = np.unique(deciding[deciding >= 0], return_counts=True)
    whole = plural(len(deciding), "alert" if contents.lines else "row")
    return [
        {name: getattr(policy[numbers[at]], name) for name in CELLS}
        | {"covers": f"{counts[at]:,} of {whole}"}
        for at in np.lexsort((-counts, matcher.is_never[numbers]))[:MOST_TOLD]
    ]


def deciding_source(policy: Policy, contents: Contents, positions: Ints) -> Source:
    """To find these rows by the words of the lines that decide them. The positions rise."""
    matcher, rows = contents.matcher(policy), contents.rows
    frame = windows_of(rows)[positions] if isinstance(rows, WindowRows) else rows.batch_at(positions).frame
    columns = []
    for places, deciding in deciding_in(matcher, contents, frame):
        numbers, codes = np.unique(deciding[deciding >= 0], return_inverse=True)
        words = pl.Series([_in_words(policy, number) for number in numbers.tolist()], dtype=pl.String)
        columns.append(Column(words, codes, positions[places[deciding >= 0]]))
    return Source("policy", len(rows), columns.copy)


def _in_words(policy: Policy, number: int) -> str:
    line = policy[number]
    return "policy: " + " ".join(f"{name} {cell}" for name in CELLS if (cell := getattr(line, name)))


def actions_on_lines(found: LineSet) -> list[str | None]:
    if not (matcher := found.matcher):
        return [None] * len(found)
    lines, deciding = found.lines, np.full(len(found), -1)
    parts, offsets = found.index["part"].to_numpy(), found.index["offset"].to_numpy()
    for number in np.unique(parts).tolist():
        columns = lines.parts[number].columns(lines.folder, matcher.columns)
        deciding[parts == number] = matcher.decide(columns[offsets[parts == number]])
    return [matcher.policy[number].action if number >= 0 else None for number in deciding]


def actions_on_rows(policy: Policy, prepared: PreparedRows) -> pl.Series:
    """For every row: `always`, `never`, `PARTLY` or nothing."""
    matcher, rows = prepared.contents.matcher(policy), prepared.contents.rows
    always, never = np.zeros((2, len(rows)), bool)
    for positions, deciding in _of_every_row(matcher, prepared.contents):
        always[positions[matcher.is_always[deciding]]] = True
        never[positions[matcher.is_never[deciding]]] = True
    chosen = np.select([always, prepared.aside, never], [1, 2, 3])
    return pl.Series([None, ALWAYS, NEVER, PARTLY]).gather(chosen)


def _of_every_row(matcher: Matcher, contents: Contents) -> Iterator[tuple[Ints, Ints]]:
    """Positions of rows, each with a deciding line. A log's row comes once for each of its lines."""
    rows = contents.rows
    if isinstance(rows, WindowRows):
        yield from deciding_in(matcher, contents, windows_of(rows))
    else:
        for number in range(len(rows.parts)):
            yield np.arange(*rows.starts[number : number + 2]), matches_in(matcher, contents, number).deciding


def windows_of(rows: WindowRows) -> pl.DataFrame:
    """The time and entity of every row, as `lines_behind` takes them."""
    keys, schema = pl.concat(map(rows.keys, range(len(rows.parts)))), rows.schema
    return keys.select(pl.col("start").alias(schema.time or ""), pl.col("entity").alias(schema.entity or ""))
