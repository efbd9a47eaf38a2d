import json
import threading
from types import SimpleNamespace

import pytest

from basketwatch.config import load
from basketwatch.daemon.intake import decoders, topic_inputs
from basketwatch.daemon.stage import EngineStage
from basketwatch.engine.engine import Engine
from basketwatch.engine.snapshot_job import SnapshotJob
from basketwatch.kafka.reader import Batch
from basketwatch.master.data import MasterData
from tests.daemon.deployment import sale


@pytest.mark.parametrize("answer", [("acknowledge", "id"), ("snooze", "id", 60)])
def test_an_answer_to_an_alert_calls_for_a_commit_though_no_input_comes(answer):
    stage = EngineStage(Engine(load(None), MasterData(), []), threading.Lock(), {})
    assert not stage.process(Batch([]), snapshots=False).changed
    getattr(stage.engine, answer[0])(*answer[1:])
    assert stage.process(Batch([]), snapshots=False).changed
    stage.checkpoint(0, 0)
    assert not stage.process(Batch([]), snapshots=False).changed


@pytest.mark.parametrize("seconds", [100, 299.5])
def test_a_first_start_takes_one_snapshot_even_if_a_round_time_passes_just_then(seconds):
    config = load(None)
    engine = Engine(config, MasterData(), [], every=300)
    stage = EngineStage(
        engine, threading.Lock(), decoders(topic_inputs(config), engine.classifier.timezone)
    )
    value = json.dumps(sale("r-1", seconds, "ab")).encode()
    record = SimpleNamespace(
        topic="pos-receipts", partition=0, offset=0, key=None, headers=[], value=value
    )
    jobs = []
    for batch in [Batch([record]), *[Batch([], idle=1)] * 20]:
        output = stage.process(batch, snapshots=True).output
        jobs += [job for job in output if isinstance(job, SnapshotJob)]
    assert [len(job.baskets) for job in jobs] == [1]
