"""Whatever becomes of a message, it is accounted for, and neither decoder nor assembly raises."""

import json
from copy import deepcopy
from datetime import datetime
from random import Random

import pytest

from basketwatch.events.formats.native import encode
from basketwatch.events.types import Bad
from scripts.benchmarks.rendering import READ_MAPPING
from tests.events.formats import test_avro, test_epcis, test_mapping, test_native, test_readers
from tests.events.formats.reading import TAG, TIME, assembly_of, reader_of

ROUNDS = 3000
ODD_VALUES = [
    *(None, True, 0, -1, 10**40, 1e308, 0.5, [], {}, [[]], [None], {"": {}}),
    *(
        "",
        " ",
        "\0",
        "é" * 300,
        "NaN",
        "sNaN",
        "-Infinity",
        "1e999999999",
        "1e-999999999",
        "\ud800",
    ),
    *("0001-01-01T00:00:00+23:00", "0001-01-01 00:00", "9999-12-31T23:59:59-23:00"),
    *("urn:epc:tag:x", "36" * 26, "-" * 16),
]
SITES = test_readers.SITES
SOLD = test_epcis.SOLD | test_epcis.RECEIPT | {"quantityList": [{"epcClass": "a", "quantity": 1}]}
ORDER = test_mapping.order("a", "b", currency="USD", customer={"id": 1}, source_name="pos")
ORDER["line_items"][0] |= {"current_quantity": 2, "discount_allocations": [{"amount": "1.00"}]}
CASES = {
    "native": (reader_of(), encode(test_native.EVENTS)),
    "impinj": (reader_of(format="impinj", sites=SITES), [test_readers.impinj()]),
    "zebra": (reader_of(format="zebra", sites=SITES), test_readers.zebra()),
    "epcis": (
        reader_of(format="epcis", sites=test_readers.ANYWHERE),
        {"epcisBody": {"eventList": [test_epcis.SEEN, SOLD, SOLD | test_epcis.WRONG]}},
    ),
    "shopify": (test_mapping.shopify, {"orders": [ORDER]}),
    "mapped read": (
        reader_of(format="json", mapping=READ_MAPPING, sites=SITES),
        {"at": TIME, "tag": TAG, "device": "r1", "port": 1, "dbm": -50},
    ),
    "avro": (test_avro.under(test_avro.ORDER), test_avro.MESSAGE),
}


def with_bytes_changed(message, random):
    changed = bytearray(message)
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(message))
        new = [
            random.randbytes(random.randint(0, 2)),
            b"\xff" * 8,
            random.choice(b'09"[{').to_bytes(),
        ]
        changed[at : at + random.randint(0, 2)] = random.choice(new)
    return bytes(changed)


def with_a_value_changed(message, random):
    def places(node):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            if isinstance(node[key], dict | list):
                yield from places(node[key])

    tree = json.loads(message)
    node, key = random.choice(list(places(tree)))
    node[key] = deepcopy(random.choice(ODD_VALUES))
    return json.dumps(tree).encode()


@pytest.mark.parametrize("name", CASES)
def test_mutated_messages_are_all_accounted_for(name):
    (read, message), random = CASES[name], Random(name)
    message = message if isinstance(message, bytes) else json.dumps(message).encode()
    assert not any(isinstance(one, Bad) for one in read(message))
    mutations = (
        [with_bytes_changed] if name == "avro" else [with_bytes_changed, with_a_value_changed]
    )
    (assembly, tally), events = assembly_of([]), 0
    for _ in range(ROUNDS):
        decoded = read(random.choice(mutations)(message, random))
        assert decoded
        for _, why in assembly.feed(decoded, datetime.fromisoformat(TIME).timestamp() + 3600):
            assert 0 < len(why.encode()) < 2000
        events += len(decoded)
    assembly.finish()
    assert tally["used"] + tally["duplicate"] + tally["ignored"] + tally["rejected"] == events
    assert min(tally["used"], tally["rejected"]) > 0
