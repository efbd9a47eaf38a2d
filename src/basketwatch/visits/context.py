"""What the stores of one assembly share."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from basketwatch.ledger import Ledger
from basketwatch.master.catalog import Catalog
from basketwatch.master.classes import Classifier
from basketwatch.master.settings import AssemblySettings
from basketwatch.master.unknown_barcodes import UnknownBarcodes
from basketwatch.visits.observations import Observation
from basketwatch.visits.records import Cancelled, Record, Refusal, Visit

Assembled = Record | Visit | Cancelled | Observation | Refusal


@dataclass(frozen=True)
class Context:
    settings: AssemblySettings
    catalog: Catalog
    classifier: Classifier
    ledger: Ledger
    tally: Counter[str]
    output: list[Assembled] = field(default_factory=list)
    """What has been assembled, and not yet given to the next stages."""

    @cached_property
    def barcodes(self) -> UnknownBarcodes:
        return UnknownBarcodes(self.catalog, self.tally)
