"""The table that `grouping.py` groups: scored rows that are events or novel, and what may link them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from raresift.core.arrays import Floats, Ints, Mask, chunks
from raresift.core.features import BAND, EXPECTED, READING
from raresift.core.scorer import DecidedBy, Scores
from raresift.core.sparse import dense
from raresift.explain.alert_reasons import AlertReasons
from raresift.explain.log_findings import FINDINGS, findings, new_findings
from raresift.explain.reading_wording import departures
from raresift.explain.reasons import RARE
from raresift.logs import constants
from raresift.logs.encoder import AlertEncoder
from raresift.logs.field_topics import names_a_party
from raresift.logs.keys import mixed
from raresift.logs.lines import first_times
from raresift.logs.sightings import texts_at
from raresift.logs.terms import Form, field_keys, fields_of
from raresift.rows.batch import Batch
from raresift.rows.detectors import own_detectors
from raresift.rows.encoder import bases
from raresift.scoring.episodes import MEMBERS
from raresift.scoring.in_time import RowsInTime
from raresift.scoring.labeller import Labeller
from raresift.scoring.novelty.alerts import FamiliarAlerts
from raresift.scoring.novelty.values import FamiliarValues

# Whatever shows in more of a log's hours would often link episodes by chance.
RARE_HOURS, RARE_HOURS_OF_A_SHORT_LOG, FEW_HOURS = 0.05, 0.25, 3
MOST_SIGNS = 12  # of a table's row
RARE_TEXT = 3.0  # the size of a rare category, as if in standard deviations
ROWS_AT_ONCE = 200_000

# What stands out in a row. In a table it is a column, its reading, what was expected and the z-score, and one
# with no value is said by its name alone.
SIGNS = pl.Schema({**FINDINGS, "basis": pl.Int32(), "outside": pl.Boolean(), "young": pl.Boolean()})
TOLD = pl.Schema(
    {
        "label": pl.String(),
        "probability": pl.Float64(),
        "novelty": pl.Float64(),
        "reason": pl.String(),
        "novel": pl.Boolean(),
        "tagged": pl.Boolean(),
        "read": pl.Boolean(),  # by a person, and not just tagged along
        "policy": pl.String(),  # what the line says that makes it an event
        "signs": pl.List(pl.Struct(SIGNS)),
    }
)


def most_hours(hours: int) -> float:
    """In how many of a log's `hours` something may show and still be rare."""
    return max(RARE_HOURS * hours, min(FEW_HOURS, RARE_HOURS_OF_A_SHORT_LOG * hours))


