"""The page against `run` on a real broker, alone and in a group, compared with a plain count."""

import re
from datetime import timedelta
from itertools import count

import pytest
from playwright.sync_api import expect

from tests.daemon.broker import free_ports, wait_until
from tests.daemon.group import crew
from tests.web import trade
from tests.web.browsing import (
    PHONE,
    banner,
    browser,
    card,
    choose_place,
    figure,
    go,
    look_up,
    misfits,
    page,
    rows,
    sign_in,
)
from tests.web.proxy import proxied
from tests.web.reach import check_narrow_tokens
from tests.web.shop import Server
from tests.web.trade import TOKENS, counted, euros

__all__ = ["browser", "page"]

UMBRELLA = trade.Trip("ginza", trade.local("ginza", trade.LAST, 20), ("umbrella",))
VISITS = [*trade.VISITS, UMBRELLA]


@pytest.fixture
def site(deploy, tmp_path):
    settings = trade.settings(tmp_path, trade.WITH_TOKENS) + '[visits]\nlateness = "1s"\n'
    site = deploy(settings, kafka="shards = 1", partitions=1)
    # One topic keeps the events in order, however the daemon's reads of it fall.
    site.produce(trade.in_order(trade.EVENTS + trade.events([UMBRELLA])), site.receipts)
    site.produce([{"type": "sale", "store": "osaka", "id": "r-1", "lines": []}])
    return site


def address(command):
    (started,) = command.wait_for("started").entries("started")
    return started["dashboard"]


def check_the_chains_views(page):
    expect(figure(page, "Totals", "Visits")).to_have_text(str(len(VISITS)))
    choose_place(page, "harbour")
    own = counted(["harbour"])
    expect(figure(page, "Totals", "Revenue")).to_have_text(euros(sum(v.cents() for v in own)))
    go(page, "Lookup")
    look_up(page, "jeans")
    expect(figure(page, "Result", "Visits")).to_have_text("90")
    look_up(page, "black belt")
    belts = counted(["harbour"], bought=["belt"])
    expect(figure(page, "Result", "Visits")).to_have_text(str(len(belts)))
    go(page, "Value")
    best = counted(["harbour"], bought=["belt", "jeans-m"])
    expect(rows(page, "Top combinations by value").first).to_contain_text(euros(8445 * len(best)))
    go(page, "Fitting rooms")
    expect(rows(page, "Tried and bought").first.locator("td")).to_have_text(
        ["Coat", "15", "0", "0%"]
    )
    choose_place(page, "east")
    go(page, "Gaps")
    sold = len(counted(["osaka"], bought=["belt"]))
    expect(rows(page, "Gaps")).to_contain_text([f"At osaka, {sold} of 90 visits"])


def check_the_past(page):
    choose_place(page, "All stores")
    go(page, "Alerts")
    thefts = card(page, "Resolved").get_by_role("listitem")
    told = r"{} Mar.*21:\d\d (EDT|GMT-4).*Coat left soho.*12,345.67.*Resolved.*22:30"
    expect(thefts).to_have_text([re.compile(told.format(day)) for day in (12, 10)])
    go(page, "Health")
    expect(card(page, "Rejects").get_by_role("listitem")).to_contain_text(["has no “time”"])
    expect(card(page, "Rejects")).to_contain_text("osaka")


def check_every_route(page, command):
    go(page, "Alerts")
    expect(card(page, "Active")).to_contain_text("ginza")
    server = Server(address(command))
    (alert,) = server.view("active-alerts", "chain", kind="watch")["rows"]
    check_narrow_tokens(server, alert["id"])


def acknowledge(page):
    card(page, "Active").get_by_role("button", name="Acknowledge").click()
    expect(page.get_by_text("acknowledged")).to_be_visible()


def check_a_stores_phone(page, site):
    """Someone tries jeans on at Soho for as long as it takes to see them."""
    with page.expect_event("load"):
        page.get_by_role("button", name="Sign out").click()
    page.set_viewport_size(PHONE)
    sign_in(page, TOKENS["west"])
    go(page, "Store")
    page.get_by_role("link", name="soho").click()
    room, reads = card(page, "In the fitting rooms").get_by_role("listitem"), count()

    def is_shown():
        moment = trade.END + timedelta(minutes=10, seconds=5 * next(reads))
        site.produce(
            [trade.read("soho", moment, "jeans-m", place="room-7", tag="worn")], site.receipts
        )
        return room.all_inner_texts()

    (text,) = wait_until(is_shown, "the room to be shown", every=0.3)
    assert re.match(
        r"room-7\s+(just now|\d+ min)\s+trying\s+Jeans \(M\)\s+offer.*Black belt", text, re.S
    )
    today = counted(["soho"], trade.LAST)
    worth = figure(page, "Against a usual day", "Revenue")
    expect(worth).to_have_text(euros(sum(visit.cents() for visit in today)))
    assert misfits(page) == []
    expect(page.get_by_label("Period")).to_be_hidden()
    places = page.get_by_role("combobox", name="Store").get_by_role("option")
    expect(places).to_have_text(["west", "west", "harbour", "soho"])


def test_one_process_behind_a_proxy_through_an_outage_and_a_restart(site, page, broker, tmp_path):
    same_port = {"BASKETWATCH_WEB__PORT": str(free_ports(1))}
    daemon = site.start("run", env=same_port)
    with proxied(address(daemon), tmp_path) as url:
        page.goto(url)
        sign_in(page, TOKENS["osaka"] + "é")
        expect(page.get_by_text("That token was not accepted")).to_be_visible()
        sign_in(page, TOKENS["chain"])
        check_the_chains_views(page)
        check_the_past(page)
        check_every_route(page, daemon)

        broker.freeze()
        try:
            expect(banner(page)).to_have_text(re.compile("Kafka.*newest data is from 16 Mar 2026"))
            acknowledge(page)
            daemon.kill()
        finally:
            broker.thaw()
        address(site.start("run", env=same_port))
        page.reload()
        expect(page.get_by_text("acknowledged")).to_be_visible()
        check_the_past(page)
        check_a_stores_phone(page, site)


def test_a_groups_dashboard_does_all_that_one_process_does(site, page):
    *_, dashboard = (crew.start(site, role) for role in ("assembler", "miner", "dashboard"))
    page.goto(address(dashboard))
    sign_in(page, TOKENS["chain"])
    check_the_chains_views(page)
    check_the_past(page)
    check_every_route(page, dashboard)
    acknowledge(page)
    check_a_stores_phone(page, site)
