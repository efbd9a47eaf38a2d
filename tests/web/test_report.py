"""The one file that `replay` writes, in two browser engines."""

import json
import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from basketwatch.commands.replay import replay
from basketwatch.config import load
from basketwatch.files.sources import Source
from tests.web import trade
from tests.web.browsing import card, choose_place, figure, go, rows
from tests.web.firefox import firefox
from tests.web.trade import MARKUP, counted


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replay")
    (folder / "config.toml").write_text(trade.settings(folder), encoding="utf-8")
    lines = [*map(json.dumps, trade.EVENTS), '{"type": "sale"}']
    (folder / "events.jsonl").write_text("\n".join(lines))
    config, sources = (
        load(folder / "config.toml"),
        [Source("events.jsonl", folder / "events.jsonl")],
    )
    replay(sources, folder / "out", config, print, lambda share: None)
    return (folder / "out" / "dashboard.html").as_uri()


def test_the_file_has_every_view_of_the_chain_and_of_each_store(page, report):
    page.goto(report)
    expect(figure(page, "Totals", "Visits")).to_have_text(str(len(counted())))
    expect(card(page, "Themes")).to_contain_text(MARKUP)
    go(page, "Health")
    expect(card(page, "Rejects")).to_contain_text("The message has no")
    go(page, "Changes")
    change = rows(page, "Changes").filter(has_text="Red cap").first
    expect(change.get_by_role("img", name=re.compile(r"before [\d.]+%, after 31%"))).to_be_visible()
    go(page, "Alerts")
    expect(card(page, "Resolved").get_by_role("listitem")).to_have_count(2)

    choose_place(page, "osaka")
    expect(card(page, "Resolved")).to_contain_text("No resolved alerts")
    go(page, "Gaps")
    expect(
        rows(page, "Gaps").get_by_role("img", name=re.compile("osaka.*its peers"))
    ).to_be_visible()
    go(page, "Patterns")
    page.get_by_role("searchbox").fill("white CAP")
    expect(rows(page, "Patterns")).to_have_count(1)
    rows(page, "Patterns").click()
    caps = counted(["osaka"], bought=["white-cap"])
    expect(figure(page, "Figures", "Visits")).to_have_text(str(len(caps)))
    expect(card(page, "Day by day").locator("rect")).to_have_count(15)
    page.go_back()
    go(page, "Overview")
    expect(figure(page, "Totals", "Visits")).to_have_text(str(len(counted(["osaka"]))))
    expect(card(page, "Totals")).to_contain_text("Not filtered by product")


def test_firefox_shows_the_figures_that_chromium_does(page, report, tmp_path):
    views = "overview", "gaps", "changes", "patterns", "fittings", "value", "alerts", "health"
    opened = urlencode({"open": '[["creme","white-cap"],[]]'})
    addresses = [*views, "gaps?store=osaka", f"patterns?region=west&product=creme&{opened}"]
    shown = """(address) => {
        location.hash = address;
        dispatchEvent(new HashChangeEvent("hashchange"));
        const parts = document.querySelectorAll("h2, td, strong, b, .chip, li p:not(.note)");
        return [...parts].map((part) => part.textContent);
    }"""
    page.goto(report)
    with firefox(tmp_path) as send:
        send("Navigate", url=report)
        for address in addresses:
            own = send("ExecuteScript", script=f"return ({shown})(...arguments)", args=[address])
            assert own == page.evaluate(shown, address), address
            assert len(own) > 3
    assert str(len(counted(["harbour", "soho"], bought=["creme", "white-cap"]))) in own
