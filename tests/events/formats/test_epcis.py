import json
from datetime import datetime
from itertools import permutations

import pytest

from basketwatch.events.types import Bad, Ignored, Read
from tests.events.formats.reading import TIME, baskets, reader_of, reason, transactions

STORE, ROOM, TILL = (f"urn:epc:id:sgln:0614141.00777.{n}" for n in (0, 1, 2))
JEANS, BELT = "urn:epc:id:sgtin:0614141.000734.1", "https://id.gs1.org/01/09506000134352/21/7"
JEANS_GTIN, BELT_GTIN = "00614141007349", "09506000134352"
SEEN = {
    "type": "ObjectEvent",
    "action": "OBSERVE",
    "eventTime": TIME,
    "epcList": [JEANS],
    "readPoint": {"id": ROOM},
}
SOLD = SEEN | {"bizStep": "retail_selling", "readPoint": {"id": TILL}, "eventID": "urn:uuid:1"}
RECEIPT = {"bizTransactionList": [{"bizTransaction": "urn:epcglobal:cbv:bt:0614141000005:r-1"}]}
WRONG = {"errorDeclaration": {"declarationTime": "2026-03-02T00:00:00Z"}}
SITES = [
    {"reader": ROOM, "store": "ginza", "zone": "fitting", "place": "room-1"},
    {"reader": STORE, "store": "ginza"},
]
read, unmapped = reader_of(format="epcis", sites=SITES), reader_of(format="epcis")


@pytest.mark.parametrize(
    "message",
    [
        SEEN,
        [SEEN],
        {"type": "EPCISDocument", "epcisBody": {"eventList": [SEEN]}},
        {"epcisBody": {"queryResults": {"resultsBody": {"eventList": [SEEN]}}}},
        {"resultsBody": {"eventList": [SEEN]}},
    ],
)
def test_an_observation_is_a_read_in_any_wrapping(message):
    time = datetime.fromisoformat(TIME)
    assert read(message) == [Read("ginza", time, JEANS, "fitting", "room-1")]


@pytest.mark.parametrize(
    "step",
    [
        {"bizStep": "urn:epcglobal:cbv:bizstep:retail_selling"},
        {"bizStep": "https://ref.gs1.org/cbv/BizStep-retail_selling", "action": "DELETE"},
        {"bizStep": None, "disposition": "retail_sold"},
        {"type": "TransactionEvent", "action": "ADD"},
    ],
)
def test_a_retail_sale_is_a_receipt_however_it_is_spelt(step):
    counted = {"quantityList": [{"epcClass": "urn:epc:idpat:sgtin:9506000.013435.*"}]}
    assert baskets(unmapped(SOLD | step | counted)) == {"urn:uuid:1": (JEANS_GTIN, BELT_GTIN)}


def test_extensions_give_the_signal_strength_and_the_price_of_each_piece():
    extended = reader_of(format="epcis", sites=SITES, extensions={"rssi": "a:r", "price": "a:p"})
    counted = {"quantityList": [{"epcClass": "belt", "quantity": 3}], "bizLocation": {"id": STORE}}
    events = [SEEN | {"a:r": -52.5}, SOLD | counted | {"a:p": "0.10", "price": "no extension"}]
    (seen, sale), (plain, unpriced) = extended(events), read(events)
    assert (seen.rssi, [str(line.amount) for line in sale.lines]) == (-52.5, ["0.10", "0.30"])
    assert (plain.rssi, [line.amount for line in unpriced.lines]) == (None, [None, None])


def test_a_sold_tag_that_is_seen_again_is_no_sale():
    [decoded] = read(SEEN | {"bizStep": "entering_exiting", "disposition": "retail_sold"})
    assert isinstance(decoded, Read)


def test_a_sales_store_is_from_the_site_map_or_else_its_location():
    assert read(SOLD | {"bizLocation": {"id": STORE}})[0].store == "ginza"
    assert unmapped(SOLD)[0].store == STORE
    assert TILL in reason(read(SOLD))


