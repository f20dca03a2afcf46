"""The Rules view, and the report's section."""

import samples
from playwright.sync_api import expect

from raresift.project.rules.fitted_rules import FittedRules
from raresift.report.page import write_page


def test_a_rule_opens_to_its_rows_and_a_row_to_its_card(create, alerts, serve, visit, tmp_path):
    alerts = alerts.rename({"upload_mb": "<i>upload</i>"})
    project = create(alerts)
    samples.answer(project, alerts, 40, batch=10)
    rules = project.rules()
    kim = visit(serve(project).url)
    kim.go("Rules")
    listed = kim.page.locator(".rules .rule")
    expect(listed).to_have_text(rules["rule"].to_list())
    assert "<i>upload</i>" in "".join(rules["rule"])
    listed.first.click()
    behind = kim.page.locator(".behind").first
    expect(behind).to_contain_text(f"of {rules['rows'][0]}")
    expect(behind.locator("code")).to_be_hidden()
    behind.get_by_role("button", name="Copy SQL").click()
    expect(kim.page.locator("#toast")).to_contain_text("Copied")
    assert kim.paste() == rules["sql"][0]
    behind.locator("summary").click()
    expect(behind.locator("code")).to_be_visible()
    expect(behind.locator("code")).to_have_text(rules["sql"][0])
    (row := behind.locator("button.link").first).click()
    expect(kim.page.locator("dialog .card")).to_have_attribute("aria-label", f"Row {row.text_content()}")
    kim.press("Escape")
    saved = kim.download("Download the model as SQL")
    project.export(path := tmp_path / "model.sql")
    assert saved == path.read_bytes()

    write_page(path := tmp_path / "section.html", "project/rules.html", rules=FittedRules.of(project.fit()))
    kim.page.goto(path.as_uri())
    expect(kim.page.locator("#flag-rules td.text")).to_have_text(rules["rule"].to_list())
    expect(kim.page.locator("#flag-rules td:nth-child(2)")).to_have_text(list(map(str, rules["rows"])))
