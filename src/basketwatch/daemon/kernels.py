"""Loads the kernels before events flow, by running an engine on a few made-up visits.

numba compiles or loads one kernel at a time, in Python. If the first snapshot did that on its own
thread, the loop would wait for it at its next new kernel: for seconds, after an upgrade.
"""

from datetime import UTC, datetime, timedelta
from functools import cache

from basketwatch.engine.engine import Engine
from basketwatch.engine.settings import EngineSettings, MiningSettings
from basketwatch.engine.snapshot_job import SnapshotJob
from basketwatch.events.types import Line, Read, Sale
from basketwatch.kafka.records import RecordBatch, unpack
from basketwatch.master.data import MasterData

_START = datetime(2026, 1, 1, tzinfo=UTC)


@cache
def load_kernels() -> None:
    """The visits fill a window, change their pattern, and begin to expire."""
    unpack("", 0, [RecordBatch(memoryview(b""), 0, 0, 0, has_own_times=True)], 0)
    engine = Engine(EngineSettings(mining=MiningSettings(window="6d")), MasterData())
    engine.hold_snapshots = True
    for number in range(200):
        items = (f"a{number % 3}", f"b{number % 4}") if number < 180 else ("c", "d", "e")
        time = _START + timedelta(hours=number)
        moments = (time - timedelta(seconds=seconds) for seconds in (150, 130, 110))
        reads = [Read("store", at, f"tag-{number}", "fitting", "room", items[0]) for at in moments]
        engine.feed([*reads, Sale(str(number), "store", time, list(map(Line, items)))])
    engine.finish()
    for job in engine.take():
        if isinstance(job, SnapshotJob):
            job.attempt()
