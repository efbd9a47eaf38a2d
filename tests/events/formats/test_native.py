import json
from datetime import datetime
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from basketwatch.events.formats import limits
from basketwatch.events.formats.decoding import decoder
from basketwatch.events.formats.native import encode
from basketwatch.events.types import Bad, Ignored, Line, Read, Sale, Void
from tests.events.formats.reading import TAG, TIME, TOKYO, reader_of, reason, settings_of

read = reader_of()
WHEN = datetime.fromisoformat(TIME)
SALE = {"type": "sale", "id": "r", "store": "ginza", "time": TIME, "lines": [{"item": "a"}]}
READ = {"type": "read", "store": "ginza", "time": TIME, "epc": TAG, "zone": "exit"}
EVENTS = [
    Sale("r", "ginza", WHEN, [Line("é", Decimal(2), Decimal("59.00"), TAG)], {"channel": "till"}),
    Void("r", "ginza", WHEN),
    Read("ginza", WHEN, TAG, "fitting", "room-2", "jeans", -52.5),
]


def test_events_come_back_as_they_were_encoded_alone_or_in_an_array():
    assert [decoded for event in EVENTS for decoded in read(encode(event))] == EVENTS
    assert read(encode(EVENTS)) == read(b"\xef\xbb\xbf \n" + encode(EVENTS)) == EVENTS


def test_codes_may_be_numbers_and_amounts_stay_exact():
    lines = '[{"item": 7, "amount": 90071992547.41, "quantity": 1.5}, {"item": "007", "epc": ""}]'
    message = f'{{"type": "sale", "id": 1, "store": 2.0, "time": "{TIME}", "lines": {lines}}}'
    expected = [Line("7", Decimal("1.5"), Decimal("90071992547.41")), Line("007")]
    assert read(message.encode()) == [Sale("1", "2", WHEN, expected)]


@pytest.mark.parametrize(
    "time", ["2026-03-01 10:15:00", "2026-03-01T10:15", "2026-03-01 01:15:00 UTC", 1772327700]
)
def test_a_time_may_lack_its_offset_or_be_in_seconds(time):
    assert read(READ | {"time": time, "zone": "Exit"}) == [Read("ginza", WHEN, TAG, "exit")]


def test_unknown_fields_are_dropped():
    [sale] = read(SALE | {"id": 1, "card": "4242", "lines": [{"item": "a", "name": "Ann"}]})
    assert sale == Sale("1", "ginza", WHEN, [Line("a")])


def test_a_bad_element_does_not_lose_the_others():
    first, bad, worse, last = read([SALE, SALE | {"lines": [{"amount": "x"}]}, 4, READ])
    assert [first, last] == read(SALE) + read(READ)
    assert bad == Bad("Invalid decimal string - at `$[1].lines[0].amount`", "ginza")
    assert worse == Bad("an event must be a JSON object - at `$[2]`")


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (b'{"type": "sale"', "malformed"),
        (b'{"type": "void", "id": "\xff"}', "UTF-8"),
        ({"order": {}}, "`format`"),
        (READ | {"zone": "roof"}, "`$.zone`"),
        (READ | {"time": "01/03/2026"}, "`time` is '01/03/2026'"),
        (READ | {"time": 20260301}, "`time` is '20260301'"),
        (READ | {"rssi": "nan"}, "`rssi`"),
        (SALE | {"store": None}, "missing required field `store`"),
        (SALE | {"id": True}, "`$.id`"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_reason_says_what_is_wrong_and_where(message, expected):
    assert expected in reason(read(message))


@pytest.mark.parametrize("message", [None, b"", b"\r\n", b"[]"])
def test_tombstones_and_keep_alives_are_ignored(message):
    assert read(message) == [Ignored("empty message")]


@given(st.integers(limits.MAX_DEPTH - 3, limits.MAX_DEPTH + 3), st.text('[]{}"\\a', max_size=12))
def test_nesting_is_measured_outside_strings(depth, text):
    nested = text
    for level in range(depth - 1):
        nested = [text, nested] if level % 2 else {text: nested}
    [decoded] = read(READ | {"unused": nested})
    assert isinstance(decoded, Bad) == (depth > limits.MAX_DEPTH)


@given(st.lists(st.sampled_from([SALE, READ, [SALE, READ], [], SALE | {"id": 1}, 4]), max_size=5))
def test_many_messages_at_once_give_what_each_gives_alone(messages):
    values = [json.dumps(message).encode() for message in messages]
    events, positions = decoder(settings_of(), lambda store: TOKYO).decode_all(values)
    expected = [(event, n) for n, value in enumerate(values) for event in read(value)]
    assert list(zip(events, positions, strict=True)) == expected
