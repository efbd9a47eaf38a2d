"""Answers that are kept, and counted again at a pace that leaves the cores to the events."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Value = TypeVar("Value")

_HEAVY = 0.5
"""An answer that takes this many seconds is counted again apart from the quick ones."""
_QUICK_REST, _HEAVY_REST = 4, 9
"""After counting, a lane rests for this many times as long."""
_LONGEST_REST = 30.0
"""One count that was slow, as when it had to compile kernels, must not hold the others for long."""
_PATIENCE = 0.4
_WIDE_AT_ONCE, _OTHERS_AT_ONCE = 1, 4
"""First counts that may run together. A wide one reads many stores, and takes much memory."""


@dataclass(eq=False)
class _Entry(Generic[Value]):
    first: Future[None] = field(default_factory=Future)
    """Done when the first count is."""
    is_collected: bool = False
    """Whether anyone has had the first answer. It is not counted again before that."""
    value: Value | None = None
    version: Hashable = None
    current_at: float = 0.0
    """When the value was last known to be current."""
    cost: float = 0.0
    size: int = 0


class NotReadyError(Exception):
    """A first count is under way. Ask again when `counted` is done, unless that holds an error."""

    def __init__(self, counted: Future[None]) -> None:
        self.counted = counted


class _Lane:
    """Runs one job at a time, in the order asked, and rests in proportion to each."""

    def __init__(self, rest: float) -> None:
        self._rest, self._rested = rest, 0.0
        self._waiting: dict[Hashable, Callable[[], object]] = {}
        self._running: Hashable = None
        self._thread, self._lock = ThreadPoolExecutor(1, "count"), threading.Lock()

    def ask(self, key: Hashable, job: Callable[[], object]) -> Future[None] | None:
        """Queue a job, and start the next if the lane is free. Give its future if it is this one.

        Nothing but these calls moves the queue on, so the lane is idle while no page is open.
        """
        with self._lock:
            if key == self._running:
                return None
            self._waiting[key] = job
            if self._running is not None or time.monotonic() < self._rested:
                return None
            first = self._running = next(iter(self._waiting))
            future = self._thread.submit(self._run, self._waiting.pop(first))
            return future if first == key else None

    def _run(self, job: Callable[[], object]) -> None:
        began = time.monotonic()
        try:
            job()
        finally:
            now = time.monotonic()
            self._rested = now + min(self._rest * (now - began), _LONGEST_REST)
            self._running = None


class Pace:
    """Limits how much is counted at once, and how often. Caches that share one share its limits."""

    def __init__(self) -> None:
        self.quick, self.heavy = _Lane(_QUICK_REST), _Lane(_HEAVY_REST)
        self.wide, self.others = map(threading.Semaphore, (_WIDE_AT_ONCE, _OTHERS_AT_ONCE))


def patiently(ask: Callable[[], Value]) -> Value:
    """Wait on this thread for each first count that `ask` needs."""
    while True:
        try:
            return ask()
        except NotReadyError as error:
            error.counted.result()


class Cache(Generic[Value]):
    """Only a question's first answer must be waited for. Nobody waits long for a newer one."""

    def __init__(self, most: int, size: Callable[[Value], int], pace: Pace | None = None) -> None:
        self._most, self._size, self._pace = most, size, pace or Pace()
        self._entries: OrderedDict[Hashable, _Entry[Value]] = OrderedDict()
        self._lock = threading.Lock()

    def get(
        self, key: Hashable, version: Hashable, count: Callable[[], Value], is_wide: bool = False
    ) -> tuple[Value, float]:
        """Give the answer, and for how many seconds it may have been out of date.

        Until there is one it raises `NotReadyError`, so that no server thread has to wait for it.
        """

        def job() -> None:
            self._count(key, entry, version, count)

        with self._lock:
            is_new, entry = key not in self._entries, self._entries.setdefault(key, _Entry())
            self._entries.move_to_end(key)
        if is_new:
            turn = self._pace.wide if is_wide else self._pace.others
            threading.Thread(target=_settle, args=(entry.first, turn, job), daemon=True).start()
        if is_new or entry.value is None:
            raise NotReadyError(entry.first)
        if entry.version != version and entry.is_collected:
            if entry.cost > _HEAVY:
                self._pace.heavy.ask(entry, job)
            elif counting := self._pace.quick.ask(entry, job):
                wait([counting], _PATIENCE)
        if entry.version == version:
            entry.current_at = time.monotonic()
        entry.is_collected = True
        return entry.value, time.monotonic() - entry.current_at

    def _count(
        self, key: Hashable, entry: _Entry[Value], version: Hashable, count: Callable[[], Value]
    ) -> None:
        """A failure forgets the old answer, so that the next to ask is told of it."""
        began = time.monotonic()
        try:
            value = count()
        except BaseException:  # A panic in Polars is no Exception.
            with self._lock:
                self._entries.pop(key, None)
            raise
        entry.cost, entry.size = time.monotonic() - began, self._size(value)
        entry.value, entry.version, entry.current_at = value, version, began
        with self._lock:
            excess = sum(one.size for one in self._entries.values()) - self._most
            for old, one in list(self._entries.items()):
                if excess > 0 and one.size and one is not entry:
                    excess -= self._entries.pop(old).size


def _settle(outcome: Future[None], turn: threading.Semaphore, job: Callable[[], None]) -> None:
    outcome.set_running_or_notify_cancel()
    try:
        with turn:
            job()
    except BaseException as error:
        outcome.set_exception(error)
    else:
        outcome.set_result(None)
