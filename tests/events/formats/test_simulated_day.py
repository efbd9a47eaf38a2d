import json

import pytest

from basketwatch.events.types import Void
from basketwatch.simulator.chain import Chain
from scripts.benchmarks.rendering import READ_SCHEMA, Rendering
from tests.events.formats.reading import reader_of, transactions

CHAIN = Chain(seed=3, stores=2, shoppers=300)


@pytest.fixture(scope="module")
def day():
    return list(CHAIN.events(1))


@pytest.fixture(scope="module")
def expected(day):
    standing = transactions(day, CHAIN.master)
    kinds = {(bool(one.items), bool(one.tried)) for one in standing.values()}
    assert kinds == {(True, True), (True, False), (False, True)}
    assert any(isinstance(event, Void) for event in day)
    return standing


@pytest.mark.parametrize("format", ["native", "impinj", "zebra", "epcis", "json", "avro"])
def test_a_day_gives_the_same_transactions_in_each_format(format, day, expected):
    rendering = Rendering(format, day)
    table = rendering.input | ({"schemas": {1: "unread.avsc"}} if format == "avro" else {})
    own, native = reader_of(None, lambda id: [json.dumps(READ_SCHEMA)], **table), reader_of()
    decoded = [e for is_own, m in rendering.messages for e in (own if is_own else native)(m)]
    assert transactions(decoded, CHAIN.master) == expected
