"""The model that a watch has pinned. It labels all rows, for everyone, until a person changes something.

So the rows that a watch brings cost no refit, and what it sends is what `incidents` lists.
"""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from raresift.errors import InputError, StorageError
from raresift.logs.history import History
from raresift.model import model_file
from raresift.model.model import Model
from raresift.project.fitting.current_rows import Contents
from raresift.scoring.episodes import MEMBERS
from raresift.scoring.series_stage import SeriesStage
from raresift.scoring.settings import Settings
from raresift.scoring.state import PipelineState
from raresift.store import cache


class Pin:
    """The place of the model for these settings and tags. Rows that a watch brings do not move it."""

    def __init__(self, contents: Contents, settings: Settings, revision: int) -> None:
        self._contents = contents
        self.name = cache.digest(
            replace(settings, threshold_score=None), contents.roles, contents.edition, revision
        )

    @property
    def _path(self) -> Path:
        return self._contents.rows.folder / cache.FOLDER / f"model-{self.name}.json"

    def load(self) -> Model | None:
        with suppress(InputError, StorageError):
            return Model.load(self._path) if self._path.exists() else None
        return None

    def save(self, model: Model) -> None:
        """Without its past, which the project has."""
        if time := model.time:
            stage = SeriesStage(self._contents.rows, model.follows_values, time.weights)
            past = PipelineState.blank(History()) if model.line_schema else stage.blank
            model = replace(
                model, time=replace(time, past=past, loose_ends=MEMBERS.to_frame(), open_always={})
            )
        self._path.parent.mkdir(exist_ok=True)
        model_file.write(self._path, model)
        for other in set(self._path.parent.glob("model-*.json")) - {self._path}:
            other.unlink(missing_ok=True)


def for_rows(model: Model, contents: Contents, past: PipelineState | None) -> Model:
    """A pinned model, told of the kinds and fields that have come since, and of where the rows now stand."""
    schema, lines = contents.rows.schema, contents.line_schema
    model = model.including(schema) if lines else model
    time = replace(model.time, past=past) if model.time and past else model.time
    return replace(model, schema=schema, line_schema=lines, time=time)
