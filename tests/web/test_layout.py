"""Every view fits a laptop and a phone, and cuts off no time."""

import polars as pl
from intrusion import FIRST, intrusion_log
from playwright.sync_api import expect
from quiet_site import LOG

# What is wider than its frame, and what hides part of a time. Lists may scroll sideways within theirs.
MISFITS = """() => {
    const shown = selector => [...document.querySelectorAll(selector)].filter(part => part.checkVisibility());
    const wider = part => part.scrollWidth > part.clientWidth + 1;
    const frames = shown("html, nav, main, dialog, .box, header, footer, .tabs, .similar, .line");
    const times = shown(".clip").filter(part => /\\d{4}-\\d\\d-\\d\\d[T ]\\d\\d:/.test(part.textContent));
    return [...frames, ...times].filter(wider).map(part => [part.className, part.textContent]);
}"""
VIEWS = {
    "Review": ".recent .line",
    "Results": ".incident-view",
    "Explore": ".explore tr.opens",
    "Audit": ".planner tbody tr",
    "Model": ".chart",
    "Rules": ".rule",
    "Tune": ".ecdf",
    "Second look": ".said",
}


def test_no_view_overflows_or_cuts_off_a_time(create, serve, visit):
    log = intrusion_log().with_columns(pl.col(LOG["entity"]) + ".dmz.example.org")
    project = create(log, **LOG)
    ids = project.explain(FIRST.replace("@", ".dmz.example.org@")).row_ids
    for id in ids[1:]:
        project.tag(id, "interesting", reviewer="kim")
    project.tag(ids[-1], "uninteresting", reviewer="lee.of-the-night-shift")
    kim, misfits = visit(serve(project).url), {}
    kim.page.set_viewport_size({"width": 360, "height": 400})
    kim.card()
    kim.page.locator("main").evaluate("main => main.scrollTo(0, 300)")
    kim.tag("2")
    expect(kim.page.locator(".card h1")).to_be_in_viewport(ratio=1)

    def measure(view, drawn):
        expect(kim.page.locator(f"{drawn}:visible").first).to_be_visible()
        for width in (360, 1280):
            kim.page.set_viewport_size({"width": width, "height": 720})
            if found := kim.page.evaluate(MISFITS):
                misfits[view, width] = found

    for view, drawn in VIEWS.items():
        kim.go(view)
        measure(view, drawn)
    kim.go("Explore")
    kim.page.locator(".explore").get_by_role("button", name=ids[1]).click()
    expect(kim.page.locator("dialog .lane").first).to_be_visible()
    measure("a row", "dialog .similar")
    assert not misfits
