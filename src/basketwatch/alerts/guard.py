"""Keeps a fault in one rule from stopping the stream, which would meet it again at each restart."""

import logging
from collections import Counter
from collections.abc import Callable
from typing import ParamSpec

Arguments = ParamSpec("Arguments")

_log = logging.getLogger("basketwatch.faults")


class Guard:
    """Counts each failure as `failures of WHAT`, and logs the first of each kind in full."""

    def __init__(self, tally: Counter[str]) -> None:
        self._tally = tally
        self._logged: set[tuple[str, type]] = set()

    def run(
        self,
        what: str,
        step: Callable[Arguments, object],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> bool:
        """Call a step, and say whether it ended well."""
        try:
            step(*args, **kwargs)
        except Exception as error:
            self.record(what, error)
            return False
        return True

    def record(self, what: str, error: Exception) -> None:
        self._tally[f"failures of {what}"] += 1
        if (what, type(error)) not in self._logged:
            self._logged.add((what, type(error)))
            _log.error("%s failed, and the stream goes on: %r", what, error, exc_info=error)
