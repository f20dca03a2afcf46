"""What a log's terms add to the network's log-odds."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from raresift.core.arrays import Floats, Ints, Keys
from raresift.logs import constants
from raresift.logs.encoder import AlertEncoder
from raresift.logs.history import EVERY_ROW, History
from raresift.logs.keys import KeyIndex
from raresift.rows.batch import Batch

LEAST_RARITY = 1e-6  # of a row whose kinds are all muted


def rarity_of(batch: Batch, encoder: AlertEncoder) -> Floats:
    """Per row, the logarithm of the sum over its kinds of one over their hours."""
    alerts = batch.log.alerts
    return np.asarray(np.log(alerts.row_sums(encoder.rarities(alerts)) + LEAST_RARITY))


def occasions_of(history: History, keys: Keys) -> Ints:
    """Clock hours, or windows in a log of less than a day."""
    return np.asarray(history.of_terms(keys)["hours" if history.whole["hours"] >= 24 else "windows"])


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The terms that tags can teach, each weighed by how seldom it occurs."""

    keys: Keys = field(default_factory=lambda: np.zeros(0, np.uint64))
    weights: Floats = field(default_factory=lambda: np.zeros(0, np.float32))

    @classmethod
    def of(cls, history: History, kinds: Keys) -> "Vocabulary":
        """A value of just one row can teach nothing of others. Terms of the very same rows share a vote."""
        terms = history.terms[(history.terms["rows"] > 1) | np.isin(history.terms["key"], kinds)]
        terms = terms[(terms["rows"] > 0) & (terms["rows"] < history.whole["rows"])]
        terms = terms[np.argsort(terms["key"])]
        keys, rows = np.ascontiguousarray(terms["key"]), terms["rows"].astype(np.uint64)
        seldom = np.log(history.whole["rows"] / rows) + np.log(
            occasions_of(history, EVERY_ROW) / occasions_of(history, keys)
        )
        _, same, echoes = np.unique(rows << 32 | terms["signature"], return_inverse=True, return_counts=True)
        return cls(keys, (seldom / 2 / np.sqrt(echoes[same])).astype(np.float32))

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def index(self) -> KeyIndex:
        return KeyIndex(self.keys)

    def shares(self, starts: Ints, keys: Keys, weights: Floats | float = 1.0) -> tuple[Ints, Floats]:
        """Of the terms of some rows: each one's number, and its weight once its row has unit length.

        So a row of a thousand terms does not outvote the rest. An unknown term has -1 and 0.
        """
        numbers, row = self.index.find(keys), np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        own = np.append(self.weights, 0)[numbers] * weights
        lengths = np.sqrt(np.bincount(row, own**2, len(starts) - 1))
        return numbers, (own / lengths.clip(1e-9)[row]).astype(np.float32)

    def matrix(self, starts: Ints, keys: Keys, weights: Floats | float = 1.0) -> sparse.csr_array:
        numbers, shares = self.shares(starts, keys, weights)
        ends = np.r_[0, np.cumsum(known := shares > 0)][starts].astype(np.int32)
        return sparse.csr_array((shares[known], numbers[known], ends), (len(starts) - 1, len(self)))


def terms_of(batch: Batch, encoder: AlertEncoder) -> tuple[Ints, Keys, Floats]:
    """As a `Vocabulary` takes them."""
    terms = batch.log.terms
    return terms.starts, terms.cells["key"], encoder.field_weights(terms.cells["field"])


@dataclass(frozen=True, eq=False)
class TermModel:
    vocabulary: Vocabulary
    coefficients: Floats  # by [term, event class]
    events: Ints  # per term, the confirmed events that have it
    usual_rarity: float

    def by_term(self, batch: Batch, encoder: AlertEncoder) -> tuple[Floats, Ints]:
        """For each term of each row: its log-odds by event class, and the confirmed events that have it."""
        numbers, shares = self.vocabulary.shares(*terms_of(batch, encoder))
        if not len(self.vocabulary):
            return np.zeros((len(numbers), self.coefficients.shape[1])), 0 * numbers
        return self.coefficients[numbers] * shares[:, None], self.events[numbers] * (numbers >= 0)

    def by_rarity(self, batch: Batch, encoder: AlertEncoder) -> Floats:
        return constants.RARITY_SLOPE * (rarity_of(batch, encoder) - self.usual_rarity)

    def log_odds(self, batch: Batch, encoder: AlertEncoder) -> Floats:
        """By [row, class]."""
        rarity, amounts = self.by_rarity(batch, encoder), self.by_term(batch, encoder)[0]
        return np.column_stack([0 * rarity, *(rarity + batch.log.terms.row_sums(each) for each in amounts.T)])
