"""Quix Streams, finding only the sessions of each fitting room: runs of reads with no long gap.

It keeps its state in RocksDB, with the default checkpoints and no changelog topic, and publishes
nothing. A stateful function is its faster way: `session_window` would need a repartition by room.
Its count of sessions must equal a plain count.
"""

import time
from datetime import datetime

from basketwatch.events.types import Read

SILENCE_MS = 60_000


def plain_count(events):
    last, sessions = {}, 0
    for read in events:
        if isinstance(read, Read) and read.zone == "fitting":
            room, now = (read.store, read.place), round(read.time.timestamp() * 1000)
            sessions += room not in last or now - last[room] > SILENCE_MS
            last[room] = now
    return sessions


def begins_session(read, state):
    """Messages are keyed by store already, so each room is one entry in its store's state."""
    now = round(datetime.fromisoformat(read["time"]).timestamp() * 1000)
    session = state.get(read["place"])
    if begins := session is None or now - session["last"] > SILENCE_MS:
        session = {"first": now, "tags": []}
    session["last"] = now
    if read["epc"] not in session["tags"]:
        session["tags"].append(read["epc"])
    state.set(read["place"], session)
    return begins


def sessions(folder, address, name, events, stopwatch):
    """The start is left out: the time runs from the first message."""
    from quixstreams import Application

    app = Application(
        address,
        consumer_group=f"{name}-quix",
        auto_offset_reset="earliest",
        state_dir=folder / "quix",
        use_changelog_topics=False,
        loglevel="ERROR",
    )
    began, found = [], []

    def in_a_room(event):
        if not began:
            began.append(time.process_time())
        return event.get("zone") == "fitting"

    fitting = app.dataframe(app.topic(f"{name}-rfid")).filter(in_a_room)
    fitting.filter(begins_session, stateful=True).update(found.append)
    app.run(timeout=5, collect=False)
    stopwatch.seconds = stopwatch.cpu_seconds = time.process_time() - began[0]
    sent = list(events())
    if len(found) != (expected := plain_count(sent)):
        raise AssertionError(f"{len(found):,} sessions, and a plain count gives {expected:,}")
    reads = sum(isinstance(event, Read) for event in sent)
    stopwatch.note = f"{reads / stopwatch.seconds:,.0f} reads a CPU second; {expected:,} sessions"
