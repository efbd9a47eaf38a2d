"""Gives a batch of a file's events to the engine."""

import time

from basketwatch.engine.engine import Engine, Output
from basketwatch.engine.output import rejects_of
from basketwatch.events.types import store_of
from basketwatch.files.batches import Batch
from basketwatch.settings import HOUR


def fed(engine: Engine, batch: Batch) -> list[Output]:
    """Feed the batch, and take its rejects and all else that it has caused."""
    originals = engine.settings.rejects.originals
    refusals = engine.feed(batch.events, time.time() + HOUR, lambda at: batch.origin(at).source)
    refused = ((batch.origin(at), reason, batch.events[at]) for at, reason in refusals)
    rejects = rejects_of(
        (origin.source, reason, origin.original if originals else None, store_of(event))
        for origin, reason, event in refused
    )
    return [*rejects, *engine.take()]
