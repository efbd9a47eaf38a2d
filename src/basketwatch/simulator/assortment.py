"""What the chain sells, where and in which months."""

from dataclasses import dataclass
from decimal import Decimal
from random import Random
from typing import Literal

from basketwatch.master.data import Product
from basketwatch.simulator.planted import Outfit

SIZES = ("S", "M", "L")
REGIONS = ("north", "south", "east", "west")
ACCESSORY = "accessories"

_TOWNS = (
    "harbour", "old-town", "riverside", "airport", "market", "station",
    "hillside", "lakeside", "arcade", "parkway", "quay", "castle",
)  # fmt: skip
_COLOURS = (
    "Navy", "Black", "White", "Olive", "Sand", "Grey", "Rust", "Indigo",
    "Cream", "Forest", "Plum", "Camel", "Sky", "Coral", "Slate", "Mustard",
)  # fmt: skip
_PRICES = {
    "tops": {"oxford shirt": 49, "tee": 19, "polo": 35, "blouse": 55, "jumper": 69, "hoodie": 59},
    "bottoms": {"slim jeans": 79, "chinos": 65, "skirt": 55, "cords": 69, "wide trousers": 75},
    "layers": {"blazer": 149, "cardigan": 79, "trench": 189, "overshirt": 85, "gilet": 89},
    ACCESSORY: {"belt": 29, "scarf": 25, "socks": 9, "cap": 19, "tote": 35},
    "summer": {"shorts": 39, "linen shirt": 55, "sundress": 69},
    "winter": {"parka": 199, "roll neck": 65, "fleece": 59},
}
_ALL_YEAR = frozenset(range(1, 13))
_SUMMER = frozenset(range(4, 10))
_OUTFIT_PARTS = ("tops", "bottoms", "layers", ACCESSORY)
_MOST_LOCAL_OUTFITS = 40

# Header 0x30, filter 1 (point of sale), partition 5, and the company prefix of GS1's examples.
_SGTIN_96 = 0x30 << 88 | 1 << 85 | 5 << 82 | 614141 << 58


@dataclass(frozen=True, eq=False)
class Style:
    name: str
    category: str
    sizes: tuple[Product, ...]
    """One product for each of `SIZES`. An accessory is the same product in all."""
    stores: frozenset[str]
    months: frozenset[int]
    appeal: float
    """How often a shopper who browses picks it, against other styles."""


class Assortment:
    """Core, regional and seasonal styles, and outfits that have styles of their own."""

    def __init__(self, random: Random, stores: int) -> None:
        self.regions = {_store_name(n): REGIONS[n % len(REGIONS)] for n in range(stores)}
        self.styles: dict[str, Style] = {}
        self.products: dict[str, Product] = {}
        self._random = random
        self._unused = {
            category: [(colour, garment) for colour in _COLOURS for garment in garments]
            for category, garments in _PRICES.items()
        }
        self._first_tags: dict[str, int] = {}

        chain = frozenset(self.regions)
        regions = [frozenset(s for s in chain if self.regions[s] == r) for r in REGIONS[:stores]]
        self.core = [self._style(part, chain) for part in _OUTFIT_PARTS * 16]
        for region in regions:
            for part in _OUTFIT_PARTS:
                self._style(part, region)
        for _ in range(10):
            self._style("summer", chain, _SUMMER)
            self._style("winter", chain, _ALL_YEAR - _SUMMER)

        local = random.sample(sorted(chain), min(-(-stores // 3), _MOST_LOCAL_OUTFITS))
        self.outfits = [
            *(self._outfit(chain, "chain") for _ in range(4)),
            *(self._outfit(region, "region") for region in regions),
            *(self._outfit(frozenset([store]), "local") for store in local),
        ]

    def on_offer(self, store: str, month: int) -> list[Style]:
        return [s for s in self.styles.values() if store in s.stores and month in s.months]

    def tag(self, product: Product, serial: int) -> str:
        """The SGTIN-96 of one piece, in hexadecimal."""
        return f"{self._first_tags[product.sku] | serial:024X}"

    def _outfit(self, stores: frozenset[str], reach: Literal["chain", "region", "local"]) -> Outfit:
        styles = [self._style(part, stores, appeal=0.4) for part in _OUTFIT_PARTS]
        return Outfit(tuple(style.name for style in styles), stores, reach)

    def _style(
        self,
        category: str,
        stores: frozenset[str],
        months: frozenset[int] = _ALL_YEAR,
        appeal: float = 1.0,
    ) -> Style:
        unused = self._unused[category]
        colour, garment = unused.pop(self._random.randrange(len(unused)))
        title = f"{colour} {garment}"
        price = Decimal(_PRICES[category][garment] + self._random.choice((0, 0, 5, 10)))
        if category == ACCESSORY:
            sizes = (self._product(title, category, None, price),) * len(SIZES)
        else:
            sizes = tuple(self._product(title, category, size, price) for size in SIZES)
        appeal *= self._random.lognormvariate(0, 0.6)
        style = Style(_code(title), category, sizes, stores, months, appeal)
        self.styles[style.name] = style
        return style

    def _product(self, title: str, category: str, size: str | None, price: Decimal) -> Product:
        sku = _code(f"{title} {size}" if size else title)
        name = f"{title} ({size})" if size else title
        product = Product(sku, name, _code(title), category, size, price, price * Decimal("0.4"))
        self.products[sku] = product
        self._first_tags[sku] = _SGTIN_96 | len(self.products) << 38
        return product


def _code(title: str) -> str:
    return title.lower().replace(" ", "-")


def _store_name(number: int) -> str:
    repeat, town = divmod(number, len(_TOWNS))
    return f"{_TOWNS[town]}-{repeat + 1}" if repeat else _TOWNS[town]
