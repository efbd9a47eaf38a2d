import json
from datetime import datetime
from decimal import Decimal
from uuid import UUID

import pytest

from basketwatch.events.types import Line, Sale, Void
from scripts.benchmarks.rendering import framed
from tests.events.formats.reading import TIME, reader_of, reason


def record(name, **fields):
    listed = [{"name": field, "type": kind} for field, kind in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


WHEN = datetime.fromisoformat(TIME)
MONEY = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
ROW = record("Row", sku="long", count="double", sum=["null", MONEY])
ORDER = record(
    "Order",
    no={"type": "string", "logicalType": "uuid"},
    at={"type": "long", "logicalType": "timestamp-millis"},
    rows={"type": "array", "items": ROW},
)
MAPPING = {"id": "no", "store": "=ginza", "time": "at", "lines": "rows"}
MAPPING |= {"item": "sku", "quantity": "count", "amount": "sum"}
ROWS = [{"sku": 7, "count": 0.1, "sum": Decimal("59.10")}, {"sku": 8, "count": 1, "sum": None}]
RECORD = {"no": UUID(int=1), "at": WHEN, "rows": ROWS}
MESSAGE = framed(ORDER, RECORD)
LINES = [Line("7", Decimal("0.1"), Decimal("59.10")), Line("8", Decimal(1))]
SALE = Sale(str(UUID(int=1)), "ginza", WHEN, LINES)


def avro(fetch_schema, **changes):
    mapping = MAPPING | changes
    return reader_of(None, fetch_schema, format="avro", mapping=mapping, schemas={1: "unread"})


def under(*schemas, **changes):
    return avro(lambda id: list(map(json.dumps, schemas)), **changes)


def test_a_record_goes_through_the_mapping_with_its_logical_types():
    assert under(ORDER)(MESSAGE) == [SALE]


@pytest.mark.parametrize(
    "header",
    [
        ("__value_schema_id", b"\0\0\0\0\7"),
        ("__value_schema_id", b"\1" + UUID(int=7).bytes),
        ("apicurio.value.contentId", (7).to_bytes(8)),
        ("apicurio.value.globalId", (7).to_bytes(8)),
    ],
)
def test_the_schemas_id_may_be_in_a_header(header):
    read = avro({7: [json.dumps(ORDER)], UUID(int=7): [json.dumps(ORDER)]}.__getitem__)
    assert read(MESSAGE[5:], None, [("trace", None), header]) == [SALE]


@pytest.mark.parametrize(
    ("schema", "key", "path", "id"),
    [
        ("string", "r-1", "@key", "r-1"),
        ("long", 1001, "@key", "1001"),
        (record("Key", no="int"), {"no": 1001}, "@key", "1001"),
        (record("Key", till="string", no="int"), {"till": "a", "no": 1}, "@key", "a/1"),
        (record("Key", till="string", no="int"), {"till": "a", "no": 1}, "@key.no", "1"),
    ],
)
def test_a_key_is_read_by_its_own_schema(schema, key, path, id):
    read = avro(lambda id: [json.dumps(schema if id == 2 else ORDER)], id=path)
    front, datum = b"\0\0\0\0\2", framed(schema, key)[5:]
    assert read(MESSAGE, front + datum)[0].id == id
    assert read(MESSAGE, datum, [("__key_schema_id", front)])[0].id == id
    assert reason(read(MESSAGE, front)).startswith("the key: ")


def test_a_key_without_a_schema_is_text():
    assert under(ORDER, id="@key")(MESSAGE, b"r-1")[0].id == "r-1"
    assert under(ORDER, id="@key.no")(MESSAGE, b'{"no": 7}')[0].id == "7"


@pytest.mark.parametrize("by_reference", [True, False])
def test_the_records_of_a_union_are_told_apart_by_their_type(by_reference):
    undo = ORDER | {"name": "shop.Undo", "fields": ORDER["fields"][:2]}
    schemas = [ORDER, undo, ["Order", "shop.Undo"]] if by_reference else [[ORDER, undo]]
    read = under(*schemas, void_if={"@type": "Undo"})
    assert read(framed([ORDER, undo], ("Order", RECORD))) == [SALE]
    assert read(framed([ORDER, undo], ("shop.Undo", RECORD))) == [Void(SALE.id, "ginza", WHEN)]


SECONDS, WALL_CLOCK = int(WHEN.timestamp()), int(WHEN.timestamp()) + 9 * 3600


@pytest.mark.parametrize(
    ("mark", "count", "options"),
    [
        ({"logicalType": "timestamp-nanos"}, SECONDS * 10**9, {}),
        ({"logicalType": "local-timestamp-millis"}, WALL_CLOCK * 10**3, {}),
        ({"connect.name": "io.debezium.time.Timestamp"}, WALL_CLOCK * 10**3, {}),
        ({"connect.name": "io.debezium.time.MicroTimestamp"}, WALL_CLOCK * 10**6, {}),
        ({"connect.name": "io.debezium.time.NanoTimestamp"}, WALL_CLOCK * 10**9, {}),
        ({"connect.name": "io.debezium.time.Timestamp"}, SECONDS * 10**3, {"time_unit": "ms"}),
    ],
)
def test_a_time_in_a_union_is_read_by_its_logical_type_or_debeziums_name(mark, count, options):
    def order(time):
        return record("Order", no="int", at=["null", time], rows={"type": "array", "items": ROW})

    message = framed(order("long"), {"no": 1, "at": count, "rows": []})
    assert under(order({"type": "long"} | mark), **options)(message)[0].time == WHEN


def test_debeziums_decimals_have_a_scale_of_their_own_or_a_negative_one():
    def order(count, total):
        row = record("Row", sku="long", tax=["null", total], sum=["null", "Scaled"], count=count)
        return record("Order", no="int", at="string", rows=row)

    scaled = record("Scaled", scale="int", value="bytes")
    row = {"sku": 7, "tax": None, "sum": {"scale": 3, "value": b"\xff\x00"}, "count": b"\2"}
    message = framed(order("bytes", scaled), {"no": 1, "at": TIME, "rows": row})
    marked = scaled | {"connect.name": "io.debezium.data.VariableScaleDecimal"}
    [sale] = under(order(MONEY | {"scale": -2}, marked))(message)
    assert sale.lines == [Line("7", Decimal(200), Decimal("-0.256"))]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (b'{"no": 1}', "wire format"),
        (MESSAGE[:3], "wire format"),
        (MESSAGE[:-3], "not a record of Avro schema 1"),
        (MESSAGE + b"\0", "left over"),
        (MESSAGE.replace(b"\x04\x17\x16", b"\x82\x01" + b"\x11" * 65), "limit of 64 bytes"),
    ],
)
def test_bytes_that_do_not_fit_the_schema_are_rejected(message, expected):
    assert expected in reason(under(ORDER)(message))


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        ({"type": "recrod"}, "not valid Avro"),
        (record("Link", next=["null", "Link"]), "Link holds itself"),
        (record("Many", all={"type": "array", "items": record("None", a="null")}), "of nothing"),
    ],
)
def test_a_schema_that_is_invalid_or_unbounded_is_refused(schema, expected):
    assert expected in reason(under(schema)(MESSAGE))
