"""Each view's figures, under each part of the filter, against a plain count of the visits."""

from collections import Counter
from datetime import date, datetime, timedelta
from itertools import combinations
from unittest.mock import Mock

import pytest
from msgspec import structs

from basketwatch import reports
from basketwatch.alerts.alert import Standing
from basketwatch.web import dashboard, survey
from basketwatch.web.views import VIEWS, alerts
from tests.daemon.broker import wait_until
from tests.web import trade
from tests.web.shop import served
from tests.web.trade import CATALOG, LAST, Trip, counted

FILTERS = [
    ({}, {}),
    ({"store": "harbour"}, {"stores": ["harbour"]}),
    ({"region": "east", "days": 7}, {"stores": ["ginza", "osaka"], "first": date(2026, 3, 10)}),
    (
        {"store": "soho", "from_": "2026-03-09", "to": "2026-03-10"},
        {"stores": ["soho"], "first": date(2026, 3, 9), "last": date(2026, 3, 10)},
    ),
]
filtered = pytest.mark.parametrize(
    ("query", "plain"), FILTERS, ids=["chain", "store", "region", "days"]
)


def at_level(skus, level):
    return {sku if level == "sku" else getattr(CATALOG[sku], level) or sku for sku in skus}


@filtered
def test_totals_are_those_of_the_filter(traded, query, plain):
    visits, answer = counted(**plain), traded.view("totals", **query)
    assert answer["visits"] == len(visits)
    assert answer["receipts"] == sum(bool(visit.bought) for visit in visits)
    assert answer["worth"] == sum(visit.cents() for visit in visits)
    assert answer["tried_and_bought"] == sum(len({*v.tried} & {*v.bought}) for v in visits)
    days = Counter(str(visit.time.date()) for visit in visits)
    assert {day["day"]: day["visits"] for day in answer["days"]} == days

    answer, belts = (
        traded.view("totals", product="black BELT", **query),
        counted(**plain, bought=["belt"]),
    )
    assert (answer["visits"], answer["all_visits"]) == (len(belts), len(visits))
    assert answer["worth"] == 2545 * len(belts)
    assert answer["latest"][0]["items"] == sorted(belts[-1].bought)


@filtered
@pytest.mark.parametrize("level", ["sku", "category"])
def test_every_pattern_has_the_count_and_worth_of_the_filter(traded, query, plain, level):
    rows = traded.view("patterns", level=level, **query)["rows"]
    assert len(rows) > 2
    for row in rows:
        holders = [
            visit
            for visit in counted(**plain)
            if {*row["items"]} <= at_level(visit.bought, level)
            and {*row["tried"]} <= at_level(visit.tried, level)
        ]
        skus = {sku for sku in CATALOG if at_level([sku], level) <= {*row["items"]}}
        assert (row["count"], row["utility"]) == (len(holders), sum(v.cents(skus) for v in holders))


@filtered
def test_value_has_every_pair_and_the_true_top(traded, query, plain):
    counts, worth = Counter(), Counter()
    for visit in counted(**plain):
        for items in {*combinations(sorted(visit.bought), 2), tuple(sorted(visit.bought))}:
            counts[items] += len(items) > 1
            worth[items] += visit.cents(items)
    expected = sorted((-worth[items], list(items), n) for items, n in counts.items() if n >= 5)
    rows = traded.view("value", **query)["rows"]
    assert [(-row["utility"], row["items"], row["count"]) for row in rows] == expected


def test_value_finds_the_top_among_more_combinations_than_it_lists():
    skus = [*trade.RARE[:48], "jeans-m", "creme"]
    pairs = list(combinations(skus, 2))
    trips = [
        Trip("ginza", trade.END + timedelta(seconds=10 * number + again), pair)
        for number, pair in enumerate(pairs)
        for again in range(5 + (number % 97 == 0))
    ]
    worth = Counter()
    for trip in trips:
        worth[trip.bought] += trip.cents()
    with served(trade.events(trips)) as server:
        answer = server.view("value")
    assert answer["count"] == len(pairs)
    assert [row["utility"] for row in answer["rows"]] == sorted(worth.values(), reverse=True)[:500]


