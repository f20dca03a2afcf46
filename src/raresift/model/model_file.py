"""The model as JSON. Floats are written in full, so a loaded model scores exactly as the saved one did."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from raresift.core.drift import Baseline
from raresift.core.method import OddsTerm
from raresift.core.network import Network
from raresift.core.novelty import Distance, Filter, Lookup
from raresift.core.row_encoder import RowEncoder
from raresift.core.scorer import Scorer
from raresift.core.states import Scale
from raresift.core.time.chain import Chain
from raresift.disk import write_whole
from raresift.errors import InputError, StorageError
from raresift.io.columns import Schema
from raresift.logs.term_model import TermModel, Vocabulary
from raresift.model import format1, format2
from raresift.policy.table import Policy
from raresift.rows.detectors import Detector
from raresift.rows.weights import Weights
from raresift.scoring.episodes import MEMBERS
from raresift.scoring.labeller import Labeller
from raresift.scoring.novelty.judging import News
from raresift.scoring.state import PipelineState, packed, unpacked
from raresift.scoring.time_model import TimeModel
from raresift.store.overwriting import unless_it_opens_with

FORMAT = "raresift-model"
FORMAT_VERSION = 3

unless_model = unless_it_opens_with(rb'\{\s*"format":\s*"%b"' % FORMAT.encode())


def write(path: Path, model: Labeller) -> None:
    scorer, row_encoder = model.scorer, model.scorer.row_encoder
    parts = zip(model.detectors, row_encoder.scales, row_encoder.filter.rules, strict=True)
    body = {
        "method": model.method,
        "classes": model.classes,
        "level": scorer.level,
        "threshold": scorer.threshold,
        "filter_is_final": scorer.filter_is_final,
        "unseen_novelty": row_encoder.filter.unseen,
        "schema": model.schema.to_dict(),
        "line_schema": model.line_schema and model.line_schema.to_dict(),
        "detectors": [
            asdict(d) | {"states": asdict(scale), "novelty": asdict(rule)} for d, scale, rule in parts
        ],
        "time": model.time and _time_body(model.time),
        "odds": [_odds_body(term, model.detectors) for term in model.odds],
        "news": model.news and model.news.to_dict(),
        "terms": model.terms and _terms_body(model.terms),
        "policy": _unsigned(model.policy).to_dict(),
        "keyed_in_full": row_encoder.keyed_in_full,
        "network": asdict(scorer.network) if scorer.network else None,
        "least_log_likelihood": scorer.least_log_likelihood if scorer.network else None,
        "baseline": asdict(scorer.baseline),
        "tagged_patterns": {
            f"{key:016x}": c for key, c in zip(scorer.tagged_keys, scorer.tagged_classes, strict=True)
        },
    }
    document = {"format": FORMAT, "format_version": FORMAT_VERSION, "sha256": _digest(body), **body}
    write_whole(path, (_text(document) + "\n").encode())


def read(path: Path) -> dict[str, Any]:
    """The fields of a Model."""
    try:
        document = json.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}. Check the path.") from error
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict) or document.pop("format", None) != FORMAT:
        raise StorageError(
            f"{path} is not a raresift model, or is damaged. Write one with `raresift export "
            "PROJECT model.json`."
        )
    version = document.pop("format_version", None)
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise StorageError(
            f"{path} was made by a newer raresift (format {version}; this one reads {FORMAT_VERSION}). "
            "Upgrade raresift to use it."
        )
    try:
        if document.pop("sha256") != _digest(document):
            raise ValueError("its checksum does not match")
        for upgraded in (format1.upgraded, format2.upgraded)[version - 1 :]:
            document = upgraded(document)
        return _fields(document)
    except (KeyError, TypeError, ValueError, zlib.error, zipfile.BadZipFile) as error:
        raise StorageError(f"{path} is damaged or was edited ({error}). Export the model again.") from error


def _fields(body: dict[str, Any]) -> dict[str, Any]:
    detectors, network = body["detectors"], body["network"]
    places = {d["name"]: i for i, d in enumerate(detectors)}
    tagged = sorted((int(key, 16), c) for key, c in body["tagged_patterns"].items())
    scorer = Scorer(
        row_encoder=RowEncoder(
            tuple(Scale(**_with_arrays(d["states"])) for d in detectors),
            Filter(tuple(_rule(d["novelty"]) for d in detectors), body["unseen_novelty"]),
            body["keyed_in_full"],
        ),
        threshold=body["threshold"],
        filter_is_final=body["filter_is_final"],
        classes=len(body["classes"]),
        level=body["level"],
        network=network
        and Network(
            np.array(network["log_prior"]),
            np.array(network["parents"]),
            tuple(map(np.array, network["log_tables"])),
        ),
        least_log_likelihood=body["least_log_likelihood"] if network else -np.inf,
        baseline=Baseline(**_with_arrays(body["baseline"])),
        tagged_keys=np.array([key for key, _ in tagged], np.uint64),
        tagged_classes=np.array([c for _, c in tagged], int),
    )
    return {
        "schema": Schema.from_dict(body["schema"]),
        "detectors": [
            Detector(d["name"], d["kind"], tuple(d["names"]), d["source"], d["usual"], d["occasions"])
            for d in detectors
        ],
        "classes": tuple(body["classes"]),
        "method": body["method"],
        "scorer": scorer,
        "time": body["time"] and _time(body["time"]),
        "odds": [_odds(term, places, detectors) for term in body["odds"]],
        "news": body["news"] and News.from_dict(body["news"]),
        "terms": body["terms"] and _terms(body["terms"]),
        "line_schema": body["line_schema"] and Schema.from_dict(body["line_schema"]),
        "policy": Policy.stored_in(body if "policy" in body else body["time"] or {}),
    }


def _unsigned(policy: Policy) -> Policy:
    """Who added each line, and when, stays in the project."""
    return Policy.of_frame(policy.frame.with_columns(by=pl.lit(""), at=pl.lit("")))


def _time_body(time: TimeModel) -> dict[str, Any]:
    return {
        "step_microseconds": time.pace[0],
        "reach_microseconds": time.pace[1],
        "chain": time.chain and {"class_shares": time.chain.shares, "kept": time.chain.kept},
        "weights": time.weights.named,
        "wildcards": time.weights.wildcards,
        "past": time.past.to_text(),
        "gap_microseconds": time.grouping.gap,
        "least_rows": time.least,
        "loose_ends": time.loose_ends.to_dict(as_series=False),
        "open_always": dict(time.open_always),
    }


def _time(body: dict[str, Any]) -> TimeModel:
    step, chain = body["step_microseconds"], body["chain"]
    return TimeModel(
        (step, body["reach_microseconds"]),
        Weights(body["weights"], tuple(map(tuple, body.get("wildcards", ())))),
        PipelineState.from_text(body["past"]),
        chain and Chain(np.array(chain["class_shares"]), float(chain["kept"]), step),
        body.get("gap_microseconds", 0),
        body.get("least_rows", 1),
        pl.DataFrame(body.get("loose_ends"), MEMBERS),
        body.get("open_always", {}),
    )


def _terms_body(terms: TermModel) -> dict[str, Any]:
    arrays = {"keys": terms.vocabulary.keys, "weights": terms.vocabulary.weights}
    arrays |= {"coefficients": terms.coefficients, "events": terms.events}
    return {"usual_rarity": terms.usual_rarity, "arrays": packed(arrays)}


def _terms(body: dict[str, Any]) -> TermModel:
    own = unpacked(body["arrays"])
    return TermModel(
        Vocabulary(own["keys"], own["weights"]), own["coefficients"], own["events"], body["usual_rarity"]
    )


def _odds_body(term: OddsTerm, detectors: Sequence[Detector]) -> dict[str, Any]:
    """After "=" comes a category's name. Other operators on text go by places in the detector's names."""
    conditions = [
        [detectors[i].name, operator, detectors[i].names[int(value)] if operator == "=" else value]
        for i, operator, value in term.conditions
    ]
    return {"if": conditions, "add": term.log_odds}


def _odds(body: dict[str, Any], places: dict[str, int], detectors: list[dict[str, Any]]) -> OddsTerm:
    conditions = [
        (places[name], operator, detectors[places[name]]["names"].index(value) if operator == "=" else value)
        for name, operator, value in body["if"]
    ]
    return OddsTerm(conditions, body["add"])


def _rule(stored: dict[str, Any]) -> Distance | Lookup:
    return Lookup(**_with_arrays(stored)) if "scores" in stored else Distance(**stored)


def _with_arrays(stored: dict[str, Any]) -> dict[str, Any]:
    return {
        name: np.array(value, float) if isinstance(value, list) else value for name, value in stored.items()
    }


def _text(body: dict[str, Any], sort_keys: bool = False) -> str:
    return json.dumps(body, default=lambda array: array.tolist(), sort_keys=sort_keys, allow_nan=False)


def _digest(body: dict[str, Any]) -> str:
    return hashlib.sha256(_text(body, sort_keys=True).encode()).hexdigest()
