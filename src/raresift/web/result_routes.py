"""Routes for the results: the table, its download, a row's explanation and the network."""

import math
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Response

from raresift.report import chart_records, charts
from raresift.report.ranking import rank_detectors
from raresift.review.results import Selection
from raresift.web.replies import PageNumber, RendererDep, Reply, SessionDep, table_file

router = APIRouter()
Selected = Annotated[Selection, Depends()]


@router.get("/results")
def results(session: SessionDep, selection: Selected, page: PageNumber = 0) -> Reply:
    return Reply(session.results().page(selection, page))


@router.get("/download")
def download(session: SessionDep, selection: Selected, ending: Literal["csv", "xlsx"] = "csv") -> Response:
    return table_file([session.results().select(selection)], f"results.{ending}")


@router.get("/explanation")
def explanation(session: SessionDep, renderer: RendererDep, id: str) -> Reply:
    row, chart = session.project.explain_row(id), None
    if row.terms:
        steps = chart_records.waterfall_steps(row.terms)
        chart = renderer.draw(charts.styled(charts.waterfall(steps, math.log(row.level / (1 - row.level)))))
    facts = ("label", "decided_by", "ambiguous", "reason", "novelty", "level", "probability")
    return Reply(
        {name: getattr(row, name) for name in facts}
        | {"chart": chart, "threshold": row.threshold * row.threshold_applies}
    )


@router.get("/network")
def network(
    session: SessionDep, renderer: RendererDep, most: Annotated[int, Query(ge=1, le=200)] = 20
) -> Reply:
    fit = session.project.fit()
    if not fit.model("network").scorer.network:
        return Reply({"revision": fit.revision, "detectors": 0, "telling": 0, "shown": 0})
    ranking = rank_detectors(fit.model(), fit.state_counts, fit.prepared.weights)
    shown, nodes = ranking.telling[:most], ranking.tree(most)
    facts = {
        "revision": fit.revision,
        "detectors": ranking.detectors,
        "telling": len(ranking.telling),
        "shown": len(shown),
        "has_gaps": not all(node["direct"] for node in nodes),
    }
    if not shown:
        return Reply(facts)
    drawn = {"tree": charts.network_tree(nodes), "ranking": charts.information_bars(shown)}
    return Reply(facts | {name: renderer.draw(charts.styled(chart)) for name, chart in drawn.items()})
