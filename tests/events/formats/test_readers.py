from base64 import b64encode, urlsafe_b64encode
from datetime import datetime

import pytest

from basketwatch.events.formats.sites import MAX_NAMED
from basketwatch.events.types import Bad, Ignored, Read
from basketwatch.retail import tags
from tests.events.formats.reading import TAG, TIME, reader_of, reason, settings_of

at = datetime.fromisoformat
SITES = [
    {"reader": "R1", "antenna": 1, "store": "ginza", "zone": "fitting", "place": "room-1"},
    {"reader": "door", "store": "ginza", "zone": "exit"},
    {"reader": "door", "antenna": 4, "store": "ginza", "zone": "shelf"},
]
ANYWHERE = [{"store": "ginza"}]


def impinj(host="r1", port=1):
    tag = {"epcHex": TAG, "antennaPort": port, "peakRssiCdbm": -5250}
    return {"timestamp": TIME, "hostname": host, "tagInventoryEvent": tag}


def zebra(host="r1", port=1):
    data = {"idHex": TAG, "antenna": port, "peakRssi": -52.5, "hostName": host}
    return {"timestamp": TIME, "type": "SIMPLE", "data": data}


both = pytest.mark.parametrize("event", [impinj, zebra])


@both
def test_the_site_map_places_each_antenna(event):
    read = reader_of(format=event.__name__, sites=SITES)
    assert read(event()) == [Read("ginza", at(TIME), TAG, "fitting", "room-1", None, -52.5)]
    zones = [one.zone for one in read([event("door", 2), event("door", None), event("door", 4)])]
    assert zones == ["exit", "exit", "shelf"]


@both
def test_the_key_or_a_header_may_name_the_reader(event):
    by_key = reader_of(format=event.__name__, sites=SITES, reader="@key")
    by_header = reader_of(format=event.__name__, sites=SITES, reader="@header:Device")
    assert by_key(event(), b"door")[0].zone == "exit"
    assert by_header([event()], b"r1", [("other", b"r1"), ("device", b"door")])[0].zone == "exit"


@both
def test_a_bad_element_does_not_lose_the_others(event):
    read = reader_of(format=event.__name__, sites=SITES)
    bad, nested, good = read([event(port="left"), [], event()])
    assert "at `$[0]." in bad.reason
    assert (type(nested), type(good)) == (Bad, Read)


@both
def test_an_unmapped_antenna_is_named_and_logged_once(event, caplog):
    read = reader_of(format=event.__name__, sites=SITES)
    assert read([event(port=2)] * 3) == [Ignored("unmapped: antenna 2 of reader 'r1'")] * 3
    assert ["antenna 2 of reader 'r1'" in message for message in caplog.messages] == [True]


def test_endless_unmapped_readers_give_few_reasons_and_log_lines(caplog):
    read = reader_of(format="impinj", sites=SITES)
    reasons = {one.reason for one in read([impinj(f"r-{n}") for n in range(1000)])}
    assert len(reasons) == len(caplog.messages) == MAX_NAMED + 1


def test_heartbeats_and_status_events_are_ignored():
    status = {"timestamp": TIME, "hostname": "r1", "inventoryStatusEvent": {}}
    assert reader_of(format="impinj", sites=SITES)(status) == [Ignored("reader status")]
    events = [
        {"timestamp": TIME, "type": kind, "component": "RG", "data": {"pin": 1}}
        for kind in ("heartbeat", "gpo")
    ]
    expected = [Ignored("heartbeat"), Ignored("reader status")]
    assert reader_of(format="zebra", sites=SITES)(events) == expected


def test_a_reader_that_has_dropped_events_says_so():
    event = {"timestamp": TIME, "eventType": "overflow", "overflowEvent": {}}
    [ignored] = reader_of(format="impinj", sites=SITES)(event)
    assert "dropped events" in ignored.reason


@pytest.mark.parametrize("digits", [TAG, "000000000000000000000001", "FBFF0001"])
@pytest.mark.parametrize("encoded", [b64encode, urlsafe_b64encode])
def test_impinjs_base64_is_the_same_tag_as_its_hex(digits, encoded):
    read, epc = reader_of(format="impinj", sites=ANYWHERE), encoded(bytes.fromhex(digits)).decode()
    for spelling in (epc, epc.rstrip("=")):
        [one] = read(impinj() | {"tagInventoryEvent": {"epc": spelling}})
        assert tags.identity(one.epc) == tags.identity(digits)
    assert reason(read(impinj() | {"tagInventoryEvent": {"epc": "no!"}})) == "`epc` is not base64"


def test_another_makers_event_is_rejected_rather_than_ignored():
    assert "tagInventoryEvent" in reason(reader_of(format="impinj", sites=SITES)(zebra()))
    assert "idHex" in reason(reader_of(format="zebra", sites=SITES)(impinj()))


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ({"format": "zebra"}, "needs `sites`"),
        ({"sites": SITES}, "no use for `sites`"),
        ({"format": "zebra", "sites": SITES + SITES[:1]}, "more than once"),
        ({"format": "zebra", "sites": [{"store": "a", "zone": "fitting"}]}, "needs `place`"),
    ],
)
def test_a_site_map_that_cannot_work_is_refused(table, expected):
    with pytest.raises(ValueError, match=expected):
        settings_of(**table)


def samples(public_data, format):
    read = reader_of(format=format, sites=ANYWHERE)
    lines = (public_data / "rfid" / f"{format}.ndjson").read_bytes().splitlines()
    return [(tags.identity(one.epc), one.time, one.rssi) for line in lines for one in read(line)]


def test_impinjs_samples(public_data):
    assert samples(public_data, "impinj") == [
        ("E2801190A5021F80055817CA", at("2021-07-09T23:35:59.278428Z"), -26.5),
        ("E2C451A3A5011FA00F354693", at("2023-06-28T07:24:00.225324Z"), -57.5),
    ]


def test_zebras_samples(public_data):
    assert samples(public_data, "zebra") == [
        ("000000000000000000000343", at("2024-09-05T07:07:01.785Z"), None),
        ("E28011B0A5050076C4D7530A", at("2026-09-08T09:25:54.162Z"), -24),
    ]
