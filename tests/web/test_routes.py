import gzip
import json
from contextlib import nullcontext
from datetime import timedelta
from itertools import combinations
from unittest.mock import Mock, call
from urllib.parse import urlencode

import msgspec
import pytest
from prometheus_client.parser import text_string_to_metric_families

from basketwatch.alerts.alert import Alert
from basketwatch.engine.snapshot import Snapshot
from tests.daemon.broker import wait_until
from tests.web import trade
from tests.web.shop import served
from tests.web.trade import MARKUP, counted


def published(server, kind):
    return [record for record in server.shop.published if isinstance(record, kind)]


def test_the_snapshot_is_the_published_one_with_classes_and_history(traded):
    status, answer = traded.ask("/api/snapshot")
    assert status == 200
    assert msgspec.convert(answer, Snapshot) == published(traded, Snapshot)[-1]
    assert answer["classes"]["osaka/not fitted"] == {"store": "osaka", "fitted": "not fitted"}
    latest = [supports[-1] for supports in answer["history"]["supports"]]
    assert latest == pytest.approx([pattern["support"] for pattern in answer["patterns"]], abs=1e-6)
    assert (
        json.loads(gzip.decompress(traded.ask("/api/snapshot", accept_encoding="gzip")[1]))
        == answer
    )


def test_a_snapshot_has_its_patterns_supports_on_earlier_days(server):
    for bought in ["belt"], ["tee"], ["belt"]:
        server.shop.visit("ginza", bought, times=5)
        server.shop.now += timedelta(days=1)
    answer = server.ask("/api/snapshot")[1]
    supports = zip(answer["patterns"], answer["history"]["supports"], strict=True)
    trends = {pattern["items"][0]: list(dict.fromkeys(own)) for pattern, own in supports}
    assert trends == {"belt": [1, 1 / 2, 2 / 3], "tee": [None, 1 / 2, 1 / 3]}


@pytest.mark.parametrize("engine", [True, False])
def test_lookup_equals_a_count_of_the_visits_with_or_without_an_engine(traded, engine):
    bought = [("item", code) for code in ("belt", "jeans-l", "unheard of")]
    wanted = [*bought, ("tried", "jeans-m")]
    with nullcontext(traded) if engine else served(trade.EVENTS, engine=False) as server:
        for query in [*combinations(wanted, 1), *combinations(wanted, 2)]:
            items, tried = (
                [code for key, code in query if key == own] for own in ("item", "tried")
            )
            holders = counted(bought=items, tried=tried)
            answer = server.ask(f"/api/lookup?{urlencode(query)}")[1]
            assert (answer["count"], answer["transactions"]) == (len(holders), len(trade.VISITS))
            assert answer["utility"] == sum(visit.cents(items) for visit in holders)
            assert answer["twu"] == sum(visit.cents() for visit in holders)
        assert server.ask("/api/lookup?item=4006381333931")[1]["names"] == {"belt": "Black belt"}
        assert server.ask("/api/stores")[1][0] == {"store": "ginza", "fittings": 45, "matched": 30}


@pytest.mark.parametrize("engine", [True, False])
def test_a_suggestion_is_what_goes_with_a_basket_or_a_fitting(traded, engine):
    with nullcontext(traded) if engine else served(trade.EVENTS, engine=False) as server:
        (offer,) = server.ask("/api/suggest?store=ginza&item=jeans-l&n=1")[1]
        assert (offer["item"], offer["name"]) == ("belt", "Black belt")
        assert offer["lift"] > 1
        offered = [one["item"] for one in server.ask("/api/suggest?store=ginza&tried=jeans-m")[1]]
        assert "jeans-l" in offered[:2]
        assert "jeans-m" not in offered


def test_lookup_answers_below_the_floor(server):
    server.shop.raise_alert()
    assert server.ask("/api/lookup?item=umbrella")[1]["item_utilities"] == {"umbrella": 1200}


def test_conversion_and_sizes_are_counted_over_the_window(traded):
    answer = traded.ask("/api/conversion")[1]
    rows = {row["name"]: (row["tried"], row["bought"]) for row in answer["items"]}
    assert rows == {"Jeans (M)": (120, 60), "Coat": (60, 0), "White tee": (60, 60)}
    assert answer["sizes"] == [{"style": "jeans", "tried": "M", "bought": "L", "count": 60}]


def test_a_reject_shows_its_store_and_reason_but_not_its_message(traded):
    answer = traded.ask("/api/rejects")[1]
    (reject,) = answer["latest"]
    assert (answer["count"], reject["source"], reject["store"]) == (1, "till:7", "osaka")
    assert reject["plain"] == f"The message has a field “{MARKUP}” that is not expected."
    assert "Ann" not in str(answer)


def test_a_page_that_has_an_answer_is_not_sent_it_again(traded):
    traded.view("totals", store="ginza")
    tag = traded.headers["etag"]
    assert traded.ask("/api/views/totals?store=ginza", if_none_match=tag)[0] == 304
    assert traded.ask("/api/views/totals?store=osaka", if_none_match=tag)[0] == 200


def test_metrics_are_in_the_format_of_prometheus(traded):
    families = text_string_to_metric_families(traded.ask("/metrics")[1].decode())
    samples = {(s.name, *s.labels.values()): s.value for one in families for s in one.samples}
    expected = {
        ("ready",): 1,
        ("lag_messages",): 0,
        ("events_total", "used"): len(trade.EVENTS),
        ("rejects_total",): 1,
        ("transactions_total",): len(trade.VISITS),
        ("window_transactions", "all"): len(trade.VISITS),
        ("floor", "all"): 5,
        ("fittings_matched", "ginza"): 30,
        ("alerts_active", "watch"): 0,
        ("snapshot_patterns", "all"): len(published(traded, Snapshot)[-1].patterns),
    }
    assert {key: samples[f"basketwatch_{key[0]}", *key[1:]] for key in expected} == expected


