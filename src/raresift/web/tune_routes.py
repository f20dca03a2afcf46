"""Routes for tuning: the threshold's chart, previews, and saving."""

import math
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict

from raresift.project.tuning.setting_changes import SettingChanges
from raresift.report import charts
from raresift.report.chart_records import NoveltyAxis
from raresift.review import setting_previews
from raresift.web.replies import (
    ChangeRequest,
    Key,
    RendererDep,
    Reply,
    Reviewer,
    Search,
    SessionDep,
    committed,
)

router = APIRouter()


class AskedSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    threshold: float | str | None = None
    k: float | str | None = None
    level: float | str | None = None
    weights: dict[str, float | str] = {}


class SettingsRequest(ChangeRequest):
    changes: AskedSettings
    basis: Key


@router.get("/settings")
def settings(session: SessionDep, search: Search = "") -> Reply:
    return Reply(setting_previews.settings_record(session.project.fit(), search))


@router.get("/thresholds")
def thresholds(
    session: SessionDep,
    renderer: RendererDep,
    reviewer: Reviewer = "",
    firing: Annotated[int, Query(ge=1, le=10**6)] = 2,
) -> Reply:
    choices = session.thresholds(reviewer, firing)
    stops = choices["stops"]
    axis = NoveltyAxis.over([stop["novelty"] for stop in stops])
    bounds = {f"{side} bound": choices[side] for side in ("lower", "upper") if not math.isnan(choices[side])}
    chart = charts.novelty_ecdf(stops, axis, [event["novelty"] for event in choices["events"]], bounds)
    placed = [stop | {"place": axis.place(stop["novelty"])} for stop in stops]
    return Reply(
        choices | {"stops": placed, "chart": renderer.draw(charts.styled(chart)), "frame": charts.ECDF_FRAME}
    )


@router.post("/preview")
def preview(session: SessionDep, wanted: AskedSettings) -> Reply:
    return Reply(setting_previews.preview(session.project, SettingChanges(**wanted.model_dump())))


@router.post("/tune")
def tune(session: SessionDep, wanted: SettingsRequest) -> Reply:
    setting_previews.save(
        session.project, wanted.request, SettingChanges(**wanted.changes.model_dump()), wanted.basis
    )
    return committed(session, wanted)
