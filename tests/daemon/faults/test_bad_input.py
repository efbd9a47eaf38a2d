"""Messages that are broken, huge or built to explode."""

import json
from random import Random

import msgspec

from tests.daemon.deployment import at, sale
from tests.daemon.faults.scenario import FULL, events, only_in_full

OUTCOMES = ("used", "duplicate", "ignored", "rejected")
ODD_VALUES = [
    *(None, True, 0, -1, 1e308, 10**30, "", " ", "\x00", "\ud800", "x" * 5000, "NaN", "1e999999"),
    *([], {}, [[[]]], "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "1970-01-01"),
    *("sale", "void", "read", "fitting", "exit", "=1+1", "a/b|c", "-0.001"),
]


def mutated(event, random):
    """One event, damaged in its bytes or in one of its fields."""
    if random.random() < 0.5:
        event = json.loads(json.dumps(event))
        target = random.choice([event, *event.get("lines", ())])
        target[random.choice([*target, "quantity", "rssi"])] = random.choice(ODD_VALUES)
        return json.dumps(event).encode()
    message = bytearray(json.dumps(event).encode())
    start = random.randrange(len(message))
    end = start + random.choice([0, 1, 1, 1, 5, len(message)])
    message[start:end] = random.choice([b"", random.randbytes(1), b"%d" % random.randrange(10)])
    return bytes(message)


def test_every_mutated_message_is_accounted_for(deploy):
    site, random, count = deploy(), Random(2), 100_000 if FULL else 2_000
    sound = msgspec.json.decode(msgspec.json.encode(events()))
    receipts = [event for event in sound if event["type"] != "read"]
    site.produce(
        mutated(random.choice(random.choice([sound, receipts])), random) for _ in range(count)
    )

    (stopped,) = site.run_to_end().entries("stopped")
    tally = {outcome: stopped["events"].get(outcome, 0) for outcome in OUTCOMES}
    print(tally)
    assert sum(tally.values()) == count
    assert min(tally["used"], tally["duplicate"], tally["rejected"]) > 0
    assert len({reject["source"] for reject in site.published("rejects")}) == tally["rejected"]


def test_each_limit_gives_a_reject_that_names_it_and_the_stream_goes_on(deploy):
    site = deploy(partitions=0)
    site.create(site.reads)
    site.create(site.receipts, **{"max.message.bytes": str(4 << 20)})
    near_the_limit = b"\x01" * 1_040_000
    huge = [{"item": "a", "amount": "1e40"}]
    private = {"customer": "card-4111", "name": "Jo Private", "attributes": {"street": "Hidden Rd"}}
    refused = {
        "JSON": near_the_limit,
        "nested": b"[" * 100_000,
        "10,000": sale("lines", 1, ["a"] * 10_001),
        "256": sale("text", 2, ["a" * 257]),
        "1,000,000,000,000": sale("amount", 3, "a") | {"lines": huge},
        "future": sale("future", 4, "a", **private) | {"time": "2099-01-01T00:00:00Z"},
        "`time`": sale("shifted", 4, "a") | {"time": "Jo Private"},
    }
    site.produce([*refused.values(), sale("sound", 5, "ab", **private)])

    log = site.run_to_end().output
    rejects = site.published("rejects")
    for word, reject in zip(refused, rejects, strict=True):
        assert word in reject["reason"]
    assert all(reject.keys() - {"store"} == {"source", "reason"} for reject in rejects)
    assert site.transactions().keys() == {"ginza/sound"}
    assert site.last_snapshot()["time"] == at(5).replace("+00:00", "Z")
    kept = repr([log, rejects, site.history(), site.last_snapshot()]).encode()
    kept += b"".join(file.read_bytes() for file in site.state.rglob("*") if file.is_file())
    assert not any(word in kept for word in (b"card-4111", b"Jo Private", b"Hidden Rd"))


@only_in_full
def test_streams_built_to_explode_keep_flowing_and_report_the_floor(deploy):
    site = deploy()
    items = [f"item-{n}" for n in range(40)]
    baskets = [[item for item in items if item != missing] for missing in items]
    baskets *= 50
    baskets += [[f"wide-{n}" for n in range(2000)]] * 12 + [["a", "b"]] * 10
    site.produce(sale(f"r-{n:05}", n, basket) for n, basket in enumerate(baskets))

    daemon = site.start("run", "--until-end", fresh=True)
    peak = daemon.peak_memory()
    snapshot = site.last_snapshot()
    print(f"peak {peak >> 20} MB, floor {snapshot['floor']}, min_count {snapshot['min_count']}")
    assert peak < 2 << 30
    assert snapshot["transactions"] == len(baskets)
    assert snapshot["floor"] > 10
    assert daemon.entries("snapshot")[-1]["floor"] == snapshot["floor"]