@dataclass(frozen=True, eq=False)
class FlaggedRows:
    model: Labeller
    rows: RowsInTime
    scores: Scores  # of all rows

    @property
    def positions(self) -> Ints:
        return np.flatnonzero((self.scores.label > 0) | self.scores.novel)

    def table(self) -> pl.DataFrame:
        """The columns of MEMBERS, and `position`."""
        positions, series, model = self.positions, self.rows.series, self.model
        names, scores = self.rows.entity_names, self.scores[positions]
        columns = {
            "id": self._ids(positions),
            "entity": names.gather(series.entity[positions] % max(len(names), 1)),
            "time": series.time[positions],
            "stands_alone": np.isin(scores.decided_by, (DecidedBy.TAG, DecidedBy.POLICY))
            | scores.novel
            | scores.unlike_any,
            "position": positions,
        }
        frame, keys = pl.DataFrame(columns), {"kinds": _NO_KEYS, "values": _NO_KEYS}
        if model.line_schema and len(positions):
            found = pl.concat(map(self._links, self._batches(positions)))
            keys = {"kinds": found.filter("is_kind"), "values": found.filter(~pl.col("is_kind"))}
        elif model.news and len(positions):
            keys["kinds"] = pl.concat(map(self._sensors, self._batches(positions)))
        for name, keyed in keys.items():
            frame = _with_lists(frame, keyed.group_by("position").agg(pl.col("key").alias(name)))
        return frame.with_columns(episode=None, incident=None).cast(MEMBERS).select(*MEMBERS, "position")

    def told(self, members: pl.DataFrame, read: Ints) -> pl.DataFrame:
        """With the columns of TOLD. `read` are the positions of the rows that a person has read."""
        said = [
            self._told(piece, read)
            for batch in self._batches(np.sort(members["position"].to_numpy()))
            for piece in batch.pieces(4 * self.model.encoder.cells_per_row)
        ]
        return members.join(pl.concat(said), "position", maintain_order="left")

    def _ids(self, positions: Ints) -> pl.Series:
        stored, name = self.rows.rows, self.rows.schema.id
        if name and not self.model.line_schema and name not in stored.frame(0).columns:
            return pl.Series(positions + 1).cast(pl.String)  # new data need not have ids
        return stored.id_series(positions) if len(positions) else pl.Series(dtype=pl.String)

    def _batches(self, positions: Ints) -> Iterator[Batch]:
        for own in np.split(positions, np.searchsorted(positions, self.rows.starts[1:-1])):
            if len(own) or not len(positions):
                yield from (self.rows.batch_at(own[some]) for some in chunks(len(own), 1, ROWS_AT_ONCE))

    def _sensors(self, batch: Batch) -> pl.DataFrame:
        """As keys, those that are new in each row of a series."""
        row, sensor = np.nonzero(_new_cells(self.model, batch))
        names = pl.Series([each.name for each in own_detectors(self.model.schema.detectors)], dtype=pl.String)
        return pl.DataFrame({"position": batch.positions[row], "key": names.gather(sensor)}).cast(
            _NO_KEYS.schema
        )

    def _links(self, batch: Batch) -> pl.DataFrame:
        """Each `key` that may link a row: what is rare, a surprise, or was taught. The rarest come first."""
        model, encoder, history = self.model, self.model.encoder, self.rows.past.history
        assert isinstance(encoder, AlertEncoder) and history and model.line_schema
        terms, surprises = batch.log.terms, batch.log.surprises
        known, names = history.of_terms(terms.cells["key"]), fields_of(model.line_schema)
        parties = field_keys(filter(names_a_party, names))
        can_link = (terms.columns != Form.WORD) & (
            (terms.columns != Form.VALUE) | np.isin(terms.cells["field"], parties)
        )
        links = can_link & (known["hours"] <= most_hours(int(history.whole["hours"])))
        if model.news and isinstance(familiar := model.news.cleared, FamiliarAlerts):
            telling = familiar.strengths_by_surprise(batch, encoder) >= constants.TELLING
            links |= np.isin(
                mixed(terms.rows, terms.cells["key"]), mixed(surprises.rows, surprises.cells["key"])[telling]
            )
        own = np.flatnonzero(links)
        own = own[np.lexsort((terms.cells["key"][own], known["hours"][own]))]
        row, form = terms.rows[own], pl.Series(terms.columns[own])
        kinds = dict(zip(encoder.keys.tolist(), encoder.names, strict=True))
        entity = self.rows.entity_names.gather(self.rows.series.entity[batch.positions[row]])
        text = texts_at(batch.lines, encoder.schema, batch.frame, row, terms.cells[own])["text"]
        key = pl.Series(terms.cells["key"][own]).replace_strict(kinds, default=None, return_dtype=pl.String)
        key = key.fill_null(entity.zip_with(form == Form.ENTITY, text))
        found = pl.DataFrame({"position": batch.positions[row], "key": key, "is_kind": form == Form.KIND})
        return (
            found.filter(pl.col("is_kind") | ~pl.col("key").str.contains(r"^\d+$"))
            .drop_nulls()
            .unique(maintain_order=True)
        )

    def _told(self, batch: Batch, read: Ints) -> pl.DataFrame:
        model, scores = self.model, self.scores[batch.positions]
        # The policy's words go apart from the reason.
        unruled = replace(scores, always=np.full(len(batch), -1))
        table = model.table(batch, unruled).select("label", "probability", "novelty", "reason", "novel")
        tagged = scores.decided_by == DecidedBy.TAG
        frame = table.with_columns(
            policy=model.rulebook.reasons(scores.always),
            position=batch.positions,
            tagged=tagged,
            read=tagged & np.isin(batch.positions, read),
        )
        signs = (_alert_signs if model.line_schema else _column_signs)(model, batch, scores)
        signs = pl.concat([SIGNS.to_frame(), signs], how="diagonal_relaxed")
        signs = signs.with_columns(position=pl.Series(batch.positions).gather(signs["row"])).cast(SIGNS)
        return _with_lists(frame, signs.group_by("position").agg(signs=pl.struct(*SIGNS))).cast(TOLD)


_NO_KEYS = pl.Schema({"position": pl.Int64, "key": pl.String}).to_frame()


def _with_lists(frame: pl.DataFrame, lists: pl.DataFrame) -> pl.DataFrame:
    joined, name = frame.join(lists, "position", "left", maintain_order="left"), lists.columns[1]
    return joined.with_columns(pl.col(name).fill_null(pl.lit([], lists[name].dtype)))


