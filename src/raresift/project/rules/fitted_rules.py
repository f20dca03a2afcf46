"""All rules of a fit, with what each finds and what they leave out."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from raresift.core.arrays import Ints
from raresift.errors import InputError
from raresift.export.query import query_of
from raresift.export.rule import Rule, TableRule
from raresift.export.sigma import can_write, sigma_of
from raresift.io.overlap import Export
from raresift.messages import notice, plural
from raresift.project.fitting.fit import Fit
from raresift.project.rules.log_flags import log_flags
from raresift.project.rules.noise import noise_rules
from raresift.project.rules.table_flags import table_flags
from raresift.store.database import Database

COLUMNS = pl.Schema(
    dict.fromkeys(("action", "rule", "sql"), pl.String())
    | dict.fromkeys(("rows", "tagged_events", "tagged_normal", "labelled_events", "lines"), pl.Int64())
)


@dataclass(frozen=True, eq=False)
class CountedRule:
    rule: Rule
    positions: Ints
    tagged_events: int
    tagged_normal: int
    labelled_events: int  # by a tag or by the model
    lines: int | None  # that a suppress rule would save

    @classmethod
    def of(cls, fit: Fit, labels: Ints, rule: Rule, rows: Ints, lines: int | None = None) -> "CountedRule":
        events, normal = fit.read_rows[fit.read_classes > 0], fit.read_rows[fit.read_classes == 0]
        tagged = (int(np.isin(rows, read).sum()) for read in (events, normal))
        return cls(rule, rows, next(tagged), next(tagged), int((labels[rows] > 0).sum()), lines)

    def record(self, sql: str) -> dict[str, str | int | None]:
        said = self.rule.action, str(self.rule), sql, len(self.positions)
        counts = self.tagged_events, self.tagged_normal, self.labelled_events, self.lines
        return dict(zip(COLUMNS, (*said, *counts), strict=True))

    @property
    def evidence(self) -> str:
        lines = "" if self.lines is None else f"{plural(self.lines, 'line')} in "
        return (
            f"raresift found {lines}{plural(len(self.positions), 'row')}. "
            f"Rows tagged as events: {self.tagged_events:,}; as normal: {self.tagged_normal:,}."
        )


@dataclass(frozen=True, eq=False)
class FittedRules:
    fit: Fit
    labels: Ints
    flags: list[CountedRule]
    noise: list[CountedRule]

    @classmethod
    def of(cls, fit: Fit) -> "FittedRules":
        labels, novelty, novel = fit.scored().gathered("label", "novelty", "novel")
        is_log = fit.prepared.lines is not None
        find = log_flags if is_log else table_flags
        flags = find(fit, labels, novelty.astype(float)) if (labels > 0).any() else []
        is_kept = (labels != 0) | novel.astype(bool)
        is_kept[fit.read_rows[fit.read_classes != 0]] = True  # an unsure row may be an event
        for _, rows in flags:
            is_kept[rows] = True
        noise = noise_rules(fit, is_kept) if is_log else []
        return cls(
            fit, labels, *([CountedRule.of(fit, labels, *each) for each in found] for found in (flags, noise))
        )

    @property
    def rules(self) -> list[CountedRule]:
        return [*self.flags, *self.noise]

    def records(self, database: Database) -> list[dict[str, str | int | None]]:
        """`database` is the project's, which knows the files that a log came in."""
        lines = self.fit.prepared.line_schema
        files = [Export(**export) for export in database.get("exports") or ()] if lines else []

        def sql(rule: Rule) -> str:
            if isinstance(rule, TableRule):
                return rule.sql
            assert lines
            return query_of(rule, lines, files)

        return [counted.record(sql(counted.rule)) for counted in self.rules]

    def table(self, database: Database) -> pl.DataFrame:
        return pl.DataFrame(self.records(database), COLUMNS)

    def sigma(self) -> bytes:
        lines = self.fit.prepared.line_schema
        if not lines:
            raise InputError(
                "Sigma rules are for alert logs, and this project is a table. `raresift rules` gives its "
                "rules in SQL."
            )
        fitted, remarks = self, []
        if not all(map(_is_for_sigma, self.flags)):
            (novelty,) = self.fit.scored().gathered("novelty")
            found = log_flags(self.fit, self.labels, novelty.astype(float), for_sigma=True)
            fitted = replace(
                self,
                flags=[CountedRule.of(self.fit, self.labels, *each) for each in found if can_write(each[0])],
            )
            remarks.append(
                "Some flag rules cannot be written so that Sigma's back ends convert them. The file has "
                f"simpler ones, each with its own counts. {fitted.coverage}"
            )
        if left := sum(not _is_for_sigma(counted) for counted in fitted.noise):
            remarks.append(
                f"Left out {plural(left, 'suppress rule')} that Sigma's back ends would not convert."
            )
        for remark in remarks:  # They are in the file too, since the page only downloads it.
            notice(remark)
        rules = [(c.rule, c.evidence) for c in filter(_is_for_sigma, fitted.rules)]
        if not rules:
            raise InputError(f"There are no rules to export yet. {fitted.coverage}")
        return sigma_of(
            ((rule, said) for rule, said in rules if not isinstance(rule, TableRule)), lines, remarks
        )

    @property
    def notes(self) -> list[str]:
        return [note for note in (self.coverage, self.limits, self.savings) if note]

    @property
    def coverage(self) -> str:
        """How much of the model's flagging the flag rules cover."""
        if not (events := int((self.labels > 0).sum())):
            return "No row is labelled as an event yet, so there is no flag rule. Tag cards until one is."
        labelled = f"the {plural(events, 'row')} that the tags and the model label as events"
        if not self.flags:
            return f"No short rule sets {labelled} apart from the rest."
        rows = np.unique(np.concatenate([counted.positions for counted in self.flags]))
        covered = int((self.labels[rows] > 0).sum())
        return (
            f"The flag rules find {covered:,} ({100 * covered // events}%) of {labelled}, and "
            f"{plural(len(rows) - covered, 'other row')}."
        )

    @property
    def limits(self) -> str:
        """What flag rules cannot express."""
        prepared = self.fit.prepared
        if not (self.labels > 0).any():
            return ""
        if prepared.lines is not None:
            return (
                "A flag rule looks for kinds and values in one entity's alerts in one window. It cannot "
                "add up many weak signs, or notice what is new."
            )
        if prepared.in_time and self.fit.settings.method == "adaptive":
            return (
                "A rule reads one row. It cannot express change over time, such as a jump, or a value that "
                "is unusual only for its entity."
            )
        return "A rule cannot express many weak signs that add up, or notice what is new."

    @property
    def savings(self) -> str:
        if (lines := self.fit.prepared.lines) is None:
            return ""
        if not self.noise:
            return (
                "There is nothing to suppress: no large set of lines is in a row that was tagged as normal, "
                "and in no event or novel row."
            )
        saved = sum(counted.lines or 0 for counted in self.noise)
        return (
            f"The suppress rules would save {saved:,} ({100 * saved // len(lines)}%) of "
            f"{plural(len(lines), 'line')}. They are suggestions, and none has been applied. An attack that "
            "has not been found, or has yet to come, may use the same alerts."
        )


def _is_for_sigma(counted: CountedRule) -> bool:
    return not isinstance(counted.rule, TableRule) and can_write(counted.rule)
