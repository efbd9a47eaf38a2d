"""A snapshot, as it is published. In every part, `items` were bought and `tried` were tried."""

from datetime import datetime

from msgspec import Struct, field

DETAILED = 2000
"""How many patterns, from the best, carry their rules and counts by class and join a theme."""

Interval = tuple[float, float]


class Rule(Struct, kw_only=True, gc=False):
    """The rest of a pattern leads to one of its items."""

    item: str
    bought: bool
    """Whether `item` is among the pattern's `items`, not its `tried`."""
    confidence: float
    lift: float
    sentence: str
    """With product names: "tried Slim jeans and Oxford shirt → bought Leather belt"."""


class Pattern(Struct, kw_only=True, gc=False):
    """It holds no list: a garbage collection would stall on a million of them."""

    items: tuple[str, ...]
    tried: tuple[str, ...]
    count: int
    total: int
    support: float
    lift: float
    """`count` over what chance would give within the pattern's classes; 1 for a single item."""
    utility: int
    score: float = 0.0
    """The evidence that the items go together, raised by value; 0 for a single item or style."""
    missed_by_plain_support: bool = False
    """Below the threshold over the whole window, and in its classes by more than chance."""
    customers: int | None = None
    """Distinct customers, each receipt that names nobody counting as one. None if none does."""
    rules: tuple[Rule, ...] = ()
    """Best first."""
    class_counts: dict[str, int] = field(default_factory=dict)
    """`count` in each class where it can occur, even 0. Their sizes are in the snapshot's."""


class Row(Struct, kw_only=True):
    """A row of the closed table."""

    items: list[str]
    tried: list[str]
    count: int
    utility: int
    twu: int


class Theme(Struct, kw_only=True):
    """Patterns that are alike. A pattern is named by its index in `patterns`, over all pages."""

    representative: int
    members: list[int]
    """Best first, the representative among them."""
    support: Interval
    """The least and the greatest of the members."""
    items: list[str]
    tried: list[str]
    """Both lists are over all members, the most common first."""


class FittingTheme(Struct, kw_only=True):
    """Interval patterns that are alike.

    The attributes are "seconds" (in the room), "garments", "price" (in whole currency units) and
    "to_till" (seconds from the room to the till). A pattern names only some of them.
    """

    intervals: dict[str, Interval]
    """The representative."""
    share: float
    """Its expected support, as a share of the group's fittings."""
    other_share: float
    """The same among the fittings of the other group."""
    members: int
    shares: Interval
    """The least and the greatest `share` of the members."""
    ranges: dict[str, Interval]
    """The widest range of each attribute over the members."""
    sentence: str
    """The representative, in words."""


class FittingGroup(Struct, kw_only=True):
    fittings: int = 0
    patterns: int = 0
    """How many interval patterns the themes stand for."""
    themes: list[FittingTheme] = field(default_factory=list)
    """Those that most set this group apart come first."""


class Fittings(Struct, kw_only=True):
    """The window's fittings, by whether a receipt claimed them."""

    sold: FittingGroup = field(default_factory=FittingGroup)
    unsold: FittingGroup = field(default_factory=FittingGroup)


class Snapshot(Struct, kw_only=True):
    id: str
    scope: str
    time: datetime
    final: bool
    transactions: int
    class_counts: dict[str, int]
    min_count: int
    min_support: float
    raised: bool
    """Whether a threshold had to be raised above the configured one."""
    floor: int
    """The floor of the closed table, for which `high_utility` is exact."""
    patterns: list[Pattern]
    """Best first."""
    high_utility: list[Row]
    names: dict[str, str] = field(default_factory=dict)
    """The product name of each item mentioned here that has one."""
    themes: list[Theme] = field(default_factory=list)
    """Best first."""
    fittings: Fittings = field(default_factory=Fittings)
    page: int = 1
    pages: int = 1
