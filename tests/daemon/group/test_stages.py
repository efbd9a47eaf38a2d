"""Routers and assemblers, joined without a broker."""

import json
from functools import partial
from itertools import count
from typing import NamedTuple

import pytest
from msgspec import msgpack

from basketwatch.config import load
from basketwatch.daemon.group.assembling import Assembling
from basketwatch.daemon.group.layout import Layout, shard_of
from basketwatch.daemon.group.routing import Beat, Routed, Routing
from basketwatch.daemon.intake import decoders, topic_inputs
from basketwatch.edges.kafka.parcels import Parcel
from basketwatch.edges.kafka.reader import Batch
from basketwatch.engine.engine import Engine
from basketwatch.ledger import Ledger
from basketwatch.retail.master import MasterData
from tests.daemon.deployment import at, fitting, sale

OPTIONS = {"kafka.shards": 2, "money.currency": "EUR"}
STORES = [next(f"s{n}" for n in count() if shard_of(f"s{n}", 2) == shard) for shard in (0, 1)]


class Message(NamedTuple):
    offset: int
    value: bytes
    topic: str = "pos-receipts"
    partition: int = 0
    key: None = None
    headers: tuple = ()


def stages():
    config = load(None, OPTIONS)
    layout = Layout(config)
    decoding = decoders(topic_inputs(config), lambda store: config.classes.timezone)
    engine = partial(Engine, config, MasterData(), [], 3600)
    assemblers = [Assembling(shard, layout, engine, decoding) for shard in (0, 1)]
    return Routing(0, layout.events, Ledger([]), decoding), assemblers


def routed(router, values):
    """What each assembler gets."""
    records = [Message(offset, json.dumps(value).encode()) for offset, value in enumerate(values)]
    router.feed(Batch(records, stamps=range(len(records))), snapshots=False)
    return [msgpack.decode(p.value, type=Parcel[Routed | Beat]).items for p in router.parcels(0, 0)]


def assembled(values):
    """The assemblers, and the rejects of each."""
    router, assemblers = stages()
    pairs = zip(assemblers, routed(router, values), strict=True)
    return assemblers, [one.feed(Batch(items), snapshots=False) for one, items in pairs]


def test_each_event_of_a_message_with_several_stores_is_counted_once():
    mixed = [sale("a", 0, ["x"], STORES[1]), {"type": "sale"}, sale("b", 0, ["x"], STORES[0])]
    assemblers, (first, second) = assembled([mixed])
    for assembler in assemblers:
        assembler.finish()
    assert [[t.id for t in assembler.take()] for assembler in assemblers] == [["b"], ["a"]]
    assert [(r.source, r.original) for r in first] == [("pos-receipts:0:0", None)]
    assert second == []


def test_a_quiet_store_alone_in_its_shard_follows_the_chain_through_a_backlog():
    busy = [name for n in range(20) if shard_of(name := f"s{n}", 2) == 1][:2]
    stream = [sale(f"r-{n}", 120 * n, ["x"], store) for n in range(60) for store in busy]
    (quiet, _), _ = assembled([*fitting(0, "jeans", STORES[0]), *stream])
    assert [t.tried for t in quiet.take()] == [("jeans",)]


def test_a_time_in_the_future_is_no_beat_and_silences_none():
    future = sale("f", 0, ["x"], STORES[1]) | {"time": "2999-01-01T00:00:00Z"}
    router, _ = stages()
    beats, _ = routed(router, [future, *(sale("a", n, ["x"], STORES[1]) for n in (0, 30, 60))])
    assert [beat.time - beats[0].time for beat in beats] == [0, 60]


def test_a_message_that_reached_the_wrong_assembler_is_rejected_with_the_cause():
    router, assemblers = stages()
    items, _ = routed(router, [sale("a", 0, ["x"], STORES[0])])
    items[0].value = json.dumps(sale("a", 0, ["x"], STORES[1])).encode()
    (reject,) = assemblers[0].feed(Batch(items), snapshots=False)
    assert "same config" in reject.reason


def test_an_assembler_forgets_what_has_left_the_window():
    hours = range(0, 32 * 24 * 3600, 3600)
    assemblers, (rejects, _) = assembled(
        [*(sale(f"r-{n}", n, ["x"], STORES[0]) for n in hours), sale("old", 0, ["x"], STORES[0])]
    )
    assert [r.reason.startswith(f"dated {at(0)}, which has left") for r in rejects] == [True]
    assert 28 * 24 < len(assemblers[0].engine.assembly.stores[STORES[0]].visits) < 30 * 24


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
        Layout(load(None, OPTIONS | options))
