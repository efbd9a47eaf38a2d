"""In every format, what is past a limit is rejected with a reason that names the limit."""

from math import inf

import pytest

from basketwatch.events.formats import limits
from basketwatch.events.types import MAX_LINES, MAX_TEXT
from tests.events.formats import test_avro, test_epcis, test_mapping, test_native, test_readers
from tests.events.formats.reading import assembly_of, reason
from tests.events.formats.test_mutations import CASES

LONG = "x" * (MAX_TEXT + 1)
SALE, SOLD = test_native.SALE, test_epcis.SOLD


def priced(price):
    return test_mapping.order(line_items=[{"sku": "a", "price": price}])


def avro(times=1, **row):
    rows = [test_avro.ROWS[0] | row] * times
    return test_avro.framed(test_avro.ORDER, test_avro.RECORD | {"rows": rows})


@pytest.mark.parametrize("name", CASES)
def test_a_message_that_is_too_large(name):
    assert "limit of 16,777,216 bytes" in reason(CASES[name][0](bytes(limits.MAX_MESSAGE + 1)))


@pytest.mark.parametrize("name", sorted(CASES.keys() - {"avro"}))
def test_json_that_is_too_deep_or_has_too_many_events(name):
    read = CASES[name][0]
    assert "limit of 200 levels" in reason(read(b'{"a":' * 201 + b"0" + b"}" * 201))
    assert "limit of 100,000 events" in reason(read([0] * (limits.MAX_EVENTS + 1)))


@pytest.mark.parametrize(
    ("name", "message", "expected"),
    [
        ("native", SALE | {"lines": [{"item": "a"}] * (MAX_LINES + 1)}, "limit of 10,000 lines"),
        ("shopify", test_mapping.order(*"a" * (MAX_LINES + 1)), "limit of 10,000 lines"),
        ("epcis", SOLD | {"epcList": ["a"] * (MAX_LINES + 1)}, "limit of 10,000 lines"),
        ("avro", avro(times=MAX_LINES + 1), "limit of 10,000 lines"),
        ("epcis", [test_epcis.SEEN | {"epcList": ["a"] * 60_000}] * 2, "limit of 100,000 events"),
        ("native", SALE | {"id": LONG}, "<= 256"),
        ("shopify", test_mapping.order(LONG), "<= 256"),
        ("epcis", SOLD | {"epcList": [LONG]}, "<= 256"),
        ("impinj", test_readers.impinj(LONG), "limit of 256 characters"),
        ("zebra", test_readers.zebra() | {"data": {"idHex": LONG}}, "<= 256"),
        ("native", SALE | {"lines": [{"item": "a", "amount": "1e999"}]}, "1,000,000,000,000"),
        ("native", SALE | {"lines": [{"item": "a", "amount": 10**11}]}, "1,000,000,000,000"),
        ("shopify", priced("1e13"), "1,000,000,000,000"),
        ("shopify", priced("1e999999999"), "limit of 1e+30"),
        ("avro", avro(count=1e13), "1,000,000,000,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_lines_text_and_amounts(name, message, expected):
    assembly, _ = assembly_of([])
    [(_, why)] = assembly.feed(CASES[name][0](message), inf)
    assert expected in why