def test_readiness_follows_the_daemon_while_liveness_holds(server):
    for ready, status in [(False, 503), (True, 200), (False, 503)]:
        server.services.report(ready, 0)
        assert (server.ask("/readyz")[0], server.ask("/healthz")[0]) == (status, 200)


def test_probes_and_published_records_are_served_while_the_engine_is_busy(traded):
    with traded.shop.lock:
        for path in ("/healthz", "/readyz", "/metrics", "/api/status", "/api/snapshot", "/"):
            assert traded.ask(path)[0] == 200
        for name in ("totals", "patterns", "gaps", "value", "fittings", "resolved-alerts"):
            assert traded.view(name, store="osaka", days=14)["place"] == "osaka"


def test_acknowledging_and_snoozing_reach_the_engine(server):
    alert = server.shop.raise_alert()
    assert server.ask("/api/alerts/acknowledge", {"id": alert.id})[1]["active"][0]["acknowledged"]
    assert server.ask("/api/alerts/snooze", {"id": alert.id, "seconds": 60})[0] == 200
    (standing,) = server.shop.engine.active_alerts()
    assert standing.acknowledged
    assert standing.snoozed_until > alert.time


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("/api/lookup", None, 400, "1 to 100"),
        ("/api/lookup?" + "item=a&" * 101, None, 400, "1 to 100"),
        ("/api/lookup?item=belt&store=ginza", None, 400, "unknown parameter 'store'"),
        ("/api/lookup?item=belt&scope=mars", None, 404, "no scope 'mars'"),
        ("/api/suggest?item=belt", None, 400, "give ?store="),
        ("/api/suggest?item=belt&store=mars", None, 404, "no store 'mars'"),
        ("/api/suggest?item=belt&store=ginza&n=0", None, 400, "from 1 to 100"),
        ("/api/snapshot?scope=mars", None, 404, "no snapshot"),
        ("/api/views/nothing", None, 404, "no view 'nothing'"),
        ("/api/views/totals?shop=ginza", None, 400, "unknown field `shop`"),
        ("/api/views/totals?store=ginza&store=soho", None, 400, "given twice"),
        ("/api/views/totals?store=ginza&region=east", None, 400, "give one of"),
        ("/api/views/totals?store=ginsa", None, 400, "Did you mean 'ginza'"),
        ("/api/views/totals?region=mars", None, 404, "no store is in the region"),
        ("/api/views/totals?from=2026-03-09&to=2026-03-01", None, 400, "before its start"),
        ("/api/views/totals?from=yesterday", None, 400, "`$.from`"),
        ("/api/views/rooms", None, 400, "a single store"),
        ("/api/views/lookup?item=belt", None, 400, "`$.item[0]`"),
        ("/api/nothing", None, 404, "Not Found"),
        ("/api/alerts/acknowledge", None, 405, "Not Allowed"),
        ("/api/alerts/acknowledge", {"id": "x"}, 404, "no alert 'x'"),
        ("/api/alerts/acknowledge", {"id": 7}, 400, "Expected `str`"),
        ("/api/alerts/acknowledge", {"id": "x" * 5000}, 413, "4096 bytes"),
        ("/api/alerts/acknowledge", b"id=x", 415, "send JSON"),
        ("/api/alerts/snooze", {"id": "x", "seconds": -1}, 400, "seconds"),
        ("/api/alerts/snooze", {"id": "x", "seconds": 1e30}, 400, "seconds"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_told_what_is_wrong(traded, path, body, status, words):
    answer = traded.ask(path, body)
    assert answer[0] == status
    assert words in answer[1]["error"]


def test_with_no_engine_records_are_shown_and_answers_are_passed_on():
    with served(engine=False, control=(control := Mock())) as server:
        alert = server.shop.raise_alert()
        assert server.ask("/api/status")[1]["scopes"][0]["transactions"] == 1
        server.ask("/api/alerts/acknowledge", {"id": alert.id})
        (shown,) = server.ask("/api/alerts/snooze", {"id": alert.id, "seconds": 9})[1]["active"]
        assert control.mock_calls == [call(alert.id, None), call(alert.id, 9)]
        assert shown["acknowledged"]
        assert shown["snoozed_until"]
        server.shop.visit("ginza", ["tee"])
        wait_until(lambda: not server.view("active-alerts")["rows"][0]["snoozed_until"], "its end")
        server.shop.publish([resolved := msgspec.structs.replace(alert, state="resolved")])
        assert server.ask("/api/alerts")[1]["active"] == []
        ends = wait_until(lambda: server.ask("/api/alerts")[1]["resolved"], "its record")
        assert msgspec.convert(ends, list[Alert]) == [resolved]


def test_an_answer_that_cannot_be_kept_is_refused_and_not_shown():
    with served(control=Mock(side_effect=OSError("the disk is full"))) as server:
        status, answer = server.ask("/api/alerts/acknowledge", {"id": server.shop.raise_alert().id})
        assert (status, "the disk is full" in answer["error"]) == (503, True)
        assert not server.ask("/api/alerts")[1]["active"][0]["acknowledged"]
