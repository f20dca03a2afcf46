"""The reasons of a log's rows: the kinds that fired, and the values that tags taught."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from raresift.core.arrays import Floats, locate
from raresift.core.evidence import Evidence
from raresift.core.row_encoder import Measured
from raresift.core.sparse import Matrix, Sparse
from raresift.explain.log_findings import findings, kind_findings, taught_findings
from raresift.explain.log_wording import by_row
from raresift.explain.reasons import Reasons
from raresift.explain.wording import Wording
from raresift.logs.encoder import AlertEncoder
from raresift.logs.keys import mixed
from raresift.logs.term_model import TermModel
from raresift.rows.batch import Batch


class AlertReasons(Reasons):
    def __init__(self, wordings: Sequence[Wording], encoder: AlertEncoder, terms: TermModel | None) -> None:
        self._wordings, self._encoder, self._terms = wordings, encoder, terms

    def of_novelty(self, batch: Batch, rows: Measured) -> pl.Series:
        return self._in_words(batch, self.findings(batch, rows, None, 0)).replace("", "nothing unusual")

    def of_class(self, batch: Batch, rows: Measured, evidence: Evidence, event_class: int) -> pl.Series:
        return self._in_words(batch, self.findings(batch, rows, evidence, event_class))

    def findings(
        self, batch: Batch, rows: Measured, evidence: Evidence | None, event_class: int
    ) -> pl.DataFrame:
        """What speaks for the class, or without one what is rare. Each kind that fired has some size."""
        alerts, encoder = batch.log.alerts, self._encoder
        sizes = self._by_cell(batch, rows.contributions) + encoder.rarities(alerts)
        found = [self._absent(batch, rows.contributions)]
        if evidence:
            sizes = 0.01 * sizes + self._by_cell(batch, evidence.by_detector(rows.states))
        if evidence and self._terms:
            terms, (amounts, events) = batch.log.terms, self._terms.by_term(batch, encoder)
            keys, amounts = mixed(terms.rows, terms.cells["key"]), amounts[:, event_class - 1]
            order = np.argsort(keys)
            own = locate(mixed(alerts.rows, encoder.keys[alerts.columns]), keys[order])
            sizes += np.append(amounts[order], 0)[own].clip(0)
            found.append(taught_findings(batch, encoder, amounts, events))
        return pl.concat([kind_findings(batch, encoder, sizes), *found])

    def _by_cell(self, batch: Batch, amounts: Matrix) -> Floats:
        alerts = batch.log.alerts
        assert isinstance(amounts, Sparse)
        places = self._encoder.places[alerts.columns]
        return np.asarray(amounts.at(alerts.rows, places.clip(0)).clip(0) * (places >= 0), float)

    def _absent(self, batch: Batch, novelty: Matrix) -> pl.DataFrame:
        """Kinds that did not fire, where the user made that alarming."""
        assert isinstance(novelty, Sparse)
        absent = novelty.only(
            (self._encoder.values(batch).find(novelty.rows, novelty.columns) < 0) & (novelty.cells > 0)
        )
        names = pl.Series([wording.detector.name for wording in self._wordings], dtype=pl.String)
        none = np.zeros(len(absent.cells))
        return findings(
            absent.rows, name=names.gather(absent.columns), value=none, usual=none, size=absent.cells
        )

    def _in_words(self, batch: Batch, found: pl.DataFrame) -> pl.Series:
        return by_row(found, len(batch), self._encoder.schema.entity_noun, self._rarities)

    @cached_property
    def _rarities(self) -> dict[str, str]:
        return {w.detector.name: w.fires() if w.scale.high else "a new kind of alert" for w in self._wordings}
