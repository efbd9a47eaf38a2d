"""The config of alerts."""

from decimal import Decimal
from typing import Annotated

from msgspec import Meta

from basketwatch.master.settings import Positive
from basketwatch.settings import DAY, HOUR, MINUTE, Duration, Section

Share = Annotated[float, Meta(gt=0, lt=1)]


class PatternSettings(Section):
    """For `pattern_emerged` and `pattern_faded`."""

    enabled: bool = True
    recent: Duration = Duration(DAY)
    min_count: Annotated[int, Meta(ge=2)] = 8
    ratio: Annotated[float, Meta(gt=1, le=1000)] = 3.0
    chance: Share = 1e-6

    def __post_init__(self) -> None:
        if self.recent < MINUTE:
            raise ValueError("`recent` must be a minute or more")


class HighValueSettings(Section):
    utility: Decimal | None = None
    """In whole units of the currency, or in pieces where utility is quantity."""

    def __post_init__(self) -> None:
        if self.utility is not None and not (self.utility.is_finite() and 0 < self.utility < 1e12):
            raise ValueError("`utility` must be more than 0, and less than 10^12")


class WatchSettings(Section):
    """A named combination, and a threshold on one of its measures."""

    name: str
    items: tuple[str, ...] = ()
    tried: tuple[str, ...] = ()
    store: str | None = None
    count: Positive | None = None
    support: Decimal | None = None
    utility: Decimal | None = None
    below: bool = False

    def __post_init__(self) -> None:
        if not (self.items or self.tried):
            raise ValueError("a watch needs `items`, `tried` or both")
        given = [Decimal(n) for n in (self.count, self.support, self.utility) if n is not None]
        if len(given) != 1 or not given[0].is_finite():
            raise ValueError("a watch needs a number for one of `count`, `support` and `utility`")
        if self.support is not None and not 0 < self.support <= 1:
            raise ValueError("`support` is a share: give 0.01 for 1%")


class ConversionSettings(Section):
    enabled: bool = True
    min_tried: Positive = 30
    ratio: Share = 0.5


class ExitSettings(Section):
    enabled: bool = True
    grace: Duration = Duration(10 * MINUTE)
    min_reads: Positive = 1


class SilenceSettings(Section):
    enabled: bool = True
    after: Duration = Duration(15 * MINUTE)


class ClockSettings(Section):
    enabled: bool = True


class LongStaySettings(Section):
    enabled: bool = True
    after: Duration = Duration(15 * MINUTE)
    ratio: Annotated[float, Meta(ge=1)] = 2.0


class LeftBehindSettings(Section):
    enabled: bool = True
    after: Duration = Duration(10 * MINUTE)


class AlertSettings(Section):
    rest: Duration = Duration(2 * HOUR)
    """How long after an alert resolves its cause may not fire again."""
    patterns: PatternSettings = PatternSettings()
    high_value: HighValueSettings = HighValueSettings()
    watch: tuple[WatchSettings, ...] = ()
    low_conversion: ConversionSettings = ConversionSettings()
    unsold_exit: ExitSettings = ExitSettings()
    silence: SilenceSettings = SilenceSettings()
    clock: ClockSettings = ClockSettings()
    long_stay: LongStaySettings = LongStaySettings()
    left_behind: LeftBehindSettings = LeftBehindSettings()

    def __post_init__(self) -> None:
        if len({watch.name for watch in self.watch}) < len(self.watch):
            raise ValueError("each watch needs a `name` of its own")
