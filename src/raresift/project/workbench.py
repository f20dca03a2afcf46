"""What is derived from a project's rows, settings and tags. None of it is stored."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from raresift.core.arrays import Floats, Ints, Mask
from raresift.core.method import Tuning
from raresift.core.novelty import Threshold
from raresift.core.pool import UNDECIDED, Votes
from raresift.core.sifter import Depth, Sifter
from raresift.model.encoder import Detector, encode, survey
from raresift.model.model import Model
from raresift.model.settings import Settings
from raresift.project.rows import Rows
from raresift.store.tag_log import Verdict
from raresift.tables.schema import Schema


class Workbench:
    """The slow part, which tags do not change: states, novelty and patterns."""

    def __init__(self, rows: Rows, settings: Settings) -> None:
        self.rows = rows
        self._settings = _filtering(settings)
        self.detectors, tallies = survey(
            (f for _, f in rows.frames("Counting values")), rows.schema.detectors
        )
        values = (encode(frame, self.detectors) for _, frame in rows.frames("Scoring novelty"))
        self.sifter = Sifter(settings.method, tallies, _tuning(settings, self.detectors), values)

    def serves(self, rows: Rows, settings: Settings) -> bool:
        return rows is self.rows and _filtering(settings) == self._settings

    @property
    def set_aside(self) -> int:
        return int(self.sifter.pool.twins[self.sifter.set_aside].sum())


def _filtering(settings: Settings) -> Settings:
    return replace(settings, classes=Settings.classes, level=None)


def _tuning(settings: Settings, detectors: Sequence[Detector]) -> Tuning:
    asked = Threshold(settings.threshold_share, settings.threshold_score)
    return Tuning(
        weights=np.array([settings.weights.get(detector.name, 1.0) for detector in detectors]),
        directions=[settings.directions.get(detector.name) for detector in detectors],
        k=settings.k,
        threshold=None if asked == Threshold() else asked,
    )


@dataclass(frozen=True, eq=False)
class Fit:
    """A workbench and the tags of one moment."""

    bench: Workbench
    settings: Settings
    revision: int
    verdicts: Mapping[str, Verdict]
    line_schema: Schema | None
    _models: dict[Depth, Model] = field(default_factory=dict)

    @cached_property
    def read_rows(self) -> Ints:
        return self.bench.rows.positions(self.verdicts)

    @cached_property
    def read_classes(self) -> Ints:
        """Unsure and disputed rows have no class, nor has a dismissed row that has since gained alerts."""
        codes = {name: code for code, name in enumerate(self.settings.classes)}
        given = np.array(
            [codes.get(verdict.agreed or "", UNDECIDED) for verdict in self.verdicts.values()], int
        )
        outdated = np.array([verdict.outdated for verdict in self.verdicts.values()], bool)
        return np.where(outdated & (given == 0), UNDECIDED, given)

    @cached_property
    def votes(self) -> Votes:
        return self.bench.sifter.votes(self.read_rows, self.read_classes, len(self.settings.classes))

    @cached_property
    def held_out(self) -> Floats:
        """For each row that was read, the cross-validated probability that it is an event."""
        sifter = self.bench.sifter
        return sifter.held_out(self.votes)[
            np.searchsorted(self.votes.patterns, sifter.patterns_of(self.read_rows))
        ]

    def marks(self, start: int, rows: int) -> tuple[Mask, Ints]:
        """For a run of rows: which were read, and the class of each."""
        read, tags = np.zeros(rows, bool), np.full(rows, UNDECIDED)
        inside = (self.read_rows >= start) & (self.read_rows < start + rows)
        read[self.read_rows[inside] - start] = True
        tags[self.read_rows[inside] - start] = self.read_classes[inside]
        return read, tags

    def model(self, depth: Depth = "whole") -> Model:
        if depth not in self._models:
            scorer = self.bench.sifter.scorer(self.votes, self.settings.level, depth=depth)
            self._models[depth] = Model(
                self.bench.rows.schema,
                self.bench.detectors,
                self.settings.classes,
                self.settings.method,
                scorer,
                self.line_schema,
            )
        return self._models[depth]

    def score_in_parts(self) -> Iterator[pl.DataFrame]:
        model = self.model()
        model.notice_if_untrained()
        for start, frame in self.bench.rows.frames("Scoring"):
            ids = model.ids(frame, start + np.arange(frame.height))
            yield model.label(frame, ids, *self.marks(start, frame.height))
