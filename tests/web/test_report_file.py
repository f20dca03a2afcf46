"""Reports in a real browser that may fetch nothing."""

import polars as pl
import pytest
import samples

from raresift.report.facts import write_report

CHARTS = ["found", "novelty", "roc", "precision-recall", "calibration", "information", "network"]
MARKUP = "</svg><script>alert(1)</script><img src=x>&amp;{{7*7}}"

# For each chart: whether it has a size, a painted mark of data, and no text outside its frame.
MEASURE = """charts => charts.map(chart => {
    const frame = chart.querySelector("svg").getBoundingClientRect();
    const boxes = selector => [...chart.querySelectorAll(selector)].map(part => part.getBoundingClientRect());
    const painted = [...chart.querySelectorAll(".role-mark > path, .role-mark > line")]
        .filter(mark => getComputedStyle(mark).stroke != "none" || getComputedStyle(mark).fill != "none");
    return {
        id: chart.id,
        drawn: frame.width > 100 && frame.height > 100 && painted.some(mark => mark.getTotalLength() > 20),
        whole: boxes("text").every(box => box.left >= frame.left - 2 && box.right <= frame.right + 2),
    };
})"""


@pytest.fixture
def open_offline(browser):
    """Any request but for the file itself, and anything that the security policy blocks, fails the test."""
    context, faults = browser.new_context(offline=True), []
    context.on("console", lambda line: faults.append(line.text))
    context.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))

    def open_offline(path):
        context.route(lambda url: url != path.as_uri(), lambda route: route.abort())
        context.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page = context.new_page()
        page.goto(path.as_uri())
        return page

    yield open_offline
    context.close()
    assert not faults


def check_charts(page):
    assert page.locator(".chart").evaluate_all(MEASURE) == [
        {"id": id, "drawn": True, "whole": True} for id in CHARTS
    ]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def check_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 800})
    assert page.locator("main").evaluate("main => main.scrollWidth - main.clientWidth") == 0


def test_the_demos_report_has_every_chart_on_screen_and_on_paper(cli, tmp_path, open_offline):
    cli("demo", "--table", "--report", "demo.html")
    page = open_offline(tmp_path / "demo.html")
    check_charts(page)
    text = page.inner_text("main")
    assert all(
        words in text for words in ("Made-up data", "Simulated expert", "With 95% confidence, at most")
    )
    assert page.evaluate("getComputedStyle(document.querySelector('.tiles')).display") == "grid"
    page.set_viewport_size({"width": 390, "height": 800})
    shown = page.locator(".chart:visible, .for-phones:visible")
    assert [(chart["drawn"], chart["whole"]) for chart in shown.evaluate_all(MEASURE)] == [(True, True)] * 7
    scales = shown.locator("text").evaluate_all(
        "all => all.map(t => t.getScreenCTM()).map(m => Math.hypot(m.a, m.b))"
    )
    assert min(scales) > 0.9  # of the size at which the text was drawn
    check_fits_a_phone(page)
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 680, "height": 1000})  # A4 less its margins
    check_charts(page)


def test_markup_in_names_cells_and_notes_stays_text(create, alerts, tmp_path, open_offline):
    table = alerts.with_columns(row=pl.col("row") + MARKUP, owner=pl.lit("x" * 500), remark=pl.lit(MARKUP))
    table = table.rename({"upload_mb": MARKUP, "port_scan": "scan\x0b\u202e" + " long" * 60})
    project = create(table, context=["owner", "remark"], classes=["<b>quiet", "<b>loud"])
    samples.answer(project, table, 30)
    event = project.tags().filter(tag="<b>loud")["id"][0]
    project.tag(event, "<b>loud", note=f"note {MARKUP}", reviewer="<i>kim")
    write_report(project, tmp_path / "odd.html", "truth", title=MARKUP)
    page = open_offline(tmp_path / "odd.html")
    check_charts(page)
    assert page.locator("script, img, a, iframe").count() == 0 and page.inner_text("h1") == MARKUP
    listed = page.inner_text("#confirmed")
    for words in (event, f"remark: {MARKUP}", f"<i>kim: note {MARKUP}", f"{MARKUP} is"):
        assert words in listed
    assert MARKUP in page.text_content("#network") and "\u202e" not in page.content()
    check_fits_a_phone(page)
