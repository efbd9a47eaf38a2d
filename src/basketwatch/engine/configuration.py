"""The config and master data that an engine runs under, and what a change of them calls for."""

from functools import cached_property
from hashlib import blake2b
from typing import NamedTuple

from msgspec import json

from basketwatch.alerts.watch import hopeless
from basketwatch.engine.settings import EngineSettings
from basketwatch.ledger import Ledger
from basketwatch.master.catalog import Catalog
from basketwatch.master.classes import Classifier
from basketwatch.master.data import MasterData

_encode = json.Encoder(enc_hook=str, order="deterministic").encode


class Difference(NamedTuple):
    """How a configuration differs from the one that the stored visits were last read under."""

    products: bool
    transactions: bool
    """Whether the same products in the same visit may now be another transaction."""
    notes: list[str]
    """On the changes that apply only from now on."""


class Configuration:
    """Making one can take a while, and can be done on any thread. Raises ValueError."""

    def __init__(self, settings: EngineSettings, master: MasterData) -> None:
        self.settings, self.master = settings, master
        self.catalog = Catalog(settings.items, settings.money, master)
        self.classifier = Classifier(settings.classes, master)
        self.warnings = list(hopeless(settings.alerts.watch, self.catalog, master, master.stores))

    @cached_property
    def digests(self) -> dict[str, str]:
        settings, master = self.settings, self.master
        return {
            "products": _digest(master.products, master.tags),
            "transactions": _digest(
                settings.classes, settings.items, settings.money, master.stores
            ),
        }

    def refuse_a_change_with_the_upgrade(self, ledger: Ledger) -> None:
        """State format 1 can be migrated only under the settings that it was made with."""
        stored = ledger.table("settings", "", str)
        for key, value in self._fixed_in_format_1().items():
            if stored.get(key, value) != value:
                raise ValueError(
                    f"`{key}` is {value}, but version 0.1.0 stored its window with {stored[key]}. "
                    "Change it back for the first start after the upgrade."
                )

    def compare(self, ledger: Ledger) -> Difference:
        stored = ledger.table("settings", "", str)
        notes = [
            f"`{key}` changed from {stored[key]} to {value}: {effect}"
            for key, (value, effect) in self._gradual().items()
            if stored.get(key, value) != value
        ]
        products, transactions = (stored.get(key) != value for key, value in self.digests.items())
        return Difference(products, transactions, notes)

    def store(self, ledger: Ledger) -> None:
        stored = ledger.table("settings", "", str)
        current = self.digests | {key: value for key, (value, _) in self._gradual().items()}
        for key in stored.keys() - current.keys():
            del stored[key]
        for key, value in current.items() - stored.items():
            stored[key] = value

    def _fixed_in_format_1(self) -> dict[str, str]:
        settings, classes = self.settings, self.settings.classes
        fixed: dict[str, object] = {
            "classes.by": list(classes.by),
            "classes.scope": classes.scope,
            "classes.dayparts": dict(sorted(classes.dayparts.items())),
            "classes.seasons": dict(sorted(classes.seasons.items())),
            "items.level": settings.items.level,
            "items.utility": settings.items.utility,
            "money.decimals": settings.money.decimals,
            "money.currency": settings.money.currency,
        }
        return {key: "unset" if value is None else str(value) for key, value in fixed.items()}

    def _gradual(self) -> dict[str, tuple[str, str]]:
        kept = "the fittings that have been found stay as they are"
        gone = "what has already expired does not come back"
        unkept = "the visits in the window did not keep a new one, and have it as `unknown`"
        visits, mining = self.settings.visits, self.settings.mining
        names = "silence", "min_reads", "min_dwell", "max_dwell", "link"
        return {f"visits.{name}": (str(getattr(visits, name)), kept) for name in names} | {
            "mining.window": (str(mining.extent), gone),
            "mining.remember": (str(mining.remember), gone),
            "classes.by (the sales' attributes)": (str(sorted(self.classifier.attributes)), unkept),
        }


def _digest(*parts: object) -> str:
    return blake2b(_encode(parts), digest_size=16).hexdigest()
