"""Users' text is drawn so that nothing in it hides, reorders our words or breaks a chart."""

import random
from datetime import datetime, timedelta
from xml.etree import ElementTree

import polars as pl
import pytest
from playwright.sync_api import expect

from raresift.report import charts
from raresift.report.drawing import draw

FILE, HOST, HEBREW = "invoice\u202efdp.exe", "web\u202e-1", "שרת ראשי"
FAMILY = "👨\u200d👩\u200d👧"
SCOTLAND = "🏴" + "".join(chr(0xE0000 + ord(letter)) for letter in "gbsct\x7f")
READABLE = [HEBREW, "فشل الدخول، 3 مرات", "می\u200cشود", FAMILY, "❤\ufe0f\u200d🔥", SCOTLAND, "a\tb\r\nc"]
HIDDEN = {
    FILE: "invoice<U+202E>fdp.exe",
    "ad\u200dmin\u200b": "ad<U+200D>min<U+200B>",
    "\x1b[2J\x00\x85\r": "<U+001B>[2J<U+0000><U+0085><U+000D>",
    "\u2067a\u200f\u061c\U000e0041": "<U+2067>a<U+200F><U+061C><U+E0041>",
}
ALL_DRAWN = """() => document.title + document.body.textContent
    + [...document.querySelectorAll("[title]")].map((element) => element.title)"""


@pytest.fixture
def project(create):
    start, kind = datetime(2026, 3, 2), "x" + "🔥" * 150
    lines = [(start + timedelta(minutes=7 * i), f"db-{i % 3}", "login", "notes.txt") for i in range(300)]
    lines += [(start + timedelta(hours=30, seconds=i), HOST, kind, FILE) for i in range(9)]
    frame = pl.DataFrame(lines, ["time", "host", "kind", "file"], orient="row")
    return create(frame, time="time", entity="host", detector="kind")


def test_the_page_the_report_and_a_notebook_show_what_hides(project, serve, visit, tmp_path):
    card = next(card for card in project.queue(5) if HOST in card.id)
    kim = visit(serve(project).url)
    assert kim.card() == card.id
    expect(kim.page.locator(".card")).to_contain_text("web<U+202E>-1")
    kim.press("l")
    expect(kim.page.locator(".card")).to_contain_text(HIDDEN[FILE])
    assert "\u202e" not in kim.page.evaluate(ALL_DRAWN)
    kim.note(FILE)
    kim.press("Enter")
    kim.tag("2")
    assert project.tags().select("id", "note").rows() == [(card.id, FILE)]

    kim.page.locator(".recent button").click()
    kim.page.wait_for_selector("dialog .verdict")
    kim.press("g")
    expect(kim.page.locator("dialog .chart")).to_contain_text("🔥…")
    assert "\u202e" not in kim.page.evaluate(ALL_DRAWN)

    project.report(tmp_path / "report.html")
    for html in ((tmp_path / "report.html").read_text(), card._repr_html_()):
        assert "web&lt;U+202E&gt;-1" in html and "\u202e" not in html


def test_a_value_that_hides_is_found_as_drawn_and_makes_a_policy_line(project, serve, visit):
    kim = visit(serve(project).url)
    page, id = kim.page, kim.card()
    kim.go("Explore")
    page.locator(".explore").get_by_label("Search", exact=True).fill("web<U+202E>-1")
    expect(page.locator(".explore tr.opens")).to_have_count(1)
    page.locator(".explore tr.opens").click()
    page.wait_for_selector("dialog .verdict")
    kim.press("p")
    dialog = page.locator("dialog.policy")
    expect(dialog).to_contain_text("matches 9")
    expect(dialog.get_by_label("Entity", exact=True)).to_have_value("web<U+202E>-1")
    dialog.get_by_label("About").select_option(label=f"file: {HIDDEN[FILE]}")
    expect(dialog.get_by_label("Value", exact=True)).to_have_value(HIDDEN[FILE])
    dialog.get_by_role("button", name="Save the line").click()
    expect(dialog).to_have_count(0)
    assert HOST in id and project.status()["policy"] == {"lines": 1, "never": 9, "always": 0}


def test_the_page_draws_text_as_the_server_does_and_keeps_our_words_in_order(project, serve, visit):
    from raresift.visible_text import isolated, visible

    assert {text: visible(text) for text in [*READABLE, *HIDDEN]} == {t: t for t in READABLE} | HIDDEN
    page = visit(serve(project).url).page
    every = [chr(code) for code in (*range(0xD800), *range(0xE000, 0x20000), *range(0xE0000, 0xE0200))]
    texts = [*READABLE, *HIDDEN, "\u200d".join(every)]
    drawn = "async (texts) => texts.map((await import('/static/js/visible_text.js')).plainText)"
    assert page.evaluate(drawn, texts) == [isolated(visible(text)) for text in texts]

    page.evaluate(
        """async ([name, file]) => {
            const { h } = await import("/static/js/dom.js");
            const menu = h("select", h("option", file));
            document.body.append(h("p", { id: "tried" }, `${name}: 3 alerts`, menu));
        }""",
        [HEBREW, FILE],
    )
    assert page.locator("#tried select").input_value() == FILE
    assert page.text_content("#tried") == f"{HEBREW}: 3 alerts{HIDDEN[FILE]}"
    name, line = (page.locator(each).bounding_box() for each in ("#tried bdi", "#tried span"))
    assert name["x"] == line["x"]


def test_no_text_breaks_a_chart():
    chosen = random.Random(0)
    pieces = [
        *READABLE,
        *HIDDEN,
        "🇩🇪",
        "\U0001d400",
        "\ud83d",
        "\uffff",
        "\ue000",
        "</text>&",
        "e\u0301",
        "'\\",
    ]
    names = ["".join(chosen.choices(pieces, k=40)) for _ in range(20)] + ["x" + FAMILY * 50, ""]
    chart = charts.information_bars([{"detector": name, "bits": 1} for name in names])
    labels = list(ElementTree.fromstring(draw(charts.styled(chart))).itertext())
    assert any(label.startswith("x") and label.replace(FAMILY, "") == "x…" for label in labels)
    assert not {"\u202e", "\uf8ff"} & set("".join(labels))
