"""What tags teach of a log: one regression on its kinds' counts, which make the network, and on its terms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from raresift.core.adaptive.conditions import Conditions
from raresift.core.adaptive.constants import PENALTY, UNTAGGED_CLASS_BIAS
from raresift.core.adaptive.odds import Odds
from raresift.core.adaptive.regression import regress
from raresift.core.arrays import Floats, Ints
from raresift.core.row_encoder import RowEncoder
from raresift.core.sparse import Sparse
from raresift.logs import constants
from raresift.logs.encoder import AlertEncoder
from raresift.logs.term_model import TermModel, Vocabulary, rarity_of, terms_of
from raresift.rows.batch import Batch

FIXED_BIAS = 1e3  # as a penalty. A few tags must not move every row of the log


@dataclass(frozen=True, eq=False)
class LogRows:
    """As the regression takes them."""

    x: sparse.csr_array  # the conditions on kinds, and then the terms
    rarity: Floats

    @classmethod
    def joined(cls, parts: Sequence["LogRows"]) -> "LogRows":
        return cls(
            sparse.vstack([p.x for p in parts], format="csr"), np.concatenate([p.rarity for p in parts])
        )


@dataclass(frozen=True, eq=False)
class LogDesign:
    encoder: AlertEncoder
    row_encoder: RowEncoder
    conditions: Conditions
    vocabulary: Vocabulary

    def rows(self, batch: Batch) -> LogRows:
        terms = self.vocabulary.matrix(*terms_of(batch, self.encoder))
        return self.with_counts(self.encoder.values(batch), terms, rarity_of(batch, self.encoder))

    def with_counts(self, counts: Sparse, terms: sparse.csr_array, rarity: Floats) -> LogRows:
        fired = self.conditions.matrix(self.row_encoder.measure(counts).states)
        return LogRows(
            sparse.hstack([fired, terms], format="csr", dtype=np.float32), rarity.astype(np.float32)
        )


@dataclass(frozen=True, eq=False)
class LogOdds:
    bias: Floats  # by event class
    coefficients: Floats  # by [feature, event class]
    usual_rarity: float
    events: Ints  # per feature, the confirmed events that have it

    @classmethod
    def fit(cls, design: LogDesign, rows: LogRows, weights: Floats, usual_rarity: float) -> "LogOdds":
        """`weights` are by [row, class]. Until an event is tagged, dismissals still order the cards."""
        learned = weights[:, 1:].sum(axis=0) > 0
        learned[0] |= not learned.any()
        conditions = design.conditions
        # That a kind fired says more than how often it did.
        of_kinds = (
            constants.KIND_VARIANCE
            * np.where(conditions.first == 1, conditions.gain.clip(max=1), constants.COUNT_SHARE) ** 2
        )
        scale = np.sqrt(PENALTY * np.r_[of_kinds, np.full(len(design.vocabulary), constants.TERM_VARIANCE)])
        offset = constants.RARITY_SLOPE * (rows.rarity - usual_rarity)
        found = regress(rows.x, 0 * scale, scale, weights[:, np.r_[True, learned]], offset, FIXED_BIAS)
        bias, coefficients = np.full(len(learned), UNTAGGED_CLASS_BIAS), np.zeros((len(scale), len(learned)))
        bias[learned], coefficients[:, learned] = found
        events = np.bincount(rows.x[np.flatnonzero(weights[:, 1:].any(axis=1))].indices, minlength=len(scale))
        return cls(bias, coefficients.astype(np.float32), usual_rarity, events.astype(np.int32))

    def on(self, rows: LogRows) -> Floats:
        """Of being any kind of event."""
        by_class = rows.x @ self.coefficients + self.bias.astype(np.float32)
        return np.asarray(
            np.logaddexp.reduce(by_class, axis=1) + constants.RARITY_SLOPE * (rows.rarity - self.usual_rarity)
        )

    def of_network(self, design: LogDesign) -> Odds:
        of_kinds = self.coefficients[: len(design.conditions)].astype(float)
        return Odds(self.bias, of_kinds, np.zeros((0, 2), int), np.zeros((0, len(self.bias))))

    def of_terms(self, design: LogDesign) -> TermModel:
        own = slice(len(design.conditions), None)
        return TermModel(design.vocabulary, self.coefficients[own], self.events[own], self.usual_rarity)
