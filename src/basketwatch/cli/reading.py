"""The options that the commands which read files have in common."""

from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal

import typer

from basketwatch.cli.terminal import say


def _option(metavar: str, help: str, *names: str) -> typer.models.OptionInfo:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)  # type: ignore[no-any-return]


Files = Annotated[
    list[str],
    typer.Argument(metavar="FILE", help='Files, folders or globs; "-" is standard input.'),
]
Basket = Annotated[
    list[str] | None,
    _option("COL", "The name or number of the column of receipts. Repeat it to combine."),
]
Item = Annotated[str | None, _option("COL", "The name or number of the column of items.")]
Columns = Annotated[
    list[str] | None,
    _option("ROLE=COL", "Any other column, as in time=SoldAt or amount=Net.", "--column"),
]
Encoding = Annotated[str | None, _option("NAME", "That of tables.  [default: utf-8]")]
Separator = Annotated[str | None, _option("CHAR", 'Between cells, or "tab".')]
DecimalMark = Annotated[
    Literal[".", ","] | None, _option(".|,", "Whether 1.234 or 1,234 is near one.")
]
Dates = Annotated[
    Literal["dmy", "mdy", "ymd"] | None,
    _option("dmy|mdy|ymd", "The order in dates such as 01/02/2026."),
]
Catalog = Annotated[Path | None, _option("FILE", "Products' names, styles and categories.")]
Sheet = Annotated[str | None, _option("NAME", "The sheet of a workbook.")]


Named = dict[str, str | tuple[str, ...]]


def named(basket: list[str] | None, item: str | None, columns: list[str] | None) -> Named:
    """The column that the options give each role."""
    names = {"basket": tuple(basket) if basket else None, "item": item}
    for pair in columns or ():
        role, equals, name = pair.partition("=")
        if not equals or not role.isidentifier():
            raise ValueError(f"`--column` takes ROLE=COL, as in time=SoldAt, not {pair!r}")
        names[role.lower()] = name
    return {role: name for role, name in names.items() if name is not None}


def overrides(columns: Named, **spelling: str | None) -> dict[str, object]:
    """The options as keys of the config."""
    keys = {f"columns.{role}": name for role, name in columns.items()} | spelling
    return {f"files.{key}": value for key, value in keys.items()}


def share(text: str) -> Decimal:
    try:
        value = Decimal(text.removesuffix("%")).scaleb(-2 if text.endswith("%") else 0)
        if value == 0 or Decimal("1e-30") <= value <= 1:
            return value
    except ArithmeticError:
        pass
    raise ValueError(f"`--min-support` is a share from 0 to 1, as in 0.01 or 1%, not {text!r}")


def note(message: str) -> None:
    say(message, "dim")
