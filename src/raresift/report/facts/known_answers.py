"""The labels against a truth column."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from raresift.core.quality import Confusion
from raresift.core.scoreboard import Scoreboard
from raresift.project.fitting.fit import Fit
from raresift.project.project import OpenProject
from raresift.simulation.replay import known_classes, true_incidents


@dataclass(frozen=True)
class KnownAnswers:
    column: str
    read: Confusion  # the labels of the rows that someone tagged
    unread: Scoreboard
    by_class: dict[str, list[int]]  # unread rows of each true class, by the class of their label
    incidents: int | None  # runs of true event rows, where rows have a time
    incidents_found: int | None  # those with a row that is labelled as an event

    @property
    def overall(self) -> Confusion:
        return self.read + self.unread.confusion


class TruthTally:
    """Takes the scored table a part at a time, in order."""

    def __init__(self, project: OpenProject, fit: Fit, column: str) -> None:
        self._column, self._classes = column, fit.settings.classes
        self._truth = known_classes(project, column)
        self._incident = true_incidents(project, self._truth > 0)
        self._is_read = np.zeros(len(self._truth), bool)
        self._is_read[fit.read_rows] = True
        self._counted = 0
        self._read = Confusion(0, 0, 0, 0)
        self._unread: Scoreboard | None = None
        self._by_class = np.zeros((len(self._classes),) * 2, int)
        self._found: set[int] = set()

    def count(self, part: pl.DataFrame) -> None:
        rows = slice(self._counted, self._counted + part.height)
        self._counted += part.height
        # A row with no label yet is not flagged.
        label = part["label"].cast(pl.Enum(self._classes)).to_physical().fill_null(0).to_numpy()
        truth, read = self._truth[rows], self._is_read[rows]
        self._read += Confusion.of(truth[read] > 0, label[read] > 0)
        probability, novelty = (part[name].to_numpy()[~read] for name in ("probability", "novelty"))
        board = Scoreboard.of(truth[~read] > 0, label[~read] > 0, probability, novelty)
        self._unread = self._unread + board if self._unread else board
        np.add.at(self._by_class, (truth[~read], label[~read]), 1)
        if self._incident is not None:
            self._found.update(self._incident[rows][(label > 0) & (truth > 0)].tolist())

    def result(self) -> KnownAnswers:
        assert self._unread
        incident = self._incident
        return KnownAnswers(
            self._column,
            self._read,
            self._unread,
            dict(zip(self._classes, self._by_class.tolist(), strict=True)),
            incidents=None if incident is None else len(np.unique(incident[incident >= 0])),
            incidents_found=None if incident is None else len(self._found),
        )
