import gzip
import json
from itertools import combinations
from unittest.mock import Mock, call
from urllib.parse import urlencode

import msgspec
import pytest
from prometheus_client.parser import text_string_to_metric_families

from basketwatch.engine.output import Transaction
from basketwatch.engine.snapshot import Snapshot
from tests.web.shop import MARKUP, served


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


def test_lookup_of_any_itemset_equals_a_count_of_the_transactions(traded):
    visits = published(traded, Transaction)
    bought = [("item", code) for code in ("belt", "jeans-l", "-formula", "unheard of")]
    wanted = [*bought, ("tried", "jeans-m"), ("tried", "coat")]
    counts = set()
    for query in [*combinations(wanted, 1), *combinations(wanted, 2), *combinations(wanted, 3)]:
        holders = [
            visit
            for visit in visits
            if all(code in (visit.items if key == "item" else visit.tried) for key, code in query)
        ]
        answer = traded.ask(f"/api/lookup?{urlencode(query)}")[1]
        assert answer["count"] == len(holders)
        assert answer["utility"] == 1000 * len(holders) * sum(key == "item" for key, _ in query)
        assert answer["twu"] == sum(sum(visit.utilities) for visit in holders)
        counts.add(answer["count"])
    assert counts == {0, 4, 8}


def test_lookup_answers_below_the_floor(server):
    server.shop.raise_alert()
    assert server.ask("/api/lookup?item=umbrella")[1]["item_utilities"] == {"umbrella": 1000}


def test_conversion_sizes_and_stores_are_counted_over_the_window(traded):
    answer = traded.ask("/api/conversion")[1]
    rows = {row["name"]: (row["tried"], row["bought"]) for row in answer["items"]}
    assert rows == {"Jeans (M)": (8, 0), "Shirt": (8, 8), "coat": (8, 0)}
    assert answer["sizes"] == [{"style": "jeans", "tried": "M", "bought": "L", "count": 4}]
    assert traded.ask("/api/stores")[1] == [
        {"store": "ginza", "fittings": 12, "matched": 8},
        {"store": "osaka", "fittings": 4, "matched": 0},
    ]


def test_a_reject_shows_its_reason_but_not_its_message(traded):
    reject = {"source": "till:7", "reason": f"not JSON: {MARKUP}"}
    assert traded.ask("/api/rejects")[1] == {"count": 1, "latest": [reject]}


def test_metrics_are_in_the_format_of_prometheus(traded):
    families = text_string_to_metric_families(traded.ask("/metrics")[1].decode())
    samples = {(s.name, *s.labels.values()): s.value for one in families for s in one.samples}
    expected = {
        ("ready",): 1,
        ("lag_messages",): 42,
        ("events_total", "rejected"): 1,
        ("transactions_total",): 36,
        ("window_transactions", "all"): 36,
        ("floor", "all"): 3,
        ("fittings_matched", "ginza"): 8,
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
            assert traded.ask_at_once(path)[0] == 200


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
        ("/api/snapshot?scope=mars", None, 404, "no snapshot"),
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
        server.shop.trade()
        alert = server.shop.raise_alert()
        assert server.ask("/api/status")[1]["scopes"][0]["transactions"] == 37
        assert server.ask("/api/lookup?item=belt")[0] == 501
        server.ask("/api/alerts/acknowledge", {"id": alert.id})
        (shown,) = server.ask("/api/alerts/snooze", {"id": alert.id, "seconds": 9})[1]["active"]
        assert control.mock_calls == [call(alert.id, None), call(alert.id, 9)]
        assert shown["acknowledged"]
        assert shown["snoozed_until"]
        server.shop.settle()
        assert server.ask("/api/alerts")[1]["active"][0]["snoozed_until"] is None
        server.services.show([msgspec.structs.replace(alert, state="resolved")])
        answer = server.ask("/api/alerts")[1]
        assert (answer["active"], len(answer["resolved"])) == ([], 1)


def test_an_answer_that_cannot_be_kept_is_refused_and_not_shown():
    with served(control=Mock(side_effect=OSError("the disk is full"))) as server:
        status, answer = server.ask("/api/alerts/acknowledge", {"id": server.shop.raise_alert().id})
        assert (status, "the disk is full" in answer["error"]) == (503, True)
        assert not server.ask("/api/alerts")[1]["active"][0]["acknowledged"]
