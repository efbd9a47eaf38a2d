"""Closed itemsets over a sliding window, and the patterns characteristic of their classes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from basketwatch.embedded import Engine
    from basketwatch.mining.batch import mine
    from basketwatch.mining.miner import Miner
    from basketwatch.mining.summary import summarize
    from basketwatch.mining.uncertain import mine_uncertain

__all__ = ["Engine", "Miner", "mine", "mine_uncertain", "summarize"]

_MODULES = {
    "Engine": "embedded",
    "Miner": "mining.miner",
    "mine": "mining.batch",
    "mine_uncertain": "mining.uncertain",
    "summarize": "mining.summary",
}


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    """Import on first use: loading numba takes longer than `basketwatch --help` may."""
    if name not in _MODULES:
        raise AttributeError(f"module 'basketwatch' has no attribute {name!r}")
    return getattr(import_module(f"basketwatch.{_MODULES[name]}"), name)
