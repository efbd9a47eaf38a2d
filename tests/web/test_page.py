"""The page in Chromium: served, and as the file that `replay` writes."""

import csv
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from basketwatch.web.report import Report
from tests.web.shop import FORMULA, MARKUP, TOKEN, Shop, configured, served

TABS = ("Overview", "Patterns", "Fitting rooms", "Value", "Alerts", "Health")


def go(page, tab):
    link = page.get_by_role("navigation").get_by_role("link", name=tab)
    link.click()
    expect(link).to_have_attribute("aria-current", "page")


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def exported(page, title):
    with page.expect_download() as download:
        card(page, title).get_by_role("button", name="Export CSV").click()
    return download.value.path().read_text(encoding="utf-8-sig")


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    shop = Shop(configured())
    report, path = Report(shop.engine), tmp_path_factory.mktemp("report") / "dashboard.html"
    shop.listeners.append(report.show)
    shop.trade()
    report.write(path)
    return path.as_uri()


@pytest.fixture(params=["served", "file"])
def url(request, traded, report):
    return traded.url if request.param == "served" else report


def test_every_view_shows_its_data_as_text_and_asks_no_other_host(page, url):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(url)
    theme = card(page, "Themes").get_by_role("button", name=MARKUP)
    expect(page.locator(".members")).to_have_count(0)
    theme.click()
    expect(page.locator(".members tbody tr").first).to_contain_text(FORMULA)

    go(page, "Fitting rooms")
    expect(card(page, "Tried against bought").locator("circle")).to_have_count(3)
    sizes = card(page, "Tried one size, bought another").locator("tbody tr")
    expect(sizes).to_have_text("jeanstriedMboughtL4")
    fittings = card(page, "What fittings are like")
    expect(fittings).to_contain_text("Did not sell: 8 fittings")
    expect(fittings.locator("i.tried:not(.pale)[title]").first).to_be_visible()

    go(page, "Value")
    expect(page.locator("tbody tr").first).to_contain_text(MARKUP)
    expect(page.locator("tbody tr").first).to_contain_text("€240")

    go(page, "Health")
    expect(card(page, "Rejects")).to_contain_text(MARKUP)
    expect(card(page, "Fittings matched to receipts")).to_contain_text("ginza67%8 of 12")
    assert [one for one in asked if not one.startswith((url, "data:"))] == []


def test_patterns_are_filtered_by_store_class_and_item(page, url):
    page.goto(f"{url}#patterns")
    rows, store = page.locator("tbody tr"), page.get_by_label("Store", exact=True)
    expect(rows.filter(has_text="Belt")).to_have_count(2)
    store.select_option("osaka")
    expect(rows).to_have_count(3)
    expect(rows.filter(has_text="socks").locator("td")).to_contain_text(["socks", "8", "12"])
    page.get_by_label("Class", exact=True).select_option("fitted")
    expect(rows).to_contain_text(["coat"])
    expect(rows).to_have_count(1)
    page.get_by_role("searchbox").fill("JEANS (l)")
    expect(page.get_by_text("Nothing matches the filters")).to_be_visible()
    store.select_option("ginza")
    expect(rows).to_have_count(1)
    page.get_by_role("button", name="Clear filters").click()
    expect(rows).to_have_count(5)
    page.get_by_role("button", name="Visits").click()
    expect(rows.first).to_contain_text("socks")


def test_an_export_holds_no_cell_that_a_spreadsheet_would_run(page, url):
    page.goto(f"{url}#patterns")
    page.get_by_role("searchbox").fill("hyperlink")
    text = exported(page, "Patterns")
    (row,) = csv.DictReader(text.splitlines())
    assert row["bought"] == f"""'=HYPERLINK("x");'+1,"é" | constructor | {MARKUP}"""
    assert row["bought_codes"] == "'-formula | constructor | markup"
    assert (row["count"], row["revenue"]) == ("8", "240")
    for separator in ",;\t":
        cells = [
            cell for line in csv.reader(text.splitlines(), delimiter=separator) for cell in line
        ]
        assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


