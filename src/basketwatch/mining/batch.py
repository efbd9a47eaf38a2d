"""`mine`: the characteristic patterns of a list or a table of baskets."""

from collections.abc import Iterable, Mapping
from typing import Any

from basketwatch.mining.associations import MinedPatterns
from basketwatch.mining.baskets import encode
from basketwatch.mining.growth import characteristic
from basketwatch.mining.growth.goal import Share, Target
from basketwatch.mining.vocabulary import Vocabulary


def mine(
    baskets: Any,
    classes: Iterable[Any] | str | None = None,
    min_support: Share | None = 0.01,
    min_count: int = 5,
    target: Target = "closed",
    item_classes: Mapping[Any, Iterable[Any]] | None = None,
    *,
    basket: str | None = None,
    item: str | None = None,
    max_length: int | None = None,
) -> MinedPatterns:
    """Find the patterns that are frequent within the classes where they can occur.

    >>> baskets = [["jeans", "belt"], ["jeans", "belt"], ["jeans"], ["jeans"], ["jeans"]]
    >>> stores = ["ginza", "ginza", "ginza", "umeda", "umeda"]
    >>> for pattern in mine(baskets, stores, min_support=0.6, min_count=2):
    ...     print(sorted(pattern.items), pattern.count, pattern.total)
    ['jeans'] 5 5
    ['belt', 'jeans'] 2 3

    Args:
        baskets: Lists of strings or integers; or a polars or pandas frame with a row for each
            item; or one-hot rows, as dicts or as a frame with a column for each product.
        classes: The class of each basket, or the frame's column of classes. By default, one class.
        min_support: The least `count / total`, read as the decimal that was typed; or None.
        min_count: The least number of baskets that hold a pattern.
        target: "closed", "all" or "maximal".
        item_classes: For any item, classes where it can occur besides those where it is seen.
        basket: The frame's column that tells baskets apart.
        item: The frame's column of items.
        max_length: Only the patterns of at most this many items.

    Raises:
        ValueError: For a bad argument, or a result too large to hold.

    The measures are those of Sakurai, "Discovery of Characteristic Patterns from Transactions
    with Their Classes".
    """
    if not hasattr(baskets, "collect_schema") and not hasattr(baskets, "columns"):
        if basket is not None or item is not None:
            raise ValueError("`basket` and `item` name columns, but `baskets` is not a frame")
        encoded = encode(baskets, classes, None, Vocabulary("items"), Vocabulary("classes"))
    else:
        from basketwatch.mining import frames  # polars is slow to import

        if not isinstance(classes, str | int | None) or (basket is None and item is not None):
            raise ValueError(f"{frames.NAME_THE_COLUMNS}, and `classes` likewise")
        if item is None:
            encoded = frames.from_one_hot(baskets, basket, classes)
        else:
            encoded = frames.from_frame(baskets, basket, item, classes)
    found = characteristic(encoded, min_support, min_count, target, item_classes, max_length)
    return MinedPatterns(encoded, found)
