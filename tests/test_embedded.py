"""`basketwatch.Engine`, against `replay` on the same events."""

import json

import msgspec
import pytest

from basketwatch import Engine
from basketwatch.commands.replay import replay
from basketwatch.config import Config
from basketwatch.engine.output import Reject, Transaction
from basketwatch.files.sources import find
from basketwatch.simulator.chain import Chain
from basketwatch.visits.records import Retract


def test_a_program_that_crashes_and_seeks_to_its_position_gets_what_a_replay_does(tmp_path):
    values = list(map(msgspec.json.encode, Chain(seed=2, stores=2, shoppers=25).events(1)))
    (tmp_path / "events.jsonl").write_bytes(b"\n".join(values))
    with find([tmp_path / "events.jsonl"]) as sources:
        replay(sources, tmp_path / "out", Config(), print, lambda _: None)
    messages, records, step = [("rfid-reads", value) for value in values], [], len(values) // 4 + 1
    for _ in range(4):
        with Engine(state=tmp_path / "state") as engine:
            start = engine.position or 0
            records += engine.feed(messages[start : start + step])
            engine.save(start + step)
            engine.feed(messages[start + step :][:100])
    with Engine(state=tmp_path / "state") as engine:
        records += engine.finish()

    standing = {(r.store, r.id): r for r in records if isinstance(r, Transaction | Retract)}
    lines = [msgspec.json.encode(r) for r in standing.values() if isinstance(r, Transaction)]
    assert sorted(lines) == sorted((tmp_path / "out/transactions.jsonl").read_bytes().splitlines())
    assert len(lines) > 20
    final = json.loads((tmp_path / "out/patterns.jsonl").read_text().splitlines()[-1])
    assert json.loads(msgspec.json.encode(records[-1])) == final


def test_a_bad_message_is_a_reject_and_a_mistake_of_the_program_is_an_error():
    engine = Engine()
    (reject,) = engine.feed([("pos-receipts", b"{", None, (), 2, 17)])
    assert (type(reject), reject.source) == (Reject, "pos-receipts:2:17")
    with pytest.raises(ValueError, match="'sales' is not among"):
        engine.feed([("sales", b"{}")])
    with pytest.raises(TypeError, match="must be bytes"):
        engine.feed([("pos-receipts", "{}")])
    with pytest.raises(ValueError, match="give the engine a `state`"):
        engine.save()
