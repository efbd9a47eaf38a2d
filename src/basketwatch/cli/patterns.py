"""Patterns as a table for people."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from basketwatch.cli.terminal import plain, table

if TYPE_CHECKING:
    from rich.console import Group

    from basketwatch.engine.snapshot import Snapshot

_SHOWN_ITEMS = 12
_SHOWN_CLASSES = 1


def pattern_table(title: str, rows: Iterable[tuple[str, int, int, float, str, str]]) -> "Group":
    """Each row is a pattern in words, its count, total and lift, its utility, and its classes.

    A column that is empty in every row is left out.
    """
    from rich.console import Group

    cells = [
        (words, f"{count:,}", f"{total:,}", f"{count / total:.2%}", f"{lift:,.1f}", *rest)
        for words, count, total, lift, *rest in rows
    ]
    names = ("pattern", "count>", "of>", "support>", "lift>", "utility>", "classes")
    used = [at for at in range(len(names)) if any(row[at] for row in cells)]
    shown = table("", [names[at] for at in used], ([row[at] for at in used] for row in cells))
    return Group(plain(title, "bold"), *[shown] * bool(cells))


def snapshot_table(
    snapshot: "Snapshot", top: int, decimals: int, names: Mapping[str, str] | None = None
) -> "Group":
    """The best patterns. `decimals` is those of the utilities' unit."""
    names = {**(names or {}), **snapshot.names}
    title = (
        f"{'' if snapshot.scope == 'all' else snapshot.scope + ', '}"
        f"{snapshot.time:%Y-%m-%d %H:%M} UTC: {counted(len(snapshot.patterns), 'pattern')} in "
        f"{counted(snapshot.transactions, 'transaction')}, at count {snapshot.min_count:,}"
    )
    if snapshot.transactions >= snapshot.min_count:
        title += f" and support {snapshot.min_support:.3g}{' (raised)' if snapshot.raised else ''}"
    best, rows = snapshot.patterns[:top], []
    for pattern in best:
        words = in_words(pattern.items, names)
        if pattern.tried:
            words = f"tried {in_words(pattern.tried, names)}" + (words and f"; bought {words}")
        utility = in_units(pattern.utility, decimals) if any(p.utility for p in best) else ""
        most = [name for name, count in Counter(pattern.class_counts).most_common() if count]
        classes = some_of(most) if len(snapshot.class_counts) > 1 else ""
        rows.append((words, pattern.count, pattern.total, pattern.lift, utility, classes))
    return pattern_table(title, rows)


def in_words(items: Sequence[str], names: Mapping[str, str]) -> str:
    shown = [names.get(item, item) for item in items[:_SHOWN_ITEMS]]
    # Sizes and colours often share a name.
    words = [n if shown.count(n) == 1 else f"{n} ({i})" for n, i in zip(shown, items, strict=False)]
    rest = len(items) - len(words)
    return " + ".join(words + [f"{rest:,} more"] * bool(rest))


def in_units(utility: int, decimals: int) -> str:
    whole, part = divmod(abs(utility), 10**decimals)
    return f"{'-' * (utility < 0)}{whole:,}" + (f".{part:0{decimals}}" if decimals else "")


def some_of(classes: Sequence[str]) -> str:
    rest = len(classes) - _SHOWN_CLASSES
    return ", ".join(classes[:_SHOWN_CLASSES]) + (f" +{rest:,}" if rest > 0 else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")
