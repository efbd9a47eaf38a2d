"""The rows of several tables together, each remembering where it came from."""

from collections.abc import Callable, Sequence

import polars as pl

from basketwatch.events.types import MAX_TEXT
from basketwatch.files import cells
from basketwatch.files.columns import Roles
from basketwatch.files.sources import Note
from basketwatch.files.tables import Table

Tables = Sequence[tuple[Table, Roles]]

_GROUPED = r"^\d{1,3}(?:[,.\s]\d{3}){3,4}$"
_ROUNDED = r"^\d(?:[.,]\d+)?E\+\d\d$"


class Rows:
    """`frame` has a column for each role, with `file`, `line`, and `problem` where there is one.

    The tables are read together because one may settle what another leaves open, such as whether
    01/02 is in January.
    """

    def __init__(
        self, tables: Tables, prepare: Callable[[pl.DataFrame], pl.DataFrame] = lambda part: part
    ) -> None:
        """`prepare` is given each part's text as it is read, and may make it smaller."""
        self.tables = [table for table, _ in tables]
        self.columns = {role: name for _, roles in tables for role, name in roles.items()}
        extra = "the row has more cells than the header: is a separator not in quotes?"
        problem = pl.when("extra").then(pl.lit(extra, pl.Categorical))
        parts = [
            prepare(part.with_columns(file=pl.lit(file, pl.UInt32), problem=problem).drop("extra"))
            for file, (table, roles) in enumerate(tables)
            for part in table.select(roles)
        ]
        self.frame = pl.concat(parts, how="diagonal")

    def __contains__(self, role: str) -> bool:
        return role in self.frame.columns

    def put(self, **columns: pl.Expr | pl.Series) -> None:
        self.frame = self.frame.with_columns(**columns)

    def flag(self, rows: pl.Expr | pl.Series, problem: str | pl.Expr) -> None:
        """Give these rows a problem, unless they have one."""
        if self.frame.select(pl.any_horizontal(rows).any()).item():
            text = pl.lit(problem) if isinstance(problem, str) else problem
            self.put(problem=pl.coalesce("problem", pl.when(rows).then(text.cast(pl.Categorical))))

    def distinct(self, role: str) -> pl.Series:
        return cells.distinct(self.frame[role])

    def convert(self, role: str, values: pl.Series, expected: str) -> None:
        """Put values in place of a role's text. Text that gave none is a problem."""
        name, text = pl.lit(self.columns[role]), pl.col(role).cast(pl.String).str.head(60)
        problem = pl.format("{} is '{}'; expected {}", name, text, pl.lit(expected))
        self.flag(self.frame[role].is_not_null() & values.is_null(), problem)
        self.put(**{role: values})

    def require(self, role: str) -> None:
        self.flag(pl.col(role).is_null(), f"{self.columns[role]} is empty")

    def check_codes(self, *roles: str) -> None:
        """Undo "17850.0" and "614,141,007,349"; refuse the "4.00638E+12" that makes many one."""
        for role in filter(self.columns.__contains__, roles):
            name, column, written = self.columns[role], self.frame[role], self.distinct(role)
            for code in written.filter(written.str.contains(_ROUNDED)).sort():
                raise ValueError(
                    f"{self.first(column == code)}: {name} is {code!r}, a code that a spreadsheet "
                    "has rounded: export the file again, with that column as text"
                )
            floats = written.str.contains(r"^\d+\.0$").all()
            codes = written.str.strip_suffix(".0") if floats else written
            if role in ("item", "sku", "barcode"):
                grouped = codes.str.contains(_GROUPED)
                codes = codes.str.replace_all(r"\D", "").zip_with(grouped, codes)
            too_long = column.is_in(written.filter(codes.str.len_chars() > MAX_TEXT).to_list())
            self.flag(too_long, f"{name} is longer than the limit of {MAX_TEXT} characters")
            if not codes.equals(written):
                self.put(**{role: cells.each(column, written, codes.cast(column.dtype))})

    def where(self, file: int, line: int) -> str:
        return f"{self.tables[file].name}:{line}"

    def first(self, rows: pl.Expr | pl.Series) -> str:
        """Where the first of these rows is."""
        return self.where(*self.frame.select(pl.col("file", "line").filter(rows).first()).row(0))

    def tell(self, rows: pl.Expr, what: str, note: Note) -> int:
        """Say where the first of these rows is and how many there are, if there are any."""
        if count := int(self.frame.select(rows.sum()).item()):
            note(f"{self.first(rows)}: {what} (rows in all: {count:,})")
        return count

    def refuse_problems(self, advice: str = "") -> None:
        if count := len(problems := self.frame["problem"].drop_nulls()):
            others = f" (and {count - 1:,} more rows cannot be read)" if count > 1 else ""
            raise ValueError(
                f"{self.first(pl.col('problem').is_not_null())}: {problems[0]}{others}{advice}"
            )
