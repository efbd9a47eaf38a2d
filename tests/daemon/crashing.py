"""`basketwatch`, made to kill itself at one step of a commit: CRASH="after store 2".

It commits twenty times as often as the real one, so that random kills fall in commits too.
"""

import os
import signal
from itertools import count

from basketwatch import cli
from basketwatch.daemon import loop
from basketwatch.daemon.commit import DiskBackend
from basketwatch.kafka.clients import Producer
from basketwatch.state.store import StateStore

STEPS = {
    "store": (StateStore, "write"),
    "send": (Producer, "confirm"),
    "offsets": (Producer, "send_offsets_to_transaction"),
    "publish": (Producer, "commit_transaction"),
    "empty": (DiskBackend, "published"),
}


def sabotage(when, step, nth):
    owner, name = STEPS[step]
    original, calls = getattr(owner, name), count(1)

    def crashing(*arguments):
        # If the chosen call raises, as it does in a fenced worker, the next one is fatal.
        fatal = next(calls) >= int(nth)
        if when == "after" or not fatal:
            original(*arguments)
        if fatal:
            os.kill(os.getpid(), signal.SIGKILL)

    setattr(owner, name, crashing)


if __name__ == "__main__":
    loop._COMMIT_EVERY, loop._COMMIT_IDLE = 0.05, 0.5
    if crash := os.environ.get("CRASH"):
        sabotage(*crash.split())
    cli.main()
