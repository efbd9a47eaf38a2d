"""Rows into receipts and reads, JSON files into messages, and all of them into one order."""

import csv
import gzip
import json
from collections import Counter
from datetime import UTC, datetime
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from basketwatch.config import load
from basketwatch.events.formats.settings import InputSettings, Site
from basketwatch.events.types import MAX_LINES, Bad, Ignored, Read, Sale, Void
from basketwatch.files.batches import Batch, Origin, merged
from tests.conftest import ROOT
from tests.files.reading import Reading


def receipts(reading):
    return [(s.store, s.id, "".join(line.item for line in s.lines)) for s in reading.events]


def test_a_number_at_another_store_or_till_or_on_another_day_is_another_receipt(saved):
    rows = [
        "1,ginza,1,2026-03-01 23:59,a",
        "1,ginza,1,2026-03-02 00:01,b",
        "1,umeda,1,2026-03-02 09:00,c",
        "2,ginza,1,2026-03-02 10:00,d",
        "2,ginza,2,2026-03-02 10:01,e",
        "1,ginza,1,2026-03-02 11:00,f",
    ]
    reading = Reading(saved("\n".join(["receipt,store,till,time,item", *reversed(rows)])))
    assert receipts(reading) == [
        ("ginza", "1", "ab"),
        ("umeda", "1", "c"),
        ("ginza", "1/2", "d"),
        ("ginza", "2/2", "e"),
        ("ginza", "1@2026-03-02T11:00Z", "f"),
    ]
    assert "kept apart" in reading.told


def test_overlapping_exports_count_a_receipt_once_and_join_one_that_is_cut(saved):
    def export(*lines):
        return saved("receipt,item,date\n" + "".join(f"{line},2026-03-01\n" for line in lines))

    reading = Reading(export("1,a", "1,a", "1,b", "2,c"), export("1,b", "1,a", "1,a", "2,d"))
    assert receipts(reading) == [("main", "1", "aab"), ("main", "2", "cd")]


def test_a_shopify_export_names_the_order_on_every_line_and_the_rest_on_the_first(saved):
    path = saved(
        "Name,Email,Paid at,Currency,Total,Created at,Lineitem quantity,Lineitem name,"
        "Lineitem price,Lineitem sku,Id,Location,Cancelled at\n"
        "#1001,a@example.com,,USD,30,2026-03-01 10:00:00 -0500,2,Cap,5.00,C1,450789469,Soho\n"
        "#1001,a@example.com,,,,2026-03-01 10:00:00 -0500,1,Belt,20.00,B1,,\n"
        "#1002,,,USD,25,2026-03-02 10:00:00 -0500,1,Cap,5.00,C1,450789470,Soho,2026-03-03\n"
        "#1002,,,,,2026-03-02 10:00:00 -0500,1,Belt,20.00,B1,,,\n"
    )
    sale, cancelled = Reading(path).events
    assert [line.quantity for line in cancelled.lines] == [0, 0]
    assert (sale.id, sale.store, sale.currency, sale.time.hour) == ("#1001", "Soho", "USD", 15)
    assert [(line.item, line.amount) for line in sale.lines] == [("B1", 20), ("C1", 10)]


def test_a_class_is_taken_from_the_column_of_its_name(saved):
    path = saved("receipt,item,date,Sales Channel\n1,a,2026-03-01,web\n")
    assert Reading(path, by=("sales_channel",)).events[0].attributes == {"sales_channel": "web"}
    with pytest.raises(ValueError, match="no column 'country' to take classes from"):
        Reading(path, by=("country",))


def test_a_receipt_of_two_classes_is_pointed_out_and_one_of_two_currencies_is_refused(saved):
    rows = ["1,a,hats,EUR", "1,b,belts,eur", "2,a,hats,EUR", "2,b,hats,JPY"]
    path = saved("receipt,item,aisle,currency,date\n" + "".join(f"{r},2026-03-01\n" for r in rows))
    reading = Reading(path, by=("aisle",))
    assert "several values of aisle" in reading.told
    assert reading.reasons == ["the receipt is in two currencies"] * 2
    assert [sale.attributes for sale in reading.events[2:]] == [{"aisle": "belts"}]


def test_a_receipt_past_the_limit_of_lines_is_refused(saved):
    reading = Reading(saved("receipt,item,date\n" + "1,a,2026-03-01\n" * (MAX_LINES + 1)))
    assert reading.reasons == ["the receipt has more than the limit of 10,000 lines"]


def test_a_table_of_reads_has_zones_or_takes_them_from_the_sites(saved):
    time = datetime(2026, 3, 1, 10, tzinfo=UTC)
    zoned = "EPC,Time,Store,Zone,Room,RSSI\nA1,2026-03-01 10:00,ginza,Fitting,2,-52.5\n"
    reading = Reading(saved(zoned + "A1,2026-03-01 10:00,ginza,attic,,\n"))
    assert reading.events[1:] == [Read("ginza", time, "A1", "fitting", "2", None, -52.5)]
    assert reading.reasons[0].startswith("the zone is 'attic'")

    path = saved("epc,time,antenna,rssi\nA1,1772359200,1,-525\nA2,1772359200,2,-600\n")
    sites = [{"store": "ginza", "antenna": 1, "zone": "shelf"}]
    assert Reading(path, sites=sites).events == [
        Read("ginza", time, "A1", "shelf", rssi=-52.5),
        Ignored("unmapped: antenna 2 of an unnamed reader"),
    ]


def void(number, day=1):
    time = f"2026-03-{day:02}T10:{number:02}:00Z"
    return {"type": "void", "id": str(number), "store": "ginza", "time": time}


