"""Quix Streams, joining fittings to receipts by the main rules of `docs/visits.md`.

Both topics are keyed by store, so one stateful function sees a store's reads and receipts. That is
its faster way: `session_window` would need a repartition by room. It keeps its state in RocksDB
with no changelog topic, and publishes each transaction at least once. It does not mine, raise
alerts, keep a history, or learn of stock and clocks, so a few transactions differ.
"""

import json
import time
from datetime import datetime
from functools import cache

from kafka import KafkaConsumer

from basketwatch.config import Config
from basketwatch.master.catalog import Catalog
from basketwatch.master.data import MasterData
from basketwatch.visits.stock import FAINT

CONFIG = Config()
VISITS, CATALOG = CONFIG.visits, Catalog(CONFIG.items, CONFIG.money, MasterData())
LEAST_AGREEMENT = 0.9


@cache
def item_of(code, tag):
    return CATALOG.sku(code) if code else CATALOG.sku_of_tag(CATALOG.tag(tag))


def join(event, state):
    """A room's state is its stays by tag: [first read, last read, reads, item, best RSSI]."""
    now = datetime.fromisoformat(event["time"]).timestamp()
    if event["type"] == "sale":
        return sell(event, now, state)
    room, tag = event["place"], event["epc"]
    if (stays := state.get(room)) is None:
        state.set("rooms", [*state.get("rooms", []), room])
        stays = {}
    stay = stays.get(tag)
    if stay and now - stay[1] <= VISITS.silence:
        stay[1:3], stay[4] = (now, stay[2] + 1), max(stay[4], event["rssi"])
    else:
        if stays and now - max(other[1] for other in stays.values()) > VISITS.silence:
            state.set("fittings", state.get("fittings", []) + fittings_of(room, stays))
            stays = {}
        stays[tag] = [now, now, 1, item_of(event.get("item"), tag), event["rssi"]]
    state.set(room, stays)
    return []


def fittings_of(room, stays):
    """Put the stays that count, and overlap, together."""
    fittings, weakest = [], max(stay[4] for stay in stays.values()) - FAINT
    for tag, (first, last, reads, item, rssi) in sorted(stays.items(), key=lambda s: s[1][0]):
        if (
            item
            and rssi >= weakest
            and reads >= VISITS.min_reads
            and VISITS.min_dwell <= last - first <= VISITS.max_dwell
        ):
            if not fittings or first > fittings[-1]["end"]:
                fittings.append({"id": f"fitting:{room}:{first}", "end": last, "tags": {}})
            fittings[-1]["end"] = max(fittings[-1]["end"], last)
            fittings[-1]["tags"][tag] = item
    return fittings


def sell(sale, now, state):
    """Give the receipt's transaction, and those of fittings that no receipt can claim any more."""
    lines = [line for line in sale["lines"] if float(line.get("quantity", 1)) > 0]
    sold, fittings = {line.get("epc") for line in lines}, state.get("fittings", [])
    for room in state.get("rooms", []):
        stays = state.get(room)
        if stays and (
            sold & stays.keys() or now - max(s[1] for s in stays.values()) > VISITS.silence
        ):
            fittings += fittings_of(room, stays)
            state.set(room, {})
    unclaimed = [one for one in fittings if now - one["end"] > VISITS.link]
    fittings = sorted((one for one in fittings if one not in unclaimed), key=lambda f: -f["end"])
    items, claimed = {item_of(line.get("item"), line.get("epc")) for line in lines}, []
    for line in lines:
        if tag := line.get("epc"):
            found = [one for one in fittings if tag in one["tags"]]
        else:
            item = item_of(line["item"], None)
            found = [one for one in fittings if item in one["tags"].values()]
        claimed += found[:1]
    state.set("fittings", [one for one in fittings if one not in claimed])
    visits = [(one["id"], (), [one]) for one in unclaimed] + [(sale["id"], items, claimed)] * bool(
        items
    )
    return [
        {
            "store": sale["store"],
            "id": id,
            "items": sorted(bought),
            "tried": sorted({item for one in own for item in one["tags"].values()}),
        }
        for id, bought, own in visits
    ]


def receipts_in(address, topic):
    """What was bought and tried on each receipt that a topic of transactions holds."""
    options = {"isolation_level": "read_committed", "auto_offset_reset": "earliest"}
    with KafkaConsumer(topic, bootstrap_servers=address, consumer_timeout_ms=3000, **options) as c:
        visits = (json.loads(record.value) for record in c if record.value)
        receipts = (one for one in visits if not one["id"].startswith("fitting:"))
        return {(one["store"], one["id"]): (one["items"], one["tried"]) for one in receipts}


def joining(folder, address, name, stopwatch):
    """The start is left out: the time runs from the first message. `run` has published already."""
    from quixstreams import Application

    app = Application(
        address,
        consumer_group=f"{name}-quix",
        auto_offset_reset="earliest",
        state_dir=folder / "quix",
        use_changelog_topics=False,
        loglevel="ERROR",
    )
    began, count = [], [0]

    def matters(event):
        if not began:
            began.append(time.process_time())
        count[0] += 1
        return event.get("zone") == "fitting" or event["type"] == "sale"

    reads, receipts = (app.dataframe(app.topic(f"{name}-{kind}")) for kind in ("rfid", "pos"))
    joined = reads.concat(receipts).filter(matters).apply(join, stateful=True, expand=True)
    joined.to_topic(app.topic(f"{name}-quix"))
    app.run(timeout=5, collect=False)
    stopwatch.seconds = stopwatch.cpu_seconds = time.process_time() - began[0]

    ours, theirs = (receipts_in(address, f"{name}-{output}") for output in ("transactions", "quix"))
    same = sum(theirs.get(key) == one for key, one in ours.items()) / len(ours.keys() | theirs)
    note = f"{same:.1%} of {len(ours):,} receipts have the same items, bought and tried"
    if same < LEAST_AGREEMENT:
        raise AssertionError(f"only {note}")
    stopwatch.note = f"{count[0] / stopwatch.seconds:,.0f} events a CPU second; {note}"
