"""The encoder for a table or for a log."""

from collections.abc import Sequence

from raresift.io.columns import Schema
from raresift.logs.encoder import AlertEncoder
from raresift.rows.detectors import Detector
from raresift.rows.encoder import TableEncoder
from raresift.rows.weights import Weights

Encoder = TableEncoder | AlertEncoder


def encoder_for(schema: Schema, detectors: Sequence[Detector], is_log: bool, weights: Weights) -> Encoder:
    return AlertEncoder(schema, detectors, weights) if is_log else TableEncoder(schema, detectors)
