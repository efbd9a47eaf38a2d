"""What the stores of one assembly share."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from basketwatch.ledger import Ledger
from basketwatch.retail.catalog import Catalog
from basketwatch.retail.classes import Classifier
from basketwatch.retail.records import Record
from basketwatch.retail.settings import AssemblySettings
from basketwatch.retail.unknown_barcodes import UnknownBarcodes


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
