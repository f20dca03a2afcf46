"""How much a log's tagged rows hold, and which of them have outgrown what the person saw."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from raresift.logs.windows import ID_TIME, WindowRows, kinds_of
from raresift.rows.clock import instant
from raresift.rows.stored import Rows
from raresift.rows.weights import renamed_in
from raresift.scoring.heard_lines import HeardLines
from raresift.store.journal import Held, Journal, Verdict, outgrows


def alerts_in(rows: Rows, ids: Collection[str]) -> dict[str, Held]:
    """Alerts by kind, for those of the ids that are rows of a log."""
    if not isinstance(rows, WindowRows) or not ids:
        return {}
    asked, names = list(ids), [kind.name for kind in kinds_of(rows.schema)]
    positions, found = rows.positions(asked), {}
    homes = np.searchsorted(rows.starts, positions, side="right") - 1
    for number in np.unique(homes[positions >= 0]).tolist():
        counts = rows.stored(number)[1]
        for at in np.flatnonzero(homes == number).tolist():
            offset = positions[at] - rows.starts[number]
            own = slice(counts.starts[offset], counts.starts[offset + 1])
            kinds, cells = counts.columns[own].tolist(), counts.cells[own].tolist()
            found[asked[at]] = {names[kind]: int(count) for kind, count in zip(kinds, cells, strict=True)}
    return found


def has_outgrown(now: Held, seen: Held) -> bool:
    """Whether a row has gained a kind, or far more alerts of one kind or in all.

    >>> [has_outgrown(now, {"ping": 2}) for now in ({"ping": 9}, {"ping": 2000}, {"ping": 2, "sudo": 1})]
    [False, True, True]
    """
    before = [seen.get(kind, 0) for kind in now]
    pairs = [*zip(now.values(), before, strict=True), (sum(now.values()), sum(before))]
    return not all(before) or any(outgrows(count, earlier) for count, earlier in pairs)


def outgrown(rows: Rows, seen: Mapping[str, Held], lines: HeardLines | None = None) -> set[str]:
    """Kinds that are ignored or only shown are no reason to ask again."""
    judged = {column.name for column in rows.schema.detectors}
    names = rows.schema.renamed
    both = {id: (now, renamed_in(seen[id], names)) for id, now in alerts_in(rows, seen).items()}
    grown, found = {id: then for id, (now, then) in both.items() if now != then}, set[str]()
    if lines and lines.rulebook.policy and grown:
        heard, found = _under_the_policy(rows, lines, grown)
        both |= heard
    return found | {
        id
        for id, (now, then) in both.items()
        if has_outgrown({kind: n for kind, n in now.items() if kind in judged}, then)
    }


def _under_the_policy(
    rows: Rows, lines: HeardLines, seen: Mapping[str, Held]
) -> tuple[dict[str, tuple[Held, Held]], set[str]]:
    """Each row's alerts now and then without those set aside, and the rows that have gained an `always` line.

    Lines keep their order, so those that a person saw are the first of each kind.
    """
    ids = list(seen)
    found = lines.rulings_behind(rows.take(rows.positions(ids)))
    found = found.with_columns(turn=pl.int_range(pl.len()).over("row", "kind"))
    then = pl.DataFrame(
        [(row, kind, count) for row, id in enumerate(ids) for kind, count in seen[id].items()],
        {"row": pl.Int64, "kind": pl.String, "then": pl.Int64},
        orient="row",
    )
    found = found.join(then, ["row", "kind"], "left").with_columns(
        is_new=pl.col("turn") >= pl.col("then").fill_null(0)
    )
    heard = {id: (dict[str, int](), dict[str, int]()) for id in ids}
    counts = found.filter(~pl.col("aside")).group_by("row", "kind").agg(pl.len(), pl.sum("is_new"))
    for row, kind, count, new in counts.iter_rows():
        heard[ids[row]][0][kind], heard[ids[row]][1][kind] = count, count - new
    return {**heard}, {ids[row] for row in found.filter("is_new", "always")["row"].unique()}


def recounted(ids: Iterable[str], before: Rows, now: Rows) -> list[str]:
    """Those of a log's rows that may differ. Parts are in order of time, and an id ends in its time."""
    if not (firsts := [part.first or 0 for part in set(before.parts) ^ set(now.parts)]):
        return []
    since = f"{instant(min(firsts)):{ID_TIME}}"
    return [id for id in ids if id[-len(since) :] >= since]


def changed_under_old_tags(verdicts: Mapping[str, Verdict], before: Rows, now: Rows) -> set[str]:
    """Tags from before format 3 do not say what their row held, so each arrival is judged alone."""
    old = (id for id, verdict in verdicts.items() if verdict.held is None and not verdict.outdated)
    return outgrown(now, alerts_in(before, recounted(old, before, now)))


@dataclass(frozen=True)
class _Checked:
    rows: Rows
    revision: int
    outdated: set[str]
    policy: str  # its digest


class OutdatedRows:
    """Looks again only at rows that were tagged or counted anew since it was last asked."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._checked: _Checked | None = None  # replaced in one step, so threads need no lock

    def marked(
        self, rows: Rows, revision: int, verdicts: dict[str, Verdict], lines: HeardLines | None = None
    ) -> dict[str, Verdict]:
        """A snapshot of the journal, with `outdated` set as these rows require."""
        if not isinstance(rows, WindowRows):
            return verdicts
        last, policy = self._checked, lines.rulebook.policy.digest if lines else ""
        if last and last.policy == policy and _same_roles(last.rows, rows):
            first, end = sorted((last.revision, revision))
            due = {entry.id for entry in self._journal.entries(range(first + 1, end + 1))}
            due.update(recounted(verdicts, last.rows, rows))
            outdated = last.outdated - due
        else:
            due, outdated = set(verdicts), set()
        seen = {id: held for id in due if id in verdicts and (held := verdicts[id].held) is not None}
        outdated |= outgrown(rows, seen, lines)
        self._checked = _Checked(rows, revision, outdated, policy)
        return verdicts | {id: replace(verdicts[id], outdated=True) for id in outdated}


def _same_roles(one: Rows, other: Rows) -> bool:
    """Of the kinds that both have."""
    pairs = zip(one.schema.columns, other.schema.columns, strict=False)
    return one is other or all((a.key or a.name, a.role) == (b.key or b.name, b.role) for a, b in pairs)
