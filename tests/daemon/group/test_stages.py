"""Routers and assemblers, joined without a broker."""

import json
from functools import partial
from itertools import count
from random import Random
from typing import NamedTuple

import pytest
from msgspec import msgpack

from basketwatch.alerts.alert import Alert
from basketwatch.config import load
from basketwatch.daemon.group.assembling import Assembling
from basketwatch.daemon.group.forwarding import Copied, Forwarding, Routed
from basketwatch.daemon.group.key import CustomerKey
from basketwatch.daemon.group.routing import Broadcast, Routing
from basketwatch.daemon.group.topology import Topology, shard_of
from basketwatch.daemon.intake import decoders, topic_inputs
from basketwatch.engine.engine import Engine
from basketwatch.engine.output import Reject, Transaction
from basketwatch.events.customers import customer_key
from basketwatch.events.types import Read
from basketwatch.kafka.envelopes import Envelope
from basketwatch.kafka.reader import Batch
from basketwatch.ledger import Ledger
from basketwatch.master.data import MasterData
from basketwatch.visits import archive
from tests.daemon.deployment import at, fitting, sale
from tests.events.formats import test_mutations

OPTIONS = {"kafka.shards": 2, "money.currency": "EUR"}
STORES = [next(f"s{n}" for n in count() if shard_of(f"s{n}", 2) == shard) for shard in (0, 1)]


class Message(NamedTuple):
    offset: int
    value: bytes
    topic: str = "pos-receipts"
    partition: int = 0
    key: None = None
    headers: tuple = ()


def stages(**options):
    config = load(None, OPTIONS | options)
    topology = Topology(config)
    decoding = decoders(topic_inputs(config), lambda store: config.classes.timezone)
    forwarding = Forwarding(config, decoding, ["channel"], CustomerKey(customer_key("secret")))
    engine = partial(Engine, config, MasterData(), [], 3600)
    shards = range(config.kafka.shards)
    assemblers = [Assembling(shard, topology, engine, forwarding) for shard in shards]
    return Routing(0, topology.events, Ledger([]), forwarding), assemblers


