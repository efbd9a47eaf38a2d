"""Keeps an object with many parts whole, under threads, interrupts and a lack of memory."""

import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import wraps
from threading import RLock
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])


class Guarded(ABC):
    """An object whose `exclusive` methods take turns, and never see half of a change.

    Python can raise KeyboardInterrupt or MemoryError between any two steps, so no step is undone
    where it fails. A method sets `_changing` while the parts disagree. If an exception escapes,
    the next call first runs `_repair`, as does the call after that if the repair is cut short too.
    """

    def __init__(self) -> None:
        self._lock = RLock()
        self._changing = self._interrupted = False

    @abstractmethod
    def _repair(self) -> None: ...

    def __getstate__(self) -> bytes:
        """Copy the parts at one moment, and leave out the lock."""
        with self._lock:
            return pickle.dumps(vars(self) | {"_lock": None})

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state), _lock=RLock())


def exclusive(method: Method) -> Method:
    @wraps(method)
    def take_turn(self: Guarded, /, *args: Any, **keywords: Any) -> Any:
        with self._lock:
            if self._changing and not self._interrupted:
                raise RuntimeError(
                    f"this {type(self).__name__} is in the middle of a change: "
                    "do not use it from a signal handler"
                )
            try:
                if self._interrupted:
                    self._interrupted = False
                    self._repair()
                return method(self, *args, **keywords)
            except BaseException:
                self._interrupted = True
                raise

    return cast(Method, take_turn)
