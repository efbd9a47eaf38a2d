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
_PATIENCE = 0.4
_WIDE_AT_ONCE, _OTHERS_AT_ONCE = 1, 4
"""First counts that may run together. A wide one reads many stores, and takes much memory."""


@dataclass(eq=False)
class _Entry(Generic[Value]):
    lock: threading.Lock = field(default_factory=threading.Lock)
    value: Value | None = None
    version: Hashable = None
    current_at: float = 0.0
    """When the value was last known to be current."""
    cost: float = 0.0
    size: int = 0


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
            self._rested = time.monotonic() + self._rest * (time.monotonic() - began)
            self._running = None


class Cache(Generic[Value]):
    """The first to ask a question waits for its answer. Nobody waits long for a newer one."""

    def __init__(self, most: int, size: Callable[[Value], int]) -> None:
        self._most, self._size = most, size
        self._entries: OrderedDict[Hashable, _Entry[Value]] = OrderedDict()
        self._quick, self._heavy = _Lane(_QUICK_REST), _Lane(_HEAVY_REST)
        self._wide, self._others = map(threading.Semaphore, (_WIDE_AT_ONCE, _OTHERS_AT_ONCE))
        self._lock = threading.Lock()

    def get(
        self, key: Hashable, version: Hashable, count: Callable[[], Value], is_wide: bool = False
    ) -> tuple[Value, float]:
        """Give the answer, and for how many seconds it may have been out of date."""
        with self._lock:
            entry = self._entries.setdefault(key, _Entry())
            self._entries.move_to_end(key)
        if entry.value is not None and entry.version != version:
            lane = self._heavy if entry.cost > _HEAVY else self._quick
            if counting := lane.ask(key, lambda: self._count(key, entry, version, count)):
                wait([counting], _PATIENCE)
        if (value := entry.value) is None:
            with entry.lock, self._wide if is_wide else self._others:
                if (value := entry.value) is None:
                    value = self._count(key, entry, version, count)
        if entry.version == version:
            entry.current_at = time.monotonic()
        return value, time.monotonic() - entry.current_at

    def _count(
        self, key: Hashable, entry: _Entry[Value], version: Hashable, count: Callable[[], Value]
    ) -> Value:
        """A failure forgets the old answer, so that the next to ask is told of it."""
        began = time.monotonic()
        try:
            value = count()
        except Exception:
            with self._lock:
                self._entries.pop(key, None)
            raise
        entry.cost, entry.size = time.monotonic() - began, self._size(value)
        entry.value, entry.version, entry.current_at = value, version, began
        with self._lock:
            excess = sum(one.size for one in self._entries.values()) - self._most
            while excess > 0 and len(self._entries) > 1:
                excess -= self._entries.popitem(last=False)[1].size
        return value