def _signs(
    row: Ints, name: pl.Series, value: Floats, usual: Floats, size: Floats, new: Mask | None = None
) -> pl.DataFrame:
    is_new = np.zeros(len(row), bool) if new is None else new
    return findings(row, name=name, value=value.astype(float), usual=usual, size=size, new=is_new)


def _by_name(row: Ints, name: pl.Series, size: float, new: Mask | None = None) -> pl.DataFrame:
    nothing = np.full(len(row), np.nan)
    return _signs(row, name, nothing, nothing, np.full(len(row), size), new)


def _alert_signs(model: Labeller, batch: Batch, scores: Scores) -> pl.DataFrame:
    encoder, reasons, measured = model.encoder, model.reasons, model.measure(batch)
    assert isinstance(encoder, AlertEncoder) and isinstance(reasons, AlertReasons)
    found, classes = [findings(np.zeros(0, int))], scores.label.clip(0) * bool(model.evidence)
    for own_class in np.unique(classes).tolist():
        rows = np.flatnonzero(classes == own_class)
        evidence = model.evidence[own_class - 1] if own_class else None
        own = reasons.findings(batch[rows], measured[rows], evidence, own_class)
        found.append(own.with_columns(row=pl.Series(rows).gather(own["row"])))
    if model.news and isinstance(familiar := model.news.cleared, FamiliarAlerts):
        strengths = (
            familiar.strengths_by_surprise(batch, encoder) * (scores.newness > 0)[batch.log.surprises.rows]
        )
        found.append(
            new_findings(batch, encoder, strengths).filter(pl.col("size") >= 0.1 * pl.max("size").over("row"))
        )
    firsts = first_times(batch.lines, encoder.schema, batch.frame).rename({"kind": "name"})
    return pl.concat(found).drop("first").join(firsts, ["row", "name"], "left", maintain_order="left")


def _column_signs(model: Labeller, batch: Batch, scores: Scores) -> pl.DataFrame:
    """A table that has no change features has no signs either."""
    assert model.time
    found = [_by_name(np.zeros(0, int), pl.Series(dtype=pl.String), 0)]
    if batch.changes is None or not batch.changes.shape[1]:
        return found[0]
    own, (size, outside) = own_detectors(model.schema.detectors), departures(batch.changes)
    size[:, [detector.is_text or not model.weights.of(detector.name) for detector in own]] = 0
    if len(own) > MOST_SIGNS:
        size[abs(size) < np.partition(abs(size), -MOST_SIGNS, axis=1)[:, [-MOST_SIGNS]]] = 0
    new = dict(
        zip((each.name for each in own), (_new_cells(model, batch) & scores.novel[:, None]).T, strict=True)
    )
    young = np.asarray(np.isnan(batch.changes[:, :, BAND]).all(axis=1))
    for place, detector in enumerate(own):
        name, is_new = detector.name, new[detector.name]
        if detector.is_text or not len(row := np.flatnonzero((size[:, place] != 0) | is_new)):
            continue
        cells, names = batch.changes[row, place], pl.repeat(name, len(row), eager=True)
        signs = _signs(row, names, cells[:, READING], cells[:, EXPECTED], size[row, place], is_new[row])
        found.append(signs.with_columns(basis=bases(cells), outside=outside[row, place], young=young[row]))
    return pl.concat([*found, *_rare_texts(model, batch, new)], how="diagonal")


def _new_cells(model: Labeller, batch: Batch) -> Mask:
    """By [row, own detector], what no dismissal covers."""
    names = [each.name for each in own_detectors(model.schema.detectors)]
    new = np.zeros((len(batch), len(names)), bool)
    if familiar := model.news and model.news.cleared:
        signs = familiar.signs(batch, model.encoder)
        own = [each.name for each in familiar.detectors] if isinstance(familiar, FamiliarValues) else names
        new[signs.row, np.array([*map(names.index, own)], int)[signs.detector]] = True
    return new


def _rare_texts(model: Labeller, batch: Batch, new: Mapping[str, Mask]) -> Iterator[pl.DataFrame]:
    texts = [i for i, detector in enumerate(model.detectors) if detector.is_text]
    if not texts:
        return
    measured = model.measure(batch)
    for i in texts:
        wording, states = model.wordings[i], dense(measured.states)[:, i]
        rows = np.array([*map(wording.rows_as_far_out, range(wording.scale.size)), 0])[states]
        is_rare: Mask = (rows <= RARE * wording.scale.rows.sum()) & (dense(measured.contributions)[:, i] > 0)
        is_new = new[wording.detector.name]
        row = np.flatnonzero(is_rare | is_new)
        yield _by_name(row, wording.statements(batch.frame, row), RARE_TEXT, is_new[row]).drop_nulls("name")
