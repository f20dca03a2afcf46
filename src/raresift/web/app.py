"""The application: routes, static files and the wording of failures, behind the guard."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from raresift.errors import InputError, RaresiftError
from raresift.report.drawing import ChartRenderer
from raresift.review.receipts import OutOfDateError
from raresift.review.session import ReviewSession
from raresift.web import (
    audit_routes,
    explore_routes,
    incident_routes,
    policy_routes,
    result_routes,
    review_routes,
    rule_routes,
    tune_routes,
)
from raresift.web.guard import RequestGuard
from raresift.web.replies import Reply

STATIC = Path(__file__).with_name("static")
# By the type of Pydantic's error.
NEEDS = {
    **dict.fromkeys(("int_parsing", "int_from_float", "int_type"), "must be a whole number"),
    "int_parsing_size": "is too large",
    "greater_than_equal": "must be {ge:,} or more",
    "less_than_equal": "must be {le:,} or less",
    "string_too_long": "may have {max_length:,} characters at most",
    "too_long": "may have {max_length:,} entries at most",
    "string_type": "must be text",
    "missing": "is missing",
}


def create_app(
    session: ReviewSession, renderer: ChartRenderer, token: str, reviewer: str = ""
) -> RequestGuard:
    # Some Windows registries call .js plain text, and browsers then refuse the modules.
    mimetypes.add_type("text/javascript", ".js")
    # Telemetry would record addresses, the first of which holds the token.
    app = FastAPI(openapi_url=None, telemetry={"tracing": False, "metrics": False, "logs": False})
    app.state.session, app.state.renderer, app.state.reviewer = session, renderer, reviewer
    for routes in (
        review_routes,
        explore_routes,
        incident_routes,
        result_routes,
        rule_routes,
        tune_routes,
        policy_routes,
        audit_routes,
    ):
        app.include_router(routes.router, prefix="/api")
    app.mount("/static", StaticFiles(directory=STATIC))

    @app.get("/")
    def page() -> FileResponse:
        return FileResponse(STATIC / "index.html")

    @app.exception_handler(RaresiftError)
    def refused(request: Request, error: RaresiftError) -> Reply:
        return Reply({"error": str(error)}, 400 if isinstance(error, InputError) else 503)

    @app.exception_handler(OutOfDateError)
    def out_of_date(request: Request, error: OutOfDateError) -> Reply:
        return Reply({"error": str(error)}, 409)

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> Reply:
        fault = error.errors()[0]
        needs = NEEDS.get(fault["type"], "has a value that cannot be used").format_map(fault.get("ctx", {}))
        return Reply({"error": f"The field {fault['loc'][-1]!a} {needs}."}, 422)

    return RequestGuard(app, token)