def test_the_events_of_one_business_transaction_are_one_receipt():
    belt = SOLD | RECEIPT | {"epcList": [BELT], "eventID": "urn:uuid:2"}
    events = unmapped(SOLD | RECEIPT) + unmapped(belt) + unmapped(belt)
    assert baskets(events) == {"r-1": (JEANS_GTIN, BELT_GTIN)}


@pytest.mark.parametrize("ids", [{}, {"eventID": None}, RECEIPT, RECEIPT | {"eventID": None}])
def test_an_error_declaration_takes_a_sale_back_and_lets_its_correction_stand(ids):
    sale = SOLD | ids
    correction = sale | {"epcList": [BELT], "eventID": sale["eventID"] and "urn:uuid:2"}
    assert baskets(unmapped(sale) + unmapped(sale | WRONG)) == {}
    for events in ([sale, sale | WRONG, correction], [sale | WRONG, correction, sale]):
        assert list(baskets(unmapped(events)).values()) == [(BELT_GTIN,)]


@pytest.mark.parametrize("receipt", [{}, RECEIPT])
@pytest.mark.parametrize("ids", ["aab", "acb", None])
@pytest.mark.parametrize("change", [{"a:p": 59}, {"a:cashier": "7"}])
def test_a_correction_of_any_field_stands_in_any_order_and_however_often(receipt, ids, change):
    priced = reader_of(format="epcis", extensions={"price": "a:p"})
    sale = SOLD | receipt | {"a:p": 590}
    respelt = {"bizStep": "cbv:BizStep-retail_selling", "a:p": 590.0, "recordTime": TIME}
    events = [sale, sale | WRONG | respelt | {"eventTime": "2026-03-01T01:15:00Z"}, sale | change]
    for position, event in enumerate(events):
        event["eventID"] = ids and f"ni:///sha-256;{ids[position]}"
    for order in permutations(events):
        decoded = [one for event in order for one in priced(event)]
        [standing] = transactions(decoded + decoded).values()
        assert standing.utilities == (100 * (sale | change)["a:p"],)


@pytest.mark.parametrize("receipt", [{}, RECEIPT])
def test_a_sale_that_version_0_1_0_stored_can_be_declared_wrong(receipt):
    sale = SOLD | receipt | {"eventID": None}
    [stored] = unmapped(sale)
    setattr(stored, "part" if receipt else "id", "4bde1445df2bb6bd4a4fea6c")
    assert baskets([stored, *unmapped(sale | WRONG)]) == {}


def test_a_bad_event_does_not_lose_the_others():
    bad, good = read({"epcisBody": {"eventList": [SEEN | {"eventTime": "noon"}, SEEN]}})
    assert bad.reason.endswith("at `$.epcisBody.eventList[0].eventTime`")
    assert isinstance(good, Read)
    assert "eventList" in reason(read({"order": {}}))


def test_gs1s_examples_hold_no_sale_and_give_their_observations(public_data):
    everywhere, paths = reader_of(format="epcis", sites=[{"store": "a"}]), []
    for path in (public_data / "epcis").rglob("*.jsonld"):
        body = json.loads(path.read_bytes())["epcisBody"]
        listed = body.get("queryResults", {}).get("resultsBody", body)["eventList"]
        expected = [
            (epc, datetime.fromisoformat(event["eventTime"]))
            for event in listed
            if (event["type"], event.get("action")) == ("ObjectEvent", "OBSERVE")
            and "errorDeclaration" not in event
            for epc in event.get("epcList", [])
        ]
        decoded = everywhere(path.read_bytes())
        assert not any(isinstance(one, Bad) for one in decoded), path
        assert [(one.epc, one.time) for one in decoded if isinstance(one, Read)] == expected, path
        assert list(map(type, unmapped(path.read_bytes()))) == [Ignored] * len(listed), path
        paths.append(path)
    assert len(paths) > 40
