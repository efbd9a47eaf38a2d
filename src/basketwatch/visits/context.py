"""What the stores of one assembly share."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from basketwatch.ledger import Ledger
from basketwatch.master.catalog import Catalog
from basketwatch.master.classes import Classifier
from basketwatch.master.settings import AssemblySettings
from basketwatch.master.unknown_barcodes import UnknownBarcodes
from basketwatch.visits.records import Record


@dataclass(frozen=True)
class Context:
    settings: AssemblySettings
    catalog: Catalog
    classifier: Classifier
    ledger: Ledger
    tally: Counter[str]
    emit: Callable[[Record], None]

    @cached_property
    def barcodes(self) -> UnknownBarcodes:
        return UnknownBarcodes(self.catalog, self.tally)
