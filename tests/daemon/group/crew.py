"""A deployment run by a group of workers, and a stream whose producers partition as they like."""

import heapq
import json
from collections import Counter
from contextlib import closing
from datetime import datetime, timedelta
from functools import cache
from itertools import pairwise

import msgspec

from basketwatch.events.types import Read
from basketwatch.kafka.cluster import Cluster
from basketwatch.kafka.sender import Sender
from basketwatch.kafka.settings import KafkaSettings
from basketwatch.simulator.chain import START, Chain
from basketwatch.simulator.planted import Combination, TillOutage
from tests.daemon.broker import wait_until
from tests.daemon.deployment import joined
from tests.daemon.faults.scenario import FULL

SHARDS = 3
KAFKA = f'shards = {SHARDS}\ntakeover = "6s"'
DAYS = 5 if FULL else 1


@cache
def chain():
    """At noon on the last day, a pair of its own starts to sell in every store."""
    chain = Chain(seed=5, stores=6, shoppers=150 if FULL else 40)
    noon = START + timedelta(days=DAYS - 0.5)
    for number, store in enumerate(chain.stores):
        items = chain.core[number * 7], chain.core[-1 - number * 7]
        chain.plant(Combination(store=store, items=items, start=noon, per_day=60))
    if FULL:  # only then is there a routine to break
        day, hours = timedelta(days=1), timedelta(hours=5)
        chain.plant(TillOutage(store=chain.stores[0], start=noon - day, end=noon - day + hours))
    return chain


def pairs():
    return [one for one in chain().planted.incidents if isinstance(one, Combination)]


def events():
    """In every store, a garment also leaves unpaid."""
    thefts = [
        Read(pair.store, pair.start + timedelta(hours=2), f"{n:024X}", "exit", "door", "stolen")
        for n, pair in enumerate(pairs())
    ]
    ordered = heapq.merge(chain().events(DAYS), thefts, key=lambda event: event.time)
    return msgspec.json.decode(msgspec.json.encode(list(ordered)))


def settings(folder):
    """Each region is a scope, and each planted pair is watched."""
    stores = folder / "stores.csv"
    regions = [f"{s},{facts.attributes['region']}" for s, facts in chain().master.stores.items()]
    stores.write_text("\n".join(["store,region", *regions]))
    watches = [
        f'[[alerts.watch]]\nname = "{pair.store}"\nstore = "{pair.store}"\n'
        f"items = {json.dumps(pair.items)}\ncount = 10\n"
        for pair in pairs()
    ]
    return (
        f'[master]\nstores = "{stores}"\n[classes]\nscope = "region"\n[money]\ncurrency = "EUR"\n'
        '[mining]\nmin_count = 3\nevery = "6h"\n'
        # The lateness is longer than a test, so that its pauses do not make events late.
        '[visits]\nlateness = "30m"\ncustomer_key = "the same in both runs"\n' + "".join(watches)
    )


@cache
def messages():
    """(whether a read, key, value, time). No key is a store, and some reads share a message."""
    stream, gathered = [], []
    for number, event in enumerate(events()):
        time, read = datetime.fromisoformat(event["time"]).timestamp(), event["type"] == "read"
        if not read:
            stream += [(False, key, json.dumps(event), time) for key in (event["id"], str(number))]
        elif number % 50 >= 5:
            stream.append((True, event["epc"], json.dumps(event), time))
        else:
            gathered.append(event)
        if number % 50 == 4 and gathered:
            broken = [{"type": "read", "store": "nowhere"}] * (number % 1000 == 4)
            stream.append((True, "gateway", json.dumps(gathered + broken), time))
            gathered = []
        if number % 500 == 0:
            future = {
                "type": "void",
                "id": "x",
                "store": event["store"],
                "time": "2999-01-01T00:00Z",
            }
            stream += [(False, "", json.dumps(bad), time) for bad in (future, {"type": "sale"})]
    return stream


def instalments(count):
    stream = messages()
    return [stream[a:b] for a, b in pairwise(len(stream) * n // count for n in range(count + 1))]


def send(site, part):
    """In transactions, as `basketwatch send` does, so that no reader sees them out of order."""
    with (
        closing(Cluster(KafkaSettings(site.broker.address))) as cluster,
        closing(Sender(cluster, list(site.inputs), 1)) as sender,
    ):
        for read, key, value, time in part:
            sender.send(site.reads if read else site.receipts, key, value.encode(), time)
        sender.commit()


def start(site, role, *options, crash=None):
    module = "tests.daemon.crashing" if crash else "basketwatch"
    env = {"CRASH": crash} if crash else None
    return site.start("run", "--role", role, *options, module=module, env=env)


def tasks(worker):
    """Those that a worker is running, by its log."""
    running = set()
    for entry in worker.entries(""):
        if entry["message"] == "took over":
            running.add(entry["task"])
        elif entry["message"].startswith(("left", "fenced")):
            running.discard(entry["task"])
    return running


def wait_until_settled(site, stages=("router", "assembler", "miner")):
    """Until these stages, one after the other, have committed all that was before them."""
    before = {"router": site.inputs, "assembler": ["events"], "miner": ["records"]}
    for stage in stages:
        topics = [t if stage == "router" else f"{site.name}-{t}" for t in before[stage]]
        shards = site._partitions([f"{site.name}-{stage}-state"])
        groups = [f"{site.name}-{stage}-{shard.partition}" for shard in shards]
        ends = site.ends(topics)

        def committed(ends=ends, groups=groups):
            found = site.admin.list_group_offsets(groups).values()
            offsets = {p: at.offset for group in found for p, at in group.items()}
            return all(offsets.get(partition, 0) >= end for partition, end in ends.items())

        wait_until(committed, f"the {stage}s to commit all of their input", 300)


def planted_alerts():
    """(kind, store, items). A combination can emerge only where there are earlier days."""
    kinds = ["watch", "pattern_emerged"] if FULL else ["watch"]
    planted = [(kind, pair.store, tuple(sorted(pair.items))) for pair in pairs() for kind in kinds]
    planted += [("unsold_exit", store, ("stolen",)) for store in chain().stores]
    return planted + [("silence", chain().stores[0], ())] * FULL


def final_snapshots(site):
    pages = [page for page in site.published("snapshots") if page["final"]]
    return {
        scope: joined(own[-own[-1]["pages"] :])
        for scope in {page["scope"] for page in pages}
        for own in [[page for page in pages if page["scope"] == scope]]
    }


def alerts(site):
    """How often each was published."""
    return Counter(
        (alert["id"], alert["state"], (alert["kind"], alert["store"], tuple(alert["items"])))
        for alert in site.published("alerts")
    )


def rejects(site):
    return sorted(site.published("rejects"), key=lambda reject: reject["source"])