@filtered
def test_a_lookup_takes_skus_styles_and_categories_together(traded, query, plain):
    answer = traded.view(
        "lookup", item=["style:jeans", "category:belts"], tried="sku:jeans-m", **query
    )
    holders = counted(**plain, bought=["belt"], tried=["jeans-m"])
    (row,) = answer["rows"]
    assert (row["count"], answer["visits"]) == (len(holders), len(counted(**plain)))
    assert row["utilities"] == [5900 * len(holders), 2545 * len(holders)]
    assert (row["utility"], row["baskets"]) == (
        8445 * len(holders),
        sum(v.cents() for v in holders),
    )
    stores = {store["name"]: store["count"] for store in row["stores"] if store["count"]}
    assert stores == Counter(visit.store for visit in holders)


@filtered
def test_fittings_are_those_of_the_filter(traded, query, plain):
    def outcomes(**more):
        rows = traded.view("fittings", **query, **more)["rows"]
        return {row["tried"][0]: (row["tries"], row["bought"]) for row in rows}

    jeans, coats = (len(counted(**plain, tried=[sku])) for sku in ("jeans-m", "coat"))
    assert outcomes() == {"jeans-m": (jeans, jeans // 2), "coat": (coats, 0), "tee": (coats, coats)}
    assert outcomes(level="style", product="jeans (l)") == {"jeans": (jeans, jeans)}
    sizes = traded.view("fittings", **query)["sizes"]
    assert sizes == [{"tried": ["jeans-m"], "items": ["jeans-l"], "count": jeans // 2}]
    kinds = traded.view("fitting-kinds", **query)["fittings"]
    assert (kinds["sold"]["fittings"], kinds["unsold"]["fittings"]) == (jeans, coats)
    matches = traded.view("matches", **query)["rows"]
    assert sum(row["matched"] for row in matches) == jeans


def test_a_product_that_is_tried_less_than_1200_others_is_found():
    tries = [trade.RARE[start : start + 40] for start in range(0, 1200, 40)] * 5 + [("coat",)] * 4
    trips = [
        Trip("ginza", trade.END + timedelta(minutes=5 * number), tried=tried)
        for number, tried in enumerate(tries)
    ]
    with served(trade.events(trips), more="[visits]\nlink = '1m'") as server:
        assert server.view("fittings")["count"] == 1201
        (row,) = server.view("fittings", product="coat")["rows"]
    assert (row["tries"], row["bought"]) == (4, 0)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Rarity 1199", ["sku:rare-1199"]),
        ("  black  belt", ["sku:belt"]),
        ("CREME BRULEE", ["sku:creme"]),
        ("4006381333931", ["sku:belt"]),
        ("Scarf", ["sku:scarf-1", "sku:scarf-2"]),
        ("jeans", ["style:jeans"]),
        ("hats", ["category:hats"]),
        ("cap", ["sku:red-cap", "sku:white-cap"]),
        ("white belt", []),
        (".*", []),
        ("-", []),
    ],
)
def test_a_text_means_these_products(traded, text, found):
    answer = traded.ask(f"/api/products?text={text.replace(' ', '+')}")[1]
    assert [f"{one['level']}:{one['item']}" for one in answer["products"]] == found


def test_a_days_figures_stand_against_earlier_weeks_up_to_the_same_time():
    noon = trade.local("soho", LAST, 12)
    visits = [trip for trip in trade.TRIPS if trip.time < noon]
    with served(trade.events(visits)) as server:
        answer, earlier = (
            server.view("today", store="soho"),
            server.view("today", store="soho", to="2026-03-04"),
        )

    def morning(day):
        return [v for v in counted(["soho"], day, day, among=visits) if v.time.hour < 12]

    mondays = morning(LAST - timedelta(7)) + morning(LAST - timedelta(14))
    assert answer["day"]["worth"] == sum(visit.cents() for visit in morning(LAST))
    assert answer["usual"]["worth"] == sum(visit.cents() for visit in mondays) / 2
    assert answer["hours"][0] == {"hour": 8, "visits": 2, "usual": 2}
    assert answer["hours"][-1] == {"hour": 17, "visits": 0, "usual": 2}
    assert (earlier["day"]["visits"], earlier["usual_days"], earlier["until"]) == (14, 2, None)


def test_a_resolved_alert_has_its_beginning_and_end_and_is_found_by_its_stores_day(traded):
    later, earlier = traded.view("resolved-alerts", store="soho")["rows"]
    assert "Coat left soho at 21:30" in earlier["message"]
    assert "12,345.67" in earlier["message"]
    assert "is closed" in earlier["resolved"]["message"]
    assert datetime.fromisoformat(later["time"]) > datetime.fromisoformat(
        earlier["resolved"]["time"]
    )
    assert traded.view("resolved-alerts", from_="2026-03-10", to="2026-03-10")["rows"] == [earlier]
    for other in {"store": "ginza"}, {"product": "belt"}, {"kind": "watch"}, {"days": 2}:
        assert traded.view("resolved-alerts", **other)["rows"] == []


def test_amounts_of_several_currencies_are_never_added_up():
    sales = [
        trade.receipt(store, trade.END, ["belt"]) | {"currency": currency}
        for store, currency in [("ginza", "JPY"), ("soho", "USD")]
    ]
    with served(sales, classes='scope = "store"', currency="") as server:
        assert server.view("totals")["money"]["missing"] == "several currencies"
        money = server.view("totals", store="soho")["money"]
    assert (money["currency"], money["missing"]) == ("USD", None)


def test_a_store_that_no_list_names_can_be_asked_for_what_it_never_sold():
    with served([trade.receipt("kiosk", trade.END, ["belt"])]) as server:
        for name in VIEWS:
            answer = server.view(name, store="kiosk", product="coat", item="sku:coat")
            assert answer["place"] == "kiosk"
        assert server.view("lookup", store="kiosk", item="sku:coat")["rows"][0]["count"] == 0


def test_the_latest_day_is_the_stores_own_while_another_is_already_in_the_next():
    evening = trade.local("soho", LAST, 21)
    sales = [trade.receipt(store, evening, ["belt"]) for store in ("soho", "ginza")]
    with served(sales) as server:
        for store, day in ("soho", "2026-03-16"), ("ginza", "2026-03-17"):
            answer = server.view("totals", store=store, days=1)
            assert (answer["last"], answer["visits"]) == (day, 1)


def test_answered_alerts_never_crowd_a_waiting_one_out_of_a_long_list(server, monkeypatch):
    monkeypatch.setattr(alerts, "MOST_SHOWN", 1)
    first = server.shop.raise_alert()
    later = [structs.replace(first, id=id, time=first.time + timedelta(1)) for id in "ab"]
    standings = [Standing(later[0], acknowledged=True), Standing(later[1]), Standing(first)]
    monkeypatch.setattr(server.services.monitor.alerts, "recent", lambda: standings)
    answer = server.view("active-alerts")
    assert ([row["id"] for row in answer["rows"]], answer["waiting"], answer["count"]) == (
        ["b"],
        2,
        3,
    )


def test_a_large_chain_is_read_ahead_and_once_for_the_gaps_of_all_its_stores(monkeypatch):
    reading = Mock(wraps=survey.SURVEYS["gaps"])
    monkeypatch.setitem(survey.SURVEYS, "gaps", reading)
    monkeypatch.setattr(dashboard, "_MANY_STORES", 3)
    monkeypatch.setattr(dashboard, "_AHEAD", ["gaps"])
    with served(trade.EVENTS) as server:
        server.ask("/api/choices")
        wait_until(lambda: reading.called, "the chain to be read")
        for store in trade.STORES:
            report = reports.answer("gaps", server.shop.history, reports.Question((store,)))
            shown = [row["sentence"] for row in server.view("gaps", store=store)["rows"]]
            assert shown == [row.sentence for row in report.rows]
            assert len(shown) == (store == "osaka")
    assert reading.call_count == 1


def test_every_view_of_an_empty_history_answers(server):
    for name in VIEWS:
        answer = server.view(name, store="ginza", product="belt", item="sku:belt")
        assert answer["place"] == "ginza"
        assert not answer.get("visits")
