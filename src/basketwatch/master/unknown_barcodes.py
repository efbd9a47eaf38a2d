"""Reports the barcodes that a catalog lacks: under such a code, tries and sales may never meet."""

import logging
from collections import Counter

from basketwatch.master.catalog import Catalog

MAX_NAMED = 20

_log = logging.getLogger("basketwatch.catalog")


class UnknownBarcodes:
    def __init__(self, catalog: Catalog, tally: Counter[str]) -> None:
        self._lacks, self._tally = catalog.lacks_barcode, tally
        self._named: set[str] = set()

    def notice(self, sku: str) -> None:
        """Count a product that was tried or sold, if it is one of them. Name the first few."""
        if not self._lacks(sku):
            return
        self._tally["unknown barcodes"] += 1
        if sku not in self._named and len(self._named) < MAX_NAMED:
            self._named.add(sku)
            _log.warning("unknown barcode %s: add it to the catalog, beside its SKU", sku)
