"""A project's rows at one moment."""

from dataclasses import dataclass

from raresift.io.columns import Schema
from raresift.policy.matching import Matcher
from raresift.policy.table import Policy
from raresift.project.fitting.novel_rows import FirstRows
from raresift.rows.stored import Rows
from raresift.scoring.retention import RetentionSummary, Settled, followed
from raresift.scoring.rulebook import Rulebook
from raresift.store.parts import Part

EDITION = "edition"  # the document that holds `Contents.edition`


@dataclass(frozen=True, eq=False)
class Contents:
    rows: Rows
    lines: Rows | None  # of an alert log
    first: FirstRows
    dropped: RetentionSummary | None  # what old rows left, if any have been dropped
    edition: int  # grows when a person adds rows or changes roles, and not as a watch goes along
    finished: str  # changes when a half-written line gives way to the whole, which no count shows

    @property
    def taken(self) -> Rows:
        """What files bring: the lines of a log, or else the rows."""
        return self.rows if self.lines is None else self.lines

    @property
    def line_schema(self) -> Schema | None:
        return self.lines.schema if self.lines else None

    @property
    def cut(self) -> int | None:
        """The time before which no row is taken in, since the rows before it were dropped."""
        return self.dropped.cut if self.dropped and self.dropped.holds_for(self.taken.schema) else None

    def parts_after(self, total: int) -> list[Part]:
        """Those that came since the project had taken in so many."""
        taken, first = self.taken, len(self.taken) - (self.total - total)
        return [part for part, end in zip(taken.parts, taken.starts[1:], strict=True) if end > first]

    @property
    def roles(self) -> object:
        """What the columns are for. Kinds and fields that come later do not change it."""
        own = [
            (c.name, c.role, c.levels, c.is_said) for c in self.taken.schema.columns if c.chosen_by != "later"
        ]
        left_out = [(c.name, c.role) for c in self.rows.schema.columns if c.role in ("context", "ignore")]
        return own, left_out, self.taken.schema.timed

    def rulebook(self, policy: Policy) -> Rulebook:
        return Rulebook(policy, self.rows.schema, self.line_schema)

    def matcher(self, policy: Policy) -> Matcher:
        return Matcher(policy, self.rows.schema, self.line_schema)

    def settled(self, follows_values: bool) -> Settled | None:
        columns = followed(self.taken.schema, bool(self.lines), follows_values)
        return self.dropped.settled(columns, self.rows.schema) if self.dropped else None

    @property
    def total(self) -> int:
        """How many lines of a log, or else rows, there have ever been."""
        return len(self.taken) + (self.dropped.count if self.dropped else 0)
