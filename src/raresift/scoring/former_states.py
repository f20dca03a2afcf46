"""The state that a stage of format 2 was left in, as that of today's stage."""

import json
from dataclasses import replace

import numpy as np
import polars as pl

from raresift.core.time.series import DAY, HOUR
from raresift.io.columns import Schema
from raresift.logs.history import EVERY_ROW, FAMILIES, PAIRS, TERMS, Family, History, grown
from raresift.logs.keys import mixed
from raresift.logs.sightings import SIGHTING
from raresift.logs.terms import entity_keys, kind_keys
from raresift.scoring.state import OpenWindow, PipelineState
from raresift.series import memory
from raresift.series.constants import BANDS
from raresift.series.state import SeriesState
from raresift.store.array_cache import Arrays

KIND_BITS = 16  # of the number that stood for an entity and a kind
MEAN, LATEST = 1, 3  # places in a track


def log_state(arrays: Arrays, schema: Schema) -> PipelineState:
    """It knew the hours of each kind, and the windows of each kind on each entity. Fields begin anew."""
    names, last_time = json.loads(arrays["entities"].tobytes()), arrays["changes.last_time"]
    kinds, entities = kind_keys(schema), entity_keys(pl.Series(names, dtype=pl.String))
    own, (windows, alerts, _) = arrays["changes.pairs"], arrays["changes.sums"].T
    number = own & (2**KIND_BITS - 1)
    kind, entity, last = kinds[number], entities[own >> KIND_BITS], last_time[own >> KIND_BITS]
    of_kinds = arrays["changes.kinds"]
    hours = np.zeros(len(kinds), int)
    hours[: len(of_kinds)] = of_kinds[:, 0] + (of_kinds[:, 3] > 0)
    here, power = np.minimum(windows, hours[number]).clip(1), np.log10((alerts / windows).clip(1)).astype(int)
    seen = [
        (mixed(Family.KINDS, 0 * kind, 0, 0), kind, hours[number].clip(1)),
        (mixed(Family.KINDS_OF_ENTITY, entity, 0, 0), kind, here),
        (mixed(Family.ENTITIES_OF_KIND, kind, 0, 0), entity, here),
        (mixed(Family.SIZES_OF_KIND, kind, 0, 0), power, here),
        (mixed(Family.SIZES_ON_ENTITY, mixed(kind, entity), 0, 0), power, here),
    ]
    families, family_at = grown(np.zeros(0, FAMILIES), np.concatenate([family for family, _, _ in seen]))
    pairs, pair_at = grown(
        np.zeros(0, PAIRS), np.concatenate([mixed(family, value) for family, value, _ in seen])
    )
    np.maximum.at(pairs["hours"], pair_at, np.concatenate([each for _, _, each in seen]).astype(np.uint32))
    for records, places in ((families, family_at), (pairs, pair_at)):
        np.maximum.at(records["last"], places, np.tile(last, len(seen)) - HOUR)
    home = family_at[np.unique(pair_at, return_index=True)[1]]
    families["hours"], families["occasions"] = 1, np.bincount(home, pairs["hours"], len(families))
    families["once"] = np.bincount(home, pairs["hours"] == 1, len(families))
    for name, amounts in {"sightings": windows, "alerts": alerts}.items():
        families[name] = np.bincount(family_at, np.tile(amounts, len(seen)), len(families))
    terms = grown(np.zeros(0, TERMS), np.r_[kinds, EVERY_ROW])[0]
    terms["rows"] = terms["windows"] = np.r_[
        np.bincount(number, windows, len(kinds)), arrays["changes.rows"].sum()
    ]
    terms["hours"] = np.r_[hours, hours.max(initial=0)]
    terms["signature"], terms["last"] = terms["key"] >> 32, last_time.max(initial=0)
    start, last_line, silence = (
        int(arrays[f"window.{name}"]) for name in ("start", "last_line", "longest_silence")
    )
    window = OpenWindow(start, last_line, silence, arrays["window.cells"])
    return replace(PipelineState.blank(History(terms, pairs, families)), entities=names, window=window)


def series_state(arrays: Arrays) -> PipelineState:
    """It knew each sensor's mean, which becomes its level. Its bands are learned from the next rows."""
    last, tracks = arrays["changes.last_time"], arrays["changes.tracks"].copy()
    entities, sensors = tracks.shape[:2]
    state = SeriesState.blank(sensors).resized(len(last))
    if entities and sensors:
        (rows, mean), before = np.moveaxis(tracks[:, :, 0, :2].copy(), -1, 0), last - DAY
        tracks[:, :, :2, MEAN] -= mean[:, :, None]  # they now follow errors
        tracks[:, :, 1, LATEST] -= mean
        blocks = np.zeros((entities, sensors, memory.OF_A_BLOCK), np.float32)
        blocks[:, :, : memory.REPEATS] = -1
        state.clock[:] = np.c_[before, before, np.ones((entities, 3))]
        state = replace(
            state,
            tracks=tracks,
            mark_time=before,
            marks=np.where(rows > 0, mean, np.nan).astype(np.float32),
            left_out=np.zeros(mean.shape, bool),
            spans=np.c_[before, np.full(entities, BANDS.block_rows)],
            blocks=blocks,
        )
    state = replace(state, last_time=last, longest_gap=arrays.get("changes.longest_gap", 0 * last))
    own = {f"changes.{name}": array for name, array in vars(state).items()}
    return PipelineState.from_arrays(arrays | own | {"window.sightings": np.zeros(0, SIGHTING)})