VOIDS = [void(1), void(2), void(3)]
LINES = "".join(json.dumps(event) + "\n" for event in VOIDS)
JSON_FILES = {
    "lines": LINES,
    "lines from Windows": "\ufeff" + LINES.replace("\n", "\r\n").strip(),
    "lines in gzip": gzip.compress(LINES.encode()),
    "arrays in lines": json.dumps(VOIDS[:2]) + "\n" + json.dumps(VOIDS[2:]),
    "one array, newest first": json.dumps(VOIDS[::-1]),
    "an indented array": json.dumps(VOIDS, indent=2),
    "an array with an event a line": "[" + LINES.strip().replace("\n", ",\n") + "]",
    "indented events, one after another": "\n".join(json.dumps(e, indent=2) for e in VOIDS),
    "events that are wrapped": LINES.replace(', "time"', ',\n "time"'),
}


@pytest.mark.parametrize("how", JSON_FILES)
def test_json_is_read_as_lines_or_as_documents(saved, how):
    reading = Reading(saved(JSON_FILES[how], "events"))
    assert [event.id for event in reading.events] == ["1", "2", "3"]
    assert reading.share == pytest.approx(1)


@pytest.mark.parametrize("bad", [b'{"type": "void",', b"[1, 2", b"\xff\x00\x01", b"no JSON"])
def test_a_bad_first_line_loses_no_other(saved, bad):
    reading = Reading(saved(bad + b"\n" + LINES.encode(), "events.jsonl"))
    assert list(map(type, reading.events)) == [Bad, Void, Void, Void]
    assert reading.origins[0].original == bad
    assert reading.origins[3].source.endswith("events.jsonl:4")


def test_a_file_takes_the_format_of_the_first_input_that_matches_its_name(saved):
    document = {"type": "ObjectEvent", "eventTime": "2026-03-01T10:00:00Z", "action": "OBSERVE"}
    document["epcList"] = ["urn:epc:id:sgtin:0614141.000734.1"]
    epcis = InputSettings(files="gs1-*.json", format="epcis", sites=(Site("ginza"),))
    files = saved(gzip.compress(json.dumps(document).encode()), "gs1-1.json.gz"), saved(LINES)
    reading = Reading(*files, inputs=[InputSettings(topic="other"), epcis])
    assert list(map(type, reading.events)) == [Read, Void, Void, Void]
    assert [origin.input for origin in reading.origins[:2]] == [epcis, None]


def test_json_and_tables_are_merged_by_time_and_a_wrong_clock_holds_nothing_up(saved):
    events = "\n".join(map(json.dumps, [void(1), void(9, day=28), void(3), void(5)]))
    table = "receipt,item,time\n4,a,2026-03-01 10:04\n2,a,2026-03-01 10:02\n6,a,2026-03-01 10:06\n"
    reading = Reading(saved(events, "voids.jsonl"), saved(table))
    assert "".join(event.id for event in reading.events) == "1923456"


@given(st.lists(st.lists(st.integers(1, 30), max_size=12), max_size=5), st.integers(1, 5))
def test_streams_merge_as_a_sort_would_and_keep_their_origins(seconds, size):
    def stream(events):
        for low in range(0, len(events), size):
            run = events[low : low + size]
            yield Batch(run, lambda at, run=run: Origin(run[at].id, b""), len(run))

    files = [
        [Void(f"{file}:{at}", "s", datetime.fromtimestamp(t, UTC)) for at, t in enumerate(times)]
        for file, times in enumerate(map(sorted, seconds))
    ]
    batches = list(merged([partial(stream, events) for events in files]))
    events = [event for batch in batches for event in batch.events]
    assert [event.time for event in events] == sorted(e.time for file in files for e in file)
    for number, file in enumerate(files):
        assert [event for event in events if event.id.startswith(f"{number}:")] == file
    origins = [batch.origin(at).source for batch in batches for at in range(len(batch.events))]
    assert origins == [event.id for event in events]


@pytest.mark.parametrize("name", ["nedap-1.csv", "nedap-2.csv"])
def test_nedaps_reads_are_all_read(public_data, name):
    path = public_data / "rfid" / name
    rows = sorted(csv.DictReader(path.read_text().splitlines()), key=lambda row: float(row["time"]))
    reads = Reading(path, sites=[{"store": "lab", "zone": "shelf"}]).events
    assert Counter((r.epc, r.rssi) for r in reads) == Counter(
        (row["epc"], int(row["rssi"]) / 10) for row in rows
    )
    times = [read.time.timestamp() for read in reads]
    assert times == pytest.approx([float(row["time"]) for row in rows], abs=2e-6, rel=0)


@pytest.mark.parametrize(
    ("pattern", "format", "kind"),
    [
        ("rfid/impinj.ndjson", "impinj", Read),
        ("rfid/zebra.ndjson", "zebra", Read),
        ("epcis", "epcis", Read),
        ("pos-api/shopify-*.json", "shopify", Sale),
        ("pos-api/square-*", "square", Sale),
    ],
)
def test_every_public_message_is_read_or_ignored_with_a_reason(public_data, pattern, format, kind):
    if kind is Sale:
        inputs = load(ROOT / "config" / f"{format}.toml").inputs
    else:
        inputs = [InputSettings(files="*", format=format, sites=(Site("lab"),))]
    reading = Reading(public_data / pattern, inputs=inputs)
    refused = [
        o.source for o, e in zip(reading.origins, reading.events, strict=True) if type(e) is Bad
    ]
    assert all("JSON-Schema" in source for source in refused)
    assert kind in set(map(type, reading.events))
    read = {
        origin.source.rpartition("#")[0] or origin.source.rpartition(":")[0]
        for origin in reading.origins
    }
    matched = public_data.glob(f"{pattern}/**/*" if pattern == "epcis" else pattern)
    assert all(str(p) in read or str(p) in reading.told for p in matched if p.is_file())
