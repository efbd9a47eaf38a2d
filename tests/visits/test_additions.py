"""An exchange at a Shopify till, from the messages to the transactions and alerts."""

import json
from datetime import datetime, timedelta

import pytest

from tests.cli.commands import Replayed
from tests.conftest import ROOT

BOUGHT = datetime.fromisoformat("2026-03-01T10:15:00+09:00")
SECOND, MINUTE, HOUR, DAY = (timedelta(seconds=n) for n in (1, 60, 3600, 86400))
TAGS = {"JEANS-32": "3034257BF400B7800004CB2F", "BELT": "3066C4409047E140075BCD15"}
CATALOG = "sku,barcode\nJEANS-30,4912345678904\nJEANS-32,614141007349\nBELT,9506000134352\nCAP,\n"


def read(sku, time, reader="impinj-14-2f-f4"):
    event = {"epcHex": TAGS[sku], "antennaPort": 1, "peakRssiCdbm": -5250}
    return {"timestamp": time.isoformat(), "hostname": reader, "tagInventoryEvent": event}


def tried_and_taken(sku, paid):
    tries = [read(sku, paid - 5 * MINUTE + n * 10 * SECOND) for n in range(3)]
    return tries + [read(sku, paid + MINUTE + n * SECOND, "impinj-13-f8-f5") for n in range(2)]


def order(lines, revised=BOUGHT, id=1001, time=BOUGHT, **fields):
    """Each line is a SKU, its units and those that are left."""
    items = [
        dict(zip(("sku", "quantity", "current_quantity"), line, strict=True)) for line in lines
    ]
    times = {"created_at": time.isoformat(), "updated_at": revised.isoformat()}
    return {"id": id, "location_id": 487838322, "line_items": items} | times | fields


@pytest.fixture
def replay(tmp_path):
    """Gives the visits but for the caps that keep the till busy, and the kinds of alert."""
    config = (ROOT / "config" / "impinj-shopify.toml").read_text().partition("# It fires")[0]
    (tmp_path / "config.toml").write_text(config)
    (tmp_path / "catalog.csv").write_text(CATALOG)

    def replay(first, later, exchanged):
        times = [BOUGHT + n * HOUR / 2 for n in range(1, 2 * int((exchanged - BOUGHT) / HOUR) - 1)]
        times += [exchanged + n * 10 * MINUTE for n in range(-2, 7)]
        caps = [order([("CAP", 1, 1)], time, id, time) for id, time in enumerate(times, 1)]
        files = {
            "impinj.jsonl": tried_and_taken("BELT", BOUGHT)
            + tried_and_taken("JEANS-32", exchanged),
            "shopify.jsonl": [order([("BELT", 1, 1), *first]), *caps[:-7], *later, *caps[-7:]],
        }
        for name, messages in files.items():
            (tmp_path / name).write_text("\n".join(map(json.dumps, messages)))
        paths = [tmp_path / name for name in files]
        replayed = Replayed(tmp_path / "out", *paths, "--config", tmp_path / "config.toml")
        visits = [(t["items"], t["tried"]) for t in replayed.transactions if t["items"] != ["CAP"]]
        return sorted(visits), {alert["kind"] for alert in replayed.alerts}

    return replay


BOTH = ["BELT", "JEANS-32"]
EXCHANGE = [("BELT", 1, 1), ("JEANS-30", 1, 0), ("JEANS-32", 1, 1)]


@pytest.mark.parametrize("after", [2 * HOUR, 2 * DAY])
@pytest.mark.parametrize(
    ("first", "then"),
    [
        ([("JEANS-30", 1, 1)], EXCHANGE[1:]),
        ([("JEANS-32", 1, 1)], [("JEANS-32", 1, 0), ("JEANS-32", 1, 1)]),
        ([("JEANS-32", 1, 1)], [("JEANS-32", 2, 2)]),
    ],
)
def test_what_a_revision_adds_was_tried_and_paid_for_then(replay, first, then, after):
    lines, time = [("BELT", 1, 1), *then], BOUGHT + after
    exchange, stale = order(lines, time), order([("BELT", 1, 1), *first])
    later = [exchange, stale, exchange, order(lines, time + HOUR, note="a later change")]
    assert replay(first, later, time) == ([(BOTH, BOTH)], set())


@pytest.mark.parametrize("after", [2 * HOUR, 2 * DAY])
def test_a_return_pays_for_nothing(replay, after):
    time = BOUGHT + after
    first = [("JEANS-30", 1, 1), ("JEANS-32", 1, 1)]
    visits, alerts = replay(first, [order(EXCHANGE, time)], time)
    assert (visits, alerts) == ([([], ["JEANS-32"]), (BOTH, ["BELT"])], {"unsold_exit"})


def test_goods_that_are_picked_up_days_later_leave_paid(replay):
    time, first = BOUGHT + 2 * DAY, [("JEANS-32", 1, 1)]
    picked_up = order([("BELT", 1, 1), *first], time, fulfillments=[{"created_at": str(time)}])
    assert replay(first, [picked_up], time)[1] == set()


@pytest.mark.parametrize(
    "undone", [{"cancelled_at": "now"}, {"line_items": [{"sku": "BELT", "current_quantity": 0}]}]
)
def test_an_order_that_is_undone_frees_the_fitting_of_its_exchange(replay, undone):
    time = BOUGHT + 2 * DAY
    later = [order(EXCHANGE, time), order([], time + HOUR, **undone)]
    visits, _ = replay([("JEANS-30", 1, 1)], later, time)
    assert visits == [([], ["BELT"]), ([], ["JEANS-32"])]


def test_an_exchange_on_an_order_that_has_left_the_window_raises_no_alert(replay):
    time = BOUGHT + 40 * DAY
    others = [order([("CAP", 1, 1)], time, id) for id in range(9000, 9020)]
    assert replay([("JEANS-30", 1, 1)], [order(EXCHANGE, time), *others], time)[1] == set()