def routed(router, values):
    """What each assembler gets."""
    records = [Message(offset, json.dumps(value).encode()) for offset, value in enumerate(values)]
    router.process(Batch(records, timestamps=range(len(records))), snapshots=False)
    shares = [[], []]
    for _, partition, _, envelope in router.checkpoint(0, 0).envelopes:
        shares[partition // 2] += msgpack.decode(envelope, type=Envelope[Routed | Broadcast]).items
    return shares


def assembled(values):
    """The assemblers, and the output of each."""
    router, assemblers = stages()
    pairs = zip(assemblers, routed(router, values), strict=True)
    return assemblers, [one.process(Batch(items), snapshots=False).output for one, items in pairs]


def only(kind, output):
    return [record for record in output if type(record) is kind]


def test_each_event_of_a_message_with_several_stores_is_counted_once():
    mixed = [sale("a", 0, ["x"], STORES[1]), {"type": "sale"}, sale("b", 0, ["x"], STORES[0])]
    assemblers, (first, second) = assembled([mixed])
    finished = [only(Transaction, one.finish().output) for one in assemblers]
    assert [[t.id for t in output] for output in finished] == [["b"], ["a"]]
    assert [(r.source, r.original) for r in first] == [("pos-receipts:0:0", None)]
    assert second == []


def test_a_quiet_store_alone_in_its_shard_follows_the_chain_through_a_backlog():
    busy = [name for n in range(20) if shard_of(name := f"s{n}", 2) == 1][:2]
    stream = [sale(f"r-{n}", 120 * n, ["x"], store) for n in range(300) for store in busy]
    _, (quiet, _) = assembled([*fitting(0, "jeans", STORES[0]), *stream])
    assert [t.tried for t in only(Transaction, quiet)] == [("jeans",)]


@pytest.mark.parametrize("shards", [(0, 1), (1, 1)])
def test_a_day_on_which_all_stores_are_quiet_is_one_alert_whoever_assembles_them(shards):
    names = (f"s{n}" for n in range(99))
    stores = [next(name for name in names if shard_of(name, 2) == shard) for shard in shards]
    times = [day * 86_400 + n * 360 for day in (*range(9), 10) for n in range(100)]
    _, outputs = assembled([sale(str(t), t, ["x"], store) for t in times for store in stores])
    alerts = [one for output in outputs for one in output if type(one) is Alert]
    assert [(one.store, one.state) for one in alerts] == [(None, "firing"), (None, "resolved")]


def test_a_time_in_the_future_is_no_beat_and_silences_none():
    future = sale("f", 0, ["x"], STORES[1]) | {"time": "2999-01-01T00:00:00Z"}
    router, _ = stages()
    beats, _ = routed(router, [future, *(sale("a", n, ["x"], STORES[1]) for n in (0, 30, 60))])
    assert [beat.time - beats[0].time for beat in beats] == [0, 60]


PRIVATE = {"customer": "jo@example.com", "name": "Jo Private"}
ATTRIBUTES = {"channel": "web", "street": "Hidden Rd"}


@pytest.mark.parametrize("originals", [False, True])
def test_nothing_personal_is_passed_on_unless_rejects_are_to_carry_it(originals):
    router, (assembler, _) = stages(**{"rejects.originals": originals})
    sound = sale("a", 0, ["x"], STORES[0], attributes=ATTRIBUTES, **PRIVATE)
    shifted = sound | {"time": "jo@example.com"}
    items, _ = routed(router, [sound, shifted])
    found = [word in msgpack.encode(items) for word in (b"jo@", b"Jo Private", b"Hidden Rd")]
    assert found == [originals] * 3
    (reject,) = assembler.process(Batch(items), snapshots=False).output
    assert reject.original == (json.dumps(shifted) if originals else None)
    items, _ = routed(router, [sound | {"currency": "Jo Private"}])
    assert (b"private" in msgpack.encode(items).lower()) == originals


def test_a_sale_is_the_same_passed_on_whole_by_the_first_release_or_read_by_one_process():
    options = {"visits.customer_key": "secret", "classes.by": ["channel"]}
    router, (assembler, other) = stages(**options)
    message = sale("a", 0, ["x"], STORES[0], attributes=ATTRIBUTES, **PRIVATE)
    value = json.dumps(message).encode()
    stored = msgpack.encode([0, "pos-receipts", 0, 0, None, [], value, [0]])
    copied = msgpack.decode(stored, type=Routed | Copied | Broadcast)
    assembler.engine.feed(router._forwarding.decoders["pos-receipts"].decode(value))
    assembler.process(Batch([copied, *routed(router, [message])[0]]), snapshots=False)
    other.process(Batch([copied]), snapshots=False)
    assembler.finish()
    assert +assembler.engine.tally == {"used": 1, "duplicate": 2}
    assert not +other.engine.tally


@pytest.mark.parametrize("format", test_mutations.CASES)
def test_whatever_a_format_reads_can_be_passed_on(format):
    (read, message), random = test_mutations.CASES[format], Random(format)
    message = message if isinstance(message, bytes) else json.dumps(message).encode()
    change = test_mutations.with_a_value_changed
    change = test_mutations.with_bytes_changed if format == "avro" else change
    forwarding = stages(**{"kafka.shards": 1})[0]._forwarding
    for _ in range(300):
        events = list(read(change(message, random)))
        items = [item for _, item in forwarding.pack(Message(0, b""), events, 0)]
        arrived = forwarding.unpack(items, 0).events
        assert list(map(type, arrived)) == list(map(type, events))
        reads = [(new, old) for new, old in zip(arrived, events, strict=True) if type(old) is Read]
        assert all(new == old for new, old in reads if old.time.year > 1970)


def test_a_large_message_is_passed_on_in_pieces_that_any_topic_takes():
    router, (assembler, _) = stages()
    message = [sale(f"r-{n}", 0, ["x" * 200] * 10, STORES[0]) for n in range(1200)]
    router.process(
        Batch([Message(0, json.dumps(message).encode())], timestamps=[0]), snapshots=False
    )
    envelopes = [
        envelope.value for envelope in router.checkpoint(0, 0).envelopes if envelope.partition == 0
    ]
    assert max(map(len, envelopes)) < 1 << 20 < sum(map(len, envelopes)) / 2
    for envelope in envelopes:
        items = msgpack.decode(envelope, type=Envelope[Routed | Broadcast]).items
        assembler.process(Batch(items), snapshots=False)
    assert assembler.engine.tally["used"] == 1200


@pytest.mark.parametrize("line", [{"epc": "coat-1", "item": "coat"}, {"item": "coat"}])
def test_a_tag_that_a_store_of_another_shard_sold_may_leave(line):
    def leaves(tag, seconds, store):
        read = {"type": "read", "store": store, "time": at(seconds), "zone": "exit"}
        return read | {"epc": tag, "item": "coat"}

    sold = [sale("r", 0, [], STORES[1]) | {"lines": [line]}, leaves("coat-1", 60, STORES[1])]
    visits = [leaves("coat-1", 7200, STORES[0]), leaves("coat-2", 9000, STORES[0])]
    (assembler, _), (output, _) = assembled([*sold, *visits])
    output += assembler.finish().output
    assert [alert.figures["epcs"] for alert in output] == ["coat-2"]


def test_an_assembler_forgets_what_has_left_the_window():
    hours = range(0, 40 * 24 * 3600, 3600)
    assemblers, (output, _) = assembled(
        [*(sale(f"r-{n}", n, ["x"], STORES[0]) for n in hours), sale("old", 0, ["x"], STORES[0])]
    )
    assert ["which has left the window" in r.reason for r in output if type(r) is Reject] == [True]
    kept = len(assemblers[0].engine.assembly.stores[STORES[0]].join)
    assert 28 * 24 < kept < 30 * 24 + archive.FEWEST_ROWS


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"mining.window": 1000}, "must be a duration"),
        ({"money.currency": None}, "set `money.currency`"),
        ({"kafka.topics.alerts": "basketwatch-events"}, "for themselves"),
    ],
)
def test_a_config_that_workers_cannot_honour_is_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        Topology(load(None, OPTIONS | options))
