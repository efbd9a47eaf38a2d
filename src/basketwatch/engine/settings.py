"""The config of the engine."""

from decimal import Decimal, InvalidOperation
from typing import Literal

from basketwatch.alerts.settings import AlertSettings
from basketwatch.master.settings import AssemblySettings, Positive
from basketwatch.settings import DAY, Duration, Section


class MiningSettings(Section):
    window: int | str = "28d"
    """A number of transactions, or a duration."""
    min_count: Positive = 10
    min_support: float | str = "auto"
    every: Duration | None = None
    """Event time between snapshots. Each command has its own default."""
    remember: Duration = Duration(180 * DAY)
    max_rows: Positive = 1_000_000
    max_work: Positive = 1_000_000

    def __post_init__(self) -> None:
        if self.extent <= 0:
            raise ValueError("`window` must be more than 0")
        if self.every is not None and not self.every:
            raise ValueError("`every` must be more than 0")
        if self.threshold != "auto" and not 0 <= self.threshold <= 1:
            raise ValueError("`min_support` is a share: give 0.01 for 1%")

    @property
    def extent(self) -> int | Duration:
        return int(self.window) if str(self.window).isdigit() else Duration.parse(self.window)

    @property
    def threshold(self) -> Decimal | Literal["auto"]:
        """`min_support` as the decimal that was typed."""
        if self.min_support == "auto":
            return "auto"
        try:
            return Decimal(str(self.min_support)).quantize(Decimal("1e-18")).normalize()
        except InvalidOperation:
            raise ValueError('`min_support` must be a number from 0 to 1, or "auto"') from None


class RejectSettings(Section):
    originals: bool = False
    """Publish each rejected message whole, with whatever personal data it holds."""


class EngineSettings(AssemblySettings):
    mining: MiningSettings = MiningSettings()
    alerts: AlertSettings = AlertSettings()
    rejects: RejectSettings = RejectSettings()
