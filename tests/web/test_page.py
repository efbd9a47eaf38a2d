"""The page in Chromium, as it is served."""

import csv
import re
import threading
from datetime import date, timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import Mock

from playwright.sync_api import expect

from tests.web import trade
from tests.web.browsing import (
    PHONE,
    TABS,
    banner,
    card,
    choose_place,
    exported,
    exported_text,
    figure,
    go,
    look_up,
    misfits,
    rows,
)
from tests.web.shop import served
from tests.web.trade import FORMULA, MARKUP, counted, euros


def test_the_filter_lives_in_the_address_and_back_undoes_it(page, traded):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(traded.url)
    visits = figure(page, "Totals", "Visits")
    choose_place(page, "harbour")
    page.get_by_label("Period").select_option("7")
    page.get_by_role("searchbox").press_sequentially("Black belt")
    week = partial(counted, ["harbour"], date(2026, 3, 10))
    expect(visits).to_have_text(str(len(week(bought=["belt"]))))

    for tab in "Gaps", "Changes", "Fitting rooms", "Value", "Alerts", "Store", "Patterns":
        go(page, tab)
        captions = page.locator(".caption")
        expect(captions.filter(has_not_text="harbour")).to_have_count(0)
        expect(
            captions.filter(has_not_text=re.compile("Black belt|Not filtered by.*product"))
        ).to_have_count(0)
    page.get_by_role("button", name="Visits").click()
    rows(page, "Patterns").first.click()
    page.reload()
    most = len(week(bought=["belt"]))
    expect(figure(page, "Figures", "Visits")).to_have_text(str(most))
    expect(card(page, "Figures")).to_contain_text(re.compile("harbour · 10.*16 Mar 2026"))

    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.get_by_role("columnheader", name="Visits")).to_have_attribute(
        "aria-sort", "descending"
    )
    go(page, "Overview")
    page.get_by_role("button", name="Clear filters").click()
    expect(visits).to_have_text(str(len(counted())))
    page.go_back()
    expect(visits).to_have_text(str(most))
    expect(page.get_by_role("searchbox")).to_have_value("Black belt")
    assert [one for one in asked if not one.startswith((traded.url, "data:"))] == []


def test_a_search_finds_one_product_by_all_of_its_words(page, traded):
    page.goto(f"{traded.url}#patterns")
    for text, name in ("white cap", "White cap"), ("creme", "Crème brûlée"):
        page.get_by_role("searchbox").fill(text)
        expect(card(page, "Patterns")).to_contain_text(f"“{text}”")
        expect(rows(page, "Patterns").first).to_contain_text(name)
        expect(rows(page, "Patterns").filter(has_not_text=name)).to_have_count(0)
    page.get_by_role("searchbox").fill("red tee")
    go(page, "Overview")
    expect(card(page, "Themes")).to_contain_text("No such product")


def test_a_lookup_resolves_names_follows_receipts_and_ends_with_its_scope(page):
    with served(classes='scope = "store"') as server:
        server.shop.visit("ginza", ["creme", "white-cap", "scarf-2"], times=2)
        page.goto(f"{server.url}#lookup?store=ginza")
        look_up(page, "nonsense")
        expect(page.get_by_text("No such product")).to_be_visible()
        look_up(page, "crème brûlée")
        expect(figure(page, "Result", "Revenue")).to_have_text("€0.70")
        look_up(page, "Scarf")
        page.get_by_role("group", name="Which one?").get_by_role("button", name="scarf-2").click()
        expect(card(page, "Result").locator(".bar b")).to_have_text(["€0.70", "€60.00"])
        expect(figure(page, "Result", "Revenue")).to_have_text("€60.70")

        server.shop.visit("ginza", ["creme"], times=3)
        page.get_by_role("button", name="Remove Scarf").click()
        expect(figure(page, "Result", "Visits")).to_have_text("5")
        server.shop.visit("ginza", ["creme"])
        expect(figure(page, "Result", "Visits")).to_have_text("6")
        choose_place(page, "osaka")
        expect(page.get_by_text("Add a product")).to_be_visible()
        assert "item=" not in page.url


def test_what_is_being_read_stays_put_through_an_update(page, server):
    pairs = [trade.RARE[2 * number : 2 * number + 2] for number in range(9)]
    start = server.shop.now - timedelta(hours=3)
    trips = [
        trade.Trip("ginza", start + timedelta(seconds=100 * number + again), pair)
        for number, pair in enumerate(pairs)
        for again in range(20 - number)
    ]
    others = enumerate(trade.RARE[-600:], 1000)
    trips += [trade.Trip("ginza", start + timedelta(seconds=at), (sku,)) for at, sku in others]
    server.shop.feed(trade.events(trips))
    page.goto(server.url)
    themes = card(page, "Themes").locator(".theme")
    expect(themes).to_have_count(8)
    themes.last.click()
    before = themes.locator(".chips .chips").all_inner_texts()
    server.shop.visit("ginza", ["belt", "coat"], times=40)
    expect(card(page, "Themes").get_by_role("button", name="Sort again")).to_be_visible()
    assert themes.locator(".chips .chips").all_inner_texts() == before
    expect(themes.last).to_have_attribute("aria-expanded", "true")

    go(page, "Patterns")
    page.get_by_role("button", name="Visits").click()
    table = rows(page, "Patterns")
    expect(table.last).to_contain_text("Rarity 16")
    server.shop.visit("ginza", pairs[-1], times=50)
    expect(table.last.locator("td").nth(1)).to_have_text("62")
    expect(table.first).to_contain_text("Coat")
    page.get_by_role("button", name="Sort again").click()
    expect(table.first).to_contain_text("Rarity 16")


