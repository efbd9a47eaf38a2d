"""What is kept of a sale."""

from collections.abc import Collection, Sequence
from math import inf

from msgspec import Struct

from basketwatch.visits.records import Line
from basketwatch.visits.stays import Fitting


class Published(Struct, array_like=True, frozen=True, gc=False):
    """What was last said of a visit, so that it can be taken back or found to be out of date."""

    time: float
    scope: str | None = None
    """That of its transaction, if it has one."""
    shown: int = 0
    hidden: int = 0
    """Digests of what the transactions topic shows of it, and of what only the window holds."""


class Receipt(Struct, array_like=True, gc=False):
    time: float
    parts: dict[str, list[Line]] = {}
    """A sale that came whole is the one part named ""."""
    attributes: dict[str, str] = {}
    customer: int = 0
    currency: str | None = None
    revised: float = -inf
    fittings: list[Fitting] = []
    counted: bool = False
    """Whether it has been assembled, and has purchases that may claim fittings."""
    published: Published | None = None
    voided: bool = False
    brought_back: tuple[str, ...] = ()
    """Those of its tags that were tried on, and that later receipts have refunded."""
    withdrawn: tuple[str, ...] = ()
    """The parts that were taken back for good."""
    additions: tuple[str, ...] = ()
    """The keys of what revisions have added to it: see `additions.py`."""
    added_to: str = ""
    """If it is such an addition, the key of its order."""
    collected: float = -inf
    migrated: bool = False
    """Whether it comes from state format 1, which kept less: see `migration.py`."""

    @property
    def changed(self) -> float:
        return max(self.revised, self.collected)

    def lines(self) -> Sequence[Line]:
        parts = self.parts
        if len(parts) == 1 and "" in parts:
            return parts[""]
        return [line for part in sorted(parts) for line in parts[part]]

    def purchases(self) -> list[Line]:
        return [line for line in self.lines() if line.item]

    def returned(self) -> list[str]:
        """List the tags of its refund lines."""
        return [line.tag for line in self.lines() if line.tag and line.is_refund]

    def has(self, codes: Collection[str]) -> bool:
        """Say whether any of these is a tag, SKU or item of its lines, or tried in its fittings."""
        for line in self.lines():
            if line.tag in codes or line.sku in codes or line.item in codes:
                return True
        garments = (garment for fitting in self.fittings for garment in fitting.garments)
        return any(garment.tag in codes or garment.item in codes for garment in garments)
