"""An alert, as it is published."""

from datetime import datetime
from typing import Literal, get_args

from msgspec import Struct

Kind = Literal[
    "pattern_emerged",
    "pattern_faded",
    "high_value",
    "watch",
    "low_conversion",
    "unsold_exit",
    "silence",
    "clock",
    "long_stay",
    "left_behind",
]
KINDS: tuple[Kind, ...] = get_args(Kind)

Figures = dict[str, float | int | str]


class Alert(Struct, frozen=True, kw_only=True):
    """An alert fires once and resolves once, both under the same `id`."""

    id: str
    kind: str
    state: Literal["firing", "resolved"]
    time: datetime
    scope: str | None = None
    store: str | None
    items: list[str]
    tried: list[str]
    message: str
    figures: Figures

    @property
    def is_news(self) -> bool:
        """Tell whether it is worth a post. What the retailer's own promotion explains is not."""
        return "promotion" not in self.figures


class Standing(Struct):
    """An alert that is firing, and what people have done about it."""

    alert: Alert
    acknowledged: bool = False
    snoozed_until: datetime | None = None
