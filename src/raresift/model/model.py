"""A frozen model: it labels new rows with no project beside it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from raresift.errors import InputError
from raresift.explain import drift_notices
from raresift.export import bifxml
from raresift.incidents.accounts import IncidentAccounts
from raresift.io.columns import ReadOptions
from raresift.io.formats.read import Source, opened
from raresift.io.keywords import with_options
from raresift.io.schema.recognition import later_sources
from raresift.io.values.texts import stacked
from raresift.messages import notice, notices_withheld
from raresift.model import model_file
from raresift.model.new_rows import score_alone, score_in_time
from raresift.model.pipeline import ScoredRows
from raresift.scoring.labeller import Labeller
from raresift.store.overwriting import check_output


class Model(Labeller):
    """Get one from `Project.model()` or `Model.load()`."""

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        """Read a model that `save` or `Project.export` wrote."""
        return cls(**model_file.read(Path(path)))

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the model as JSON. `force` replaces a file that is not an earlier output of this kind."""
        check_output(Path(path), model_file.unless_model, force)
        model_file.write(Path(path), self)

    def save_network(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the network as XMLBIF, for other Bayesian network tools. Of a log, only the paper's.

        `force` replaces a file that is not an earlier output of this kind.
        """
        if not self.scorer.network:
            raise InputError("The model has learned nothing to export yet. Tag cards until one is an event.")
        if self.terms:
            raise InputError(
                "The labels of a log also rest on the values in its lines and on how rare its kinds are. "
                "XMLBIF cannot hold those, and would give other labels. A file that ends in .json gets the "
                "whole model, and one that ends in .yml gets Sigma rules."
            )
        is_chained = self.follows_values and not self.line_schema
        bifxml.write(Path(path), self.scorer.network, self.classes, self.wordings, is_chained, force)
        if is_chained:
            notice(bifxml.ONE_STEP)

    def __repr__(self) -> str:
        return f"<Model: {self.method}, {len(self.detectors):,} detectors, {' / '.join(self.classes)}>"

    @with_options(ReadOptions)
    def score(self, data: Source, *, smooth: bool = False, **reading: Any) -> pl.DataFrame:
        """One line per row, in input order. With time, `smooth` lets later rows speak too."""
        return stacked(self.score_in_parts(data, smooth=smooth, **reading)).collect()

    @with_options(ReadOptions)
    def score_in_parts(
        self, data: Source, *, smooth: bool = False, notable_only: bool = False, **reading: Any
    ) -> Iterator[pl.DataFrame]:
        """What `score` gives, in pieces, for more rows than memory holds.

        `notable_only` leaves out dismissed rows. `smooth` is as for `score`.
        """
        self.check_ready(smooth)
        if self.time:
            with self._scored(data, reading, smooth) as (scored, _):
                yield from scored.tables(notable_only)
            return
        options, drift = self.schema.options.updated(**reading), self.scorer.drift_counts()
        for part in score_alone(self, opened(data, options), options, drift):
            yield (
                part.filter(pl.col("label").ne_missing(self.classes[0]) | pl.col("ambiguous"))
                if notable_only
                else part
            )
        drift_notices.give(drift, self.detectors, self.schema.time is not None)

    @contextmanager
    def _scored(
        self, data: Source, reading: dict[str, Any], smooth: bool = False
    ) -> Iterator[tuple[ScoredRows, "Model"]]:
        """Rows that have time, and the model as they leave it. Both may use a temporary folder."""
        options = self.schema.options.updated(**reading)
        sources = later_sources(data, self.line_schema or self.schema, reading)
        with tempfile.TemporaryDirectory(prefix="raresift-") as scratch:
            yield score_in_time(self, sources, options, Path(scratch), smooth)

    @with_options(ReadOptions)
    def after(self, data: Source, **reading: Any) -> "Model":
        """The same model, ready for the rows that follow `data` in time. It learns nothing from them."""
        if not self.time:
            return self
        with notices_withheld(), self._scored(data, reading) as (_, moved):
            assert moved.time
            return replace(moved, time=replace(moved.time, past=moved.time.past.in_memory()))

    def check_ready(self, smooth: bool = False) -> None:
        if smooth and not self.follows_values:
            raise InputError("--smooth needs the adaptive method and a project that was given --time.")
        if smooth and self.line_schema:
            notice("--smooth changes nothing in an alert log, whose rows are each labelled by themselves.")
        if not self.scorer.network:
            notice(
                "No event has been tagged yet, so raresift can only point out what is new or unusual. "
                "Such rows get no label until you tag a card as an event."
            )

    @with_options(ReadOptions)
    def episodes(self, data: Source, *, smooth: bool = False, **reading: Any) -> pl.DataFrame:
        """One line per episode in these rows, likeliest first. `smooth` is as for `score`."""
        with self._accounts(data, smooth, reading) as accounts:
            return accounts.episode_table

    @with_options(ReadOptions)
    def incidents(self, data: Source, *, smooth: bool = False, **reading: Any) -> pl.DataFrame:
        """One line per incident in these rows. One that goes on from the model's last rows keeps its id.

        `smooth` is as for `score`.
        """
        with self._accounts(data, smooth, reading) as accounts:
            return accounts.table

    @contextmanager
    def _accounts(self, data: Source, smooth: bool, reading: dict[str, Any]) -> Iterator[IncidentAccounts]:
        self.check_timed()
        self.check_ready(smooth)
        with self._scored(data, reading, smooth) as (scored, _):
            yield scored.accounts

    def check_timed(self) -> None:
        if not self.time:
            raise InputError(
                "Episodes and incidents need time. Give `init` the option --time, or use "
                "`tune --role COLUMN=time`."
            )
