"""A project's methods that show and change its policy. Here lines are numbered from 1."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from raresift.core.arrays import Ints
from raresift.errors import InputError
from raresift.io.columns import ReadOptions
from raresift.messages import notice, plural, some
from raresift.policy.reading import PolicySource, Records, read_policy
from raresift.policy.table import CELLS, NEVER, Policy, PolicyLine
from raresift.project.fitting.current_rows import Contents
from raresift.project.methods.open_folder import OpenFolder
from raresift.project.status import stopping
from raresift.project.tuning import policy_hits, policy_store
from raresift.project.tuning.policy_hits import Caution
from raresift.rows.clock import are_step_numbers
from raresift.scoring.heard_severities import after_change
from raresift.scoring.settings import DEFAULT

EXAMPLES = 5
MOST_TOLD = 5


@dataclass(frozen=True, eq=False)
class PolicyPreview:
    """What a change would do. It counts a log's lines, or else rows."""

    added: list[PolicyLine]  # as they would be stored
    hits: list[int]  # of each added line
    shares: list[float]
    removed: list[PolicyLine]
    removed_hits: list[int]
    total: int
    cautions: list[Caution]  # whose `line` counts among the added ones
    examples: pl.DataFrame  # a few of the latest that the added lines match
    digest: str  # of the policy as it is now: the `seen` of `change_policy`


class PolicyMethods(OpenFolder):
    def policy(self) -> pl.DataFrame:
        """The policy's lines: the number of each `line`, its cells, `by` whom and `at` what time it was
        added, and its `hits` among the rows, or a log's lines."""
        with self.database.reading():
            policy, contents = self.settings.policy, self.contents()
        hits = pl.Series(policy_hits.count(policy, contents).hits, dtype=pl.Int64)
        return policy.frame.with_row_index("line", 1).cast({"line": pl.Int64}).with_columns(hits=hits)

    def policy_changes(self) -> pl.DataFrame:
        """Each line that was added to the policy or removed: `at`, `by`, `change`, and its cells."""
        return policy_store.changes(self.database)

    def preview_policy(self, add: Records = (), remove: Sequence[int] = ()) -> PolicyPreview:
        """What `change_policy` would do with `add` and `remove`. It changes nothing."""
        with self.database.reading():
            policy, contents = self.settings.policy, self.contents()
        added = Policy.of_frame(self._read_policy(add).with_columns(by=pl.lit(""), at=pl.lit("")))
        hits, gone = policy_hits.count(added, contents, "preview").hits, _places(remove, policy)
        return PolicyPreview(
            list(added),
            hits.tolist(),
            (hits / max(len(contents.taken), 1)).tolist(),
            [policy[line] for line in gone],
            policy_hits.count(policy, contents).hits[gone].tolist() if gone else [],
            len(contents.taken),
            policy_hits.cautions(added, contents, hits, self._hidden_events(added, contents)),
            _examples(added, contents) if hits.any() else pl.DataFrame(),
            policy.digest,
        )

    def change_policy(
        self, add: Records = (), remove: Sequence[int] = (), reviewer: str = "", seen: str | None = None
    ) -> None:
        """`add` lines, each a dict of cells, and `remove` others by their numbers, in the name of `reviewer`.

        With `seen`, the `digest` of a preview, it refuses if someone has changed the policy since.
        """
        added = self._read_policy(add)
        with self.database.transaction():
            settings = self.settings
            before = settings.policy
            if seen is not None and seen != before.digest:
                raise InputError(
                    "Someone has changed the policy meanwhile. Look at it again. Nothing was changed."
                )
            kept = before.frame.filter(~np.isin(np.arange(len(before)), _places(remove, before)))
            after = policy_store.signed(pl.concat([kept.select(CELLS), added]), before, reviewer)
            if after != before:
                policy_store.record(self.database, before, after, reviewer)
                stopping.mark_change(self.database, self.journal.snapshot()[0])
                self.database.put(
                    "schema", after_change(self.schema, self.line_rows, before, after).to_dict()
                )
                self.database.put("settings", replace(settings, policy=after, threshold_score=None).to_dict())

    def _read_policy(self, source: PolicySource, **reading: Any) -> pl.DataFrame:
        contents = self.contents()
        lasts = policy_hits.last_times(contents)
        lines = [] if isinstance(source, str) and source == DEFAULT else source
        return read_policy(
            lines, ReadOptions(**reading), contents.matcher(Policy()).subjects, are_step_numbers(lasts)
        )

    def _tell_of_policy(self, before: Policy, after: Policy) -> None:
        """After the whole of it was replaced."""
        if (gone := policy_store.missing_from(after, before)).height:
            listed = [PolicyLine(*cells).in_words() for cells in gone.head(MOST_TOLD).rows()]
            more = f" and {gone.height - len(listed):,} more" if gone.height > len(listed) else ""
            notice(
                f"Removed {plural(gone.height, 'line')} from the policy: {some(listed, between='; ')}{more}. "
                "`raresift policy PROJECT --changes` keeps them."
            )
        contents = self.contents()
        hits = policy_hits.count(after, contents).hits
        found = policy_hits.cautions(after, contents, hits, self._hidden_events(after, contents))
        for caution in found[:MOST_TOLD]:
            notice(f"Policy line {caution.line} ({after[caution.line - 1].in_words()}). {caution.text}")
        if len(found) > MOST_TOLD:
            notice(
                f"And {len(found) - MOST_TOLD:,} more such lines. `raresift policy PROJECT` has their hits."
            )

    def _hidden_events(self, policy: Policy, contents: Contents) -> Ints:
        """For each `never` line, the rows tagged as events in which it decides something."""
        hidden, classes = np.zeros(len(policy), int), self.settings.classes
        ids = [id for id, verdict in self.journal.snapshot()[1].items() if verdict.agreed in classes[1:]]
        positions = contents.rows.positions(ids if policy.only(NEVER) else [])
        if not len(positions := positions[positions >= 0]):
            return hidden
        matcher, frame = contents.matcher(policy), contents.rows.batch_at(positions).frame
        pairs = map(np.column_stack, policy_hits.deciding_in(matcher, contents, frame))
        deciding = np.unique(np.concatenate([np.zeros((0, 2), int), *pairs]), axis=0)[:, 1]
        return np.bincount(deciding[matcher.is_never[deciding]], minlength=len(policy))


def _places(numbers: Sequence[int], policy: Policy) -> list[int]:
    for number in numbers:
        if not isinstance(number, int | np.integer) or not 1 <= number <= len(policy):
            raise InputError(f"The policy has no line {number!r}. It has {plural(len(policy), 'line')}.")
    return sorted({int(number) - 1 for number in numbers})


def _examples(policy: Policy, contents: Contents) -> pl.DataFrame:
    taken, matcher = contents.taken, contents.matcher(policy)
    for number in reversed(range(len(taken.parts))):
        found = policy_hits.matches_in(matcher, contents, number)
        if len(offsets := np.flatnonzero(found.deciding >= 0)[-EXAMPLES:]):
            return taken.take(taken.starts[number] + offsets)
    return pl.DataFrame()
