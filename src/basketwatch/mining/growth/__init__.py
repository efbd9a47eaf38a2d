"""Characteristic patterns by pattern growth (Sakurai's refined FP-growth).

`database` ranks the items and gives each its item class, and `repeats` stores equal
transactions once. `search` grows patterns depth first, from the steps in `bounds` and in the three
forms of conditional database (`trees`, `lists` and `bitmaps`), over the arrays in `stack`. It
writes a compact trail, which `trail` turns into patterns. `workers` runs both on threads, within
limits, and `budget` chooses thresholds for snapshots.
"""

from basketwatch.mining.growth.budget import within_budget
from basketwatch.mining.growth.characteristic import characteristic
from basketwatch.mining.growth.patterns import Pattern, Patterns
from basketwatch.mining.holders import holders, utilities

__all__ = ["Pattern", "Patterns", "characteristic", "holders", "utilities", "within_budget"]
