"""Each event is traced to the record that it came from."""

from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from basketwatch.daemon.intake import Intake
from basketwatch.events.formats.decoding import decoder
from basketwatch.events.formats.native import encode
from basketwatch.events.formats.settings import InputSettings
from tests.visits.scenes import sale, stay

VALUES = [
    *(None, b"", b"{", b"[]"),
    *map(encode, [sale("1", 0, "a"), sale("2", 0, *"abcdefghijklmnop")]),
    *(encode(stay("a#1", 0, seconds)) for seconds in (0, 5, 100)),
]


@given(st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from(VALUES))))
def test_records_decode_together_as_they_do_one_by_one(messages):
    native = decoder(InputSettings(), lambda store: None)
    records = [SimpleNamespace(topic=t, value=v, key=None, headers=[]) for t, v in messages]
    intake = Intake.of(records, {"a": native, "b": native})
    expected = [(event, id(r)) for r in records for event in native.decode(r.value)]
    assert [(e, id(intake.record_of(at))) for at, e in enumerate(intake.events)] == expected


def test_a_reject_names_the_store_that_all_its_refused_events_do():
    native = decoder(InputSettings(), lambda store: None)
    ginza, soho = (b'{"type": "sale", "store": "%s"}' % name for name in (b"ginza", b"soho"))
    values = [ginza, b"[%s, %s]" % (soho, soho), b"[%s, %s]" % (ginza, soho), b"{", b'{"store": 1}']
    records = [
        SimpleNamespace(topic="a", partition=0, offset=at, value=value, key=None, headers=[])
        for at, value in enumerate(values)
    ]
    intake = Intake.of(records, {"a": native})
    rejects = intake.rejects([(at, "why") for at in range(len(intake.events))], originals=False)
    assert [reject.store for reject in rejects] == ["ginza", "soho", None, None, None]
