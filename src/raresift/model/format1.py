"""Turning a schema, and the body of a model file, from format 1 into format 2."""

import base64
import json
import math
import zlib
from typing import Any

import numpy as np

from raresift.core.time.series import EPISODE_GAP, NEVER
from raresift.io.columns import Schema
from raresift.logs.windows import kinds_of
from raresift.rows.detectors import own_detectors
from raresift.scoring.former_states import KIND_BITS
from raresift.scoring.state import packed
from raresift.store.array_cache import Arrays

# Format 1 said only in words who chose a role.
_CHOOSERS = {
    "you said so": "user",
    "you said it is a detector": "user_as_detector",
    "a timestamp": "times",
    "a step number": "steps",
    "a serial number": "serials",
}


_NO_PAST: dict[str, Any] = {"history": {}, "entities": [], "beliefs": None, "chain": None, "muted": []}


def upgraded_schema(saved: dict[str, Any], is_counted: bool = False) -> dict[str, Any]:
    """The rows of an alert log are `is_counted`, and their detectors can only be numbers."""
    columns = [{"chosen_by": _CHOOSERS.get(column["why"], "guess"), **column} for column in saved["columns"]]
    for column in columns:
        if is_counted and column["role"] in ("category", "level"):
            column.update(role="count", levels=[])
    return saved | {"columns": columns}


def upgraded(body: dict[str, Any]) -> dict[str, Any]:
    schema, lines = (
        upgraded_schema(body["schema"], bool(body["line_schema"])),
        body["line_schema"] and upgraded_schema(body["line_schema"]),
    )
    # Without change features, the keys of a log's tagged patterns still hold. They took in every zero.
    keyed_in_full = len(body["detectors"]) if lines and (body["method"] == "paper" or not body["time"]) else 0
    # A log whose time was guessed had no past.
    time = body["time"] or (lines and _NO_PAST)
    time = time and _time(time, Schema.from_dict(schema), Schema.from_dict(lines) if lines else None)
    return body | {
        "schema": schema,
        "line_schema": lines,
        "time": time,
        "odds": [],
        "news": None,
        "detectors": [d | {"occasions": 0} for d in body["detectors"]],
        "keyed_in_full": keyed_in_full,
    }


def _time(body: dict[str, Any], schema: Schema, lines: Schema | None) -> dict[str, Any]:
    values = {"last_time": np.zeros(0, np.int64), "tracks": np.zeros((0, 0, 1, 3))}
    values |= {name: _array(each) for name, each in body["history"].items()}
    step, last = lines.log.window if lines and lines.log else body["step_microseconds"], values["last_time"]
    end = int(last.max()) + step if lines and len(last) else NEVER
    window = {"start": end, "last_line": end, "longest_silence": 0, "cells": np.zeros((0, 3), int)}
    chain = {
        "last_time": last if body["beliefs"] else last[:0],
        "beliefs": body["beliefs"] or np.zeros((0, 0)),
    }
    stages: dict[str, Any] = {
        "window": window,
        "changes": _alert_state(values, schema) if lines else values,
        "chain": chain,
    }
    arrays = {
        f"{stage}.{name}": np.asarray(each) for stage, own in stages.items() for name, each in own.items()
    }
    arrays["entities"] = np.frombuffer(json.dumps(body["entities"]).encode(), np.uint8)
    pace = {"step_microseconds": step, "reach_microseconds": EPISODE_GAP * step}
    return pace | {"chain": body["chain"], "muted": body["muted"], "past": packed(arrays)}


def _alert_state(values: Arrays, schema: Schema) -> Arrays:
    """Format 1 followed a log as a table with a column for every kind, in the order of their names."""
    number, tracks = {kind.name: i for i, kind in enumerate(kinds_of(schema))}, values["tracks"]
    kinds = np.array([number[d.name] for d in own_detectors(schema.detectors)][: tracks.shape[1]], int)
    rows, mean, deviations = np.moveaxis(tracks[:, :, 0, :3], -1, 0)
    alerts, squares = np.round(mean * rows), np.round(deviations + mean**2 * rows)
    entity, column = np.nonzero(alerts)
    alerts, squares = alerts[entity, column], squares[entity, column]
    windows = np.maximum(np.round(alerts**2 / squares), 1)  # not stored; exact if the counts were alike
    return {
        "last_time": values["last_time"],
        "rows": rows.max(axis=1, initial=0).astype(np.int64),
        "pairs": entity << KIND_BITS | kinds[column],
        "sums": np.c_[windows, alerts, squares],
        "kinds": np.c_[np.bincount(kinds[column], windows, len(number)), np.zeros((len(number), 3))].astype(
            np.int64
        ),
    }


def _array(stored: dict[str, Any]) -> Any:
    kind = np.dtype(float if stored["type"] == "<f8" else np.int64).newbyteorder("<")
    size = math.prod(stored["shape"]) * kind.itemsize
    content = zlib.decompressobj().decompress(base64.b64decode(stored["deflated"]), size + 1)
    return np.frombuffer(content, kind).reshape(stored["shape"]).copy()
