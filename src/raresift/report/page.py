"""A report as one HTML file: no script, and nothing to fetch."""

import base64
import hashlib
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from pathlib import Path

import altair as alt
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from raresift.disk import write_whole
from raresift.errors import InputError
from raresift.messages import plural, some
from raresift.report import charts, phrases
from raresift.report.drawing import draw
from raresift.version import __version__
from raresift.visible_text import as_html, isolated, visible


def check_path(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"A report is a web page, so {path.name} must end in .html. A browser prints it to PDF."
        )
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist. Create it first.")


def write_page(path: Path, template: str, **facts: object) -> None:
    style = (files("raresift.report") / "templates" / "report.css").read_text("utf-8")
    html = (
        _environment()
        .get_template(template)
        .render(
            facts,
            style=Markup(style),
            style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
            version=__version__,
            written=datetime.now(UTC).replace(second=0, microsecond=0),
        )
    )
    write_whole(path, html.encode(errors="replace"))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("raresift.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_drawn,
    )
    wording = (
        phrases.count,
        phrases.roughly,
        phrases.percent,
        phrases.floor_percent,
        phrases.ceiling_percent,
        phrases.chance,
        phrases.duration,
        phrases.window,
        phrases.period,
        phrases.brief,
    )
    environment.filters.update({f.__name__: f for f in (*wording, plural, some)}, svg=_svg, plain=_plain)
    environment.tests["wide"] = lambda chart: chart.width > charts.NARROW
    return environment


def _drawn(value: object) -> Markup:
    """Every value in a template passes through here."""
    return value if isinstance(value, Markup) else Markup(as_html(str(value)))


def _plain(text: str) -> Markup:
    """For a title or an attribute, where no element can stand."""
    return escape(isolated(visible(text)))


def _svg(chart: alt.LayerChart, narrow: bool = False) -> Markup:
    """Vega escapes the text in it. The figure around it has the description, so its marks need none."""
    spec = charts.styled(chart)
    if narrow:
        spec["width"] = charts.NARROW
    spec["config"] |= {"aria": False}
    return Markup(draw(spec))