def test_an_empty_page_fills_and_follows_without_reloading(page, server):
    page.goto(server.url)
    hints = ("No patterns yet", "No patterns yet", "No fittings yet", "No patterns yet")
    for tab, hint in zip(TABS, (*hints, "No active alerts", "No rejects"), strict=True):
        go(page, tab)
        expect(page.get_by_text(hint).first).to_be_visible()
    go(page, "Patterns")
    server.shop.trade()
    page.get_by_role("row", name="socks").click()
    classes = card(page, "Support by class").locator(".bar")
    expect(classes).to_have_text(["ginza · not fitted100%4 of 4", "osaka · not fitted50%8 of 16"])

    server.shop.raise_alert()
    expect(classes.first).to_contain_text("80%4 of 5")
    expect(card(page, "Support over time").locator("circle").last).to_contain_text("57.1%")
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page).to_have_title("(1) basketwatch")


def test_an_alert_appears_and_is_snoozed_and_acknowledged(page, server):
    page.goto(f"{server.url}#alerts")
    expect(page.get_by_text("No active alerts")).to_be_visible()
    server.shop.raise_alert()
    expect(card(page, "Active")).to_contain_text(MARKUP)
    page.get_by_label("Snooze").select_option("1 day")
    expect(card(page, "Active")).to_contain_text("snoozed until 3 Mar")
    page.get_by_role("button", name="Acknowledge").click()
    expect(page.get_by_text("acknowledged")).to_be_visible()
    assert server.shop.engine.active_alerts()[0].acknowledged


def test_an_itemset_is_looked_up_by_name(page, traded):
    page.goto(traded.url)
    expect(page.get_by_text("Tried, then bought")).to_be_visible()
    expect(page.locator(".theme").first).to_be_visible()
    go(page, "Lookup")
    for name, verb in [("Jeans (M)", "tried"), ("Jeans (L)", "bought")]:
        page.get_by_label("Product").fill(name)
        page.get_by_role("button", name=f"Add as {verb}").click()
    expect(page.locator(".tile").first).to_have_text("Visits411% of all 36")


def test_the_page_asks_for_the_token_and_says_when_the_server_is_gone(page):
    with served(web={"port": 0, "token": f"{TOKEN}é"}, classes={"scope": "store"}) as server:
        server.shop.trade()
        page.goto(server.url)
        for token, answer in [(TOKEN, "That token was not accepted"), (f"{TOKEN}é", "Belt")]:
            page.get_by_label("Token").fill(token)
            page.keyboard.press("Enter")
            expect(page.get_by_text(answer).first).to_be_visible()
        page.get_by_label("Scope").select_option("osaka")
        expect(card(page, "Themes")).to_contain_text(FORMULA)
        expect(card(page, "Themes")).not_to_contain_text("Belt")
    expect(page.get_by_role("alert")).to_contain_text("out of date")


def test_a_tablet_needs_no_sideways_scrolling_and_the_shade_can_be_chosen(page, report):
    page.set_viewport_size({"width": 768, "height": 1024})
    page.emulate_media(color_scheme="dark")
    page.goto(report)
    for tab in TABS:
        go(page, tab)
        assert page.evaluate("document.documentElement.scrollWidth") <= 768
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 19, 23)")
    page.get_by_label("light and dark").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")


def test_another_sites_page_can_neither_read_nor_answer_an_alert(page, server, tmp_path):
    alert = server.shop.raise_alert()
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, args=(0.01,), daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        other.shutdown()
    outcomes = page.evaluate(
        """([url, id]) => {
            const post = {method: "POST", body: JSON.stringify({id})};
            const json = {headers: {"content-type": "application/json"}};
            return Promise.allSettled([
                fetch(`${url}api/alerts`),
                fetch(`${url}api/alerts/acknowledge`, {...post, ...json}),
                fetch(`${url}api/alerts/acknowledge`, {...post, mode: "no-cors"}),
            ]).then((all) => all.map((one) => one.status));
        }""",
        [server.url, alert.id],
    )
    assert outcomes == ["rejected"] * 3
    assert not server.shop.engine.active_alerts()[0].acknowledged
