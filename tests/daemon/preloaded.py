"""What forked commands start with. Nothing here may start a thread."""

import gc

import basketwatch.cli
import basketwatch.daemon.group.dashboard
import basketwatch.daemon.group.worker
import basketwatch.daemon.run
from basketwatch.daemon.kernels import load_kernels
from tests.daemon import command  # noqa: F401

load_kernels()
miner = basketwatch.Miner(window=10, min_count=1)
miner.extend([["a", "b"], ["a"]])
miner.make_table(1)  # as a restart does
gc.freeze()