def test_a_panel_shows_every_product_and_one_lift_and_gives_the_focus_back(page, traded):
    page.goto(f"{traded.url}#patterns?product=spoon")
    row = rows(page, "Patterns").first
    row.focus()
    page.keyboard.press("Enter")
    panel = page.get_by_role("dialog")
    expect(panel.locator("header .chip")).to_have_count(11)
    expect(card(page, "Day by day").locator("rect")).to_have_count(15)
    assert (panel.inner_text().count("\N{MULTIPLICATION SIGN}"), "more" in panel.inner_text()) == (
        1,
        False,
    )
    panel.get_by_role("button", name="Close").press("Enter")
    expect(row).to_be_focused()
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    expect(panel).to_have_count(0)
    expect(row).to_be_focused()


def test_an_export_has_the_rows_as_shown_with_their_place_and_period(page, traded):
    page.goto(f"{traded.url}#value?region=west&from=2026-03-03&to=2026-03-15")
    page.get_by_role("button", name="Visits").click()
    lines = exported(page, "Top combinations by value")
    shown = rows(page, "Top combinations by value").locator("td:nth-child(2)").all_inner_texts()
    assert [line["count"] for line in lines] == shown == sorted(shown, key=int, reverse=True)
    for line in lines:
        assert (line["place"], line["from"], line["to"]) == ("west", "2026-03-03", "2026-03-15")
        skus = line["bought_codes"].lstrip("'").split(" | ")
        visits = counted(["harbour", "soho"], date(2026, 3, 3), date(2026, 3, 15), skus)
        assert float(line["revenue"]) == sum(visit.cents(skus) for visit in visits) / 100

    assert f"""'=HYPERLINK("x");'+1,"é" | {MARKUP}""" in [line["bought"] for line in lines]
    text = exported_text(page, "Top combinations by value").splitlines()
    for separator in ",;\t":
        cells = [cell for line in csv.reader(text, delimiter=separator) for cell in line]
        assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


def test_receipts_with_no_amounts_show_no_prices_and_never_zero(page):
    with served(trade.events(trade.TRIPS[:120], priced=False)) as server:
        page.goto(server.url)
        expect(figure(page, "Totals", "Revenue")).to_have_text("no prices")
        for tab in "Patterns", "Value":
            go(page, tab)
            expect(page.get_by_role("main")).to_contain_text("no prices", ignore_case=True)
            expect(page.get_by_role("main")).not_to_contain_text("€")


def test_a_banner_says_what_is_wrong_and_how_old_the_data_is(page):
    with served(trade.events(trade.TRIPS[:60])) as server:
        page.route("**/views/patterns*", lambda route: route.fulfill(status=504, body="<html>"))
        page.goto(f"{server.url}#patterns")
        expect(banner(page)).to_contain_text("could not be loaded: the server answered 504")
        expect(card(page, "Patterns")).to_contain_text("Could not be loaded")
        expect(page.locator(".freshness")).not_to_have_text("Live")
        page.unroute("**/views/patterns*")
        rows(page, "Patterns").first.click()

        old = r".*The newest data is from 2 Mar 2026.* days ago"
        for ready, lag, words in (True, 90_000, "catching up"), (False, 0, "Kafka"):
            server.services.report(ready, lag)
            expect(page.get_by_role("dialog").get_by_role("status")).to_have_text(
                re.compile(words + old)
            )
    expect(banner(page)).to_have_text(re.compile("out of date" + old))


def test_the_keyboard_moves_through_snoozes_and_only_a_press_chooses(page, server):
    page.goto(f"{server.url}#alerts")
    expect(page.get_by_text("No active alerts")).to_be_visible()
    server.shop.raise_alert()
    expect(card(page, "Active")).to_contain_text(MARKUP)
    expect(page).to_have_title("(1) basketwatch")
    snooze = page.get_by_role("button", name="Snooze")
    snooze.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    expect(page.get_by_role("menuitem", name="1 day")).to_be_focused()
    assert server.shop.engine.active_alerts()[0].snoozed_until is None
    page.keyboard.press("Enter")
    expect(card(page, "Active")).to_contain_text("snoozed until 18 Mar")
    expect(snooze).to_be_focused()
    page.get_by_role("button", name="Acknowledge").click()
    expect(page.get_by_text("acknowledged")).to_be_visible()
    assert server.shop.engine.active_alerts()[0].acknowledged


def test_an_answer_that_is_not_stored_is_refused_in_words(page):
    with served(control=Mock(side_effect=OSError("the disk is full"))) as server:
        server.shop.raise_alert()
        page.goto(f"{server.url}#alerts")
        page.get_by_role("button", name="Acknowledge").click()
        expect(page.get_by_role("alert")).to_contain_text("the disk is full")
        expect(page.get_by_text("acknowledged")).to_have_count(0)


def test_on_a_phone_every_view_has_whole_words_and_every_tab_is_in_reach(page, traded):
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    for place in "?store=osaka", "":
        page.goto(f"{traded.url}#overview{place}")
        for tab in TABS:
            go(page, tab)
            assert misfits(page) == [], tab
            jargon = re.findall("TWU|floor|closed table", page.locator("main").inner_text(), re.I)
            assert tab == "Health" or not jargon
    expect(card(page, "Rejects")).to_contain_text(re.compile(r"\d\d:\d\d.*osaka.*not expected"))
    go(page, "Overview")
    expect(figure(page, "Totals", "Revenue")).to_have_text(euros(sum(v.cents() for v in counted())))
    card(page, "Themes").get_by_role("button", name=FORMULA).click()
    page.locator(".members tbody tr").first.click()
    expect(card(page, "Day by day").locator("rect").first).to_be_attached()
    assert misfits(page) == []
    page.go_back()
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
