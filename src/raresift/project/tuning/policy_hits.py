"""What a policy matches among a project's rows, or a log's lines, and what to point out about it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl

from raresift.core.arrays import Ints
from raresift.logs.lines import lines_behind
from raresift.logs.windows import kinds_of
from raresift.messages import plural, quoted
from raresift.policy.matching import Matcher, Matches
from raresift.policy.table import NEVER, Policy
from raresift.project.fitting.current_rows import Contents
from raresift.store import cache

MOST = 0.5  # of all rows
# A list, a comparison, a span of numbers, a part of an address, or a word for "any".
_NO_PATTERN = (
    r"(?i)^(?:[\w.:/*-]+(?:\s*[,;|\n]\s*[\w.:/*-]+)+|[<>!].+|\d+ ?- ?\d+|(?:\d+\.){2,3}[x.]*|any|all|n/a|-)$"
)


@dataclass(frozen=True, eq=False)
class PolicyCounts:
    """Of a log's lines, or else of rows."""

    hits: Ints  # by line
    never: int  # that a `never` line decides
    always: int
    total: int


@dataclass(frozen=True)
class Caution:
    line: int  # from 1
    about: Literal["unknown field", "matches most", "hides events", "hides graver", "no pattern"]
    count: int = 0  # of the rows in question
    text: str = ""


def last_times(contents: Contents) -> Ints:
    """Of each part."""
    return np.array([part.last for part in contents.taken.parts if part.last is not None], int)


def matches_in(matcher: Matcher, contents: Contents, number: int) -> Matches:
    """Of one part of the rows, or of a log's lines."""
    taken = contents.taken
    if not contents.lines:
        return matcher.match(taken.frame(number))
    return matcher.match(taken.parts[number].columns(taken.folder, matcher.columns))


def deciding_in(matcher: Matcher, contents: Contents, rows: pl.DataFrame) -> Iterator[tuple[Ints, Ints]]:
    """Places among `rows`, each with the policy line that decides it, or -1.

    A log's row comes once for each of its lines, and needs only its time and entity.
    """
    if not (lines := contents.lines):
        yield np.arange(rows.height), matcher.decide(rows)
        return
    for number, found in lines_behind(lines, contents.rows.schema, rows):
        columns = lines.parts[number].columns(lines.folder, matcher.columns)
        yield found["row"].to_numpy(), matcher.decide(columns[found["offset"]])


def count(policy: Policy, contents: Contents, kind: str = "policy") -> PolicyCounts:
    """Each part is matched once: its counts stay in the cache, under `kind`."""
    taken, hits = contents.taken, np.zeros(len(policy), int)
    if not policy:
        return PolicyCounts(hits, 0, 0, len(taken))
    named = set(policy.frame["kind"].unique()) - {""}
    kinds = (
        [k.name for k in kinds_of(contents.rows.schema) if k.former or k.name in named]
        if contents.lines and named
        else []
    )
    name, matcher = cache.digest(policy, contents.roles, kinds), contents.matcher(policy)
    known: dict[str, Any] = cache.recall(taken.folder, kind, name) or {}
    new = [number for number, part in enumerate(taken.parts) if part.name not in known]
    for number in new:
        found = matches_in(matcher, contents, number)
        lines = np.flatnonzero(found.hits)
        decided = (int(mask[found.deciding].sum()) for mask in (matcher.is_never, matcher.is_always))
        known[taken.parts[number].name] = [lines.tolist(), found.hits[lines].tolist(), *decided]
    known = {part.name: known[part.name] for part in taken.parts}
    if new:
        cache.remember(taken.folder, kind, name, known)
    for lines, counts, _, _ in known.values():
        hits[lines] += np.array(counts, int)
    never, always = (sum(each[at] for each in known.values()) for at in (2, 3))
    return PolicyCounts(hits, never, always, len(taken))


def cautions(policy: Policy, contents: Contents, hits: Ints, hidden: Ints) -> list[Caution]:
    """`hidden` has, for each line, the rows tagged as events that it would set aside."""
    subjects, total = contents.matcher(policy).subjects, len(contents.taken)
    lines = policy.frame
    fields, noun = lines["field"], "line" if contents.lines else "row"
    found = []
    for line in fields.is_first_distinct().arg_true():
        if not subjects.fields_named(fields[line]) and fields[line]:
            text = f"There is no field {quoted(fields[line])} so far, so it matches nothing."
            found.append(Caution(line + 1, "unknown field", 0, text))
    for line in np.flatnonzero(hits > MOST * total).tolist():
        text = f"It matches most {noun}s: {hits[line]:,} of {total:,}."
        found.append(Caution(line + 1, "matches most", int(hits[line]), text))
    for line in np.flatnonzero(hidden).tolist():
        text = f"It matches {plural(int(hidden[line]), 'row')} tagged as an event."
        found.append(Caution(line + 1, "hides events", int(hidden[line]), text))
    for line in ((lines["action"] == NEVER) & (lines["severity"] != "")).arg_true():
        text = "It also sets aside all that is graver. To quieten slight alerts, write `field` and `value`."
        found.append(Caution(line + 1, "hides graver", int(hits[line]), text))
    for name in ("entity", "kind", "value"):
        for line in (lines[name].str.contains(_NO_PATTERN) & pl.Series(hits == 0)).arg_true():
            text = (
                f"The cell `{name}` is taken as a whole, and matches nothing so far. Write one name, "
                "wildcard or range of addresses to a line, and leave a cell empty for any."
            )
            found.append(Caution(line + 1, "no pattern", 0, text))
    return sorted(found, key=lambda caution: caution.line)
