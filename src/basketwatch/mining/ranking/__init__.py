"""Which patterns are worth a reader's time, and in what order.

`tally` counts what chance would give and whose transactions hold a pattern, over the bitmaps of
`bitmaps`. `order` scores the patterns from that, and `copies` holds back near copies.
"""

from basketwatch.mining.ranking.order import Ranked, best_first
from basketwatch.mining.ranking.tally import Tally, tally

__all__ = ["Ranked", "Tally", "best_first", "tally"]
