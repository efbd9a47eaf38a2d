"""What the text of a cell looks like, as patterns for Polars."""

import polars as pl

NO_VALUE = ["", "NULL", "null", "NaN", "nan", "#N/A", "N/A", "n/a", "\\N", "<NA>", "NaT"]
FILLERS = ["-", "NA", "None", "\N{EN DASH}", "\N{EM DASH}"]
"""These may be a class or a store, but they are no number, item or receipt."""
DATE = (
    r"^((19|20)\d\d[-./年]\d\d?[-./月]\d\d?|\d\d?[-.]\d\d?[-.](19|20)\d\d|\d\d?/\d\d?/\d\d(\d\d)?"
    r"|\d\d?[- ][A-Z][a-z]{2}[- ]\d\d(\d\d)?|[A-Z][a-z]{2,8} \d\d?, \d{4})($|[ T,日])"
)
CLOCK = r"(^|[ T])\d\d?:\d\d(:[\d.,]+)? ?([-+A-Z][-+\w: ]{0,8}|[ap]\.?\s?m\.?)?$"
WHEN = f"{DATE}|^{CLOCK}"
NUMBER = r"^[-+($€£¥ ]*\d[\d.,]*[ $€£)]*$"
FIGURE = rf"^[-+($€£¥ ]*\d*[.,](\d\d|[1-9])[ $€£)]*$|{WHEN}"
"""A sum of money or a time, which is no code."""
YES = r"(?i)^(-?1([.,]0+)?|true|t|yes|y|[x✓✔]|ja|j|wahr|oui|vrai|s[ií]|sim|verdadero|да|是|はい)$"
NO = (
    r"(?i)^(0([.,]0+)?(e.00)?|false|f|no?|-|\?|na|none?|nein|ne[ej]|nie|falsch|faux|falso|n[aã]o"
    r"|нет|否|いいえ)$"
)
FLAG = f"{YES}|{NO}"
UNSOLD = (
    r"(void(ed)?|cancel(l?ed|l?ation)?|deleted|refund(ed)?|return(ed)?|failed|declined|erstattet"
    r"|storn(o|iert|ierung)|retoure|annul(é|ée|e|lat[oa])|rembours[ée]e?|geannuleerd|devuelt[oa]"
    r"|(anul|cancel|reembols)ad[oa]|(di)?batal(kan)?|отмен\w+|возврат|已?取消|已退款"
    r"|reembolso|devoluci[oó]n|キャンセル|返品)"
)
"""A word that says that nothing was bought."""
TOTAL = r"(?i)^\s*(grand |sub ?)?(totals?|sum|summe):?\s*$"
LIST = r"^(?:\[(.*)\]|\{(.*)\}|frozenset\(\{(.*)\}\)|c?\((.*)\))$"


def share(cells: pl.Series, pattern: str) -> float:
    """The share of the filled cells that match."""
    return int(cells.str.contains(pattern).sum()) / max(cells.count(), 1)


def distinct(column: pl.Series) -> pl.Series:
    """Text is examined once for each value, and `each` gives the outcome for each row."""
    return column.unique().drop_nulls().cast(pl.String)


def each(column: pl.Series, texts: pl.Series, values: pl.Series) -> pl.Series:
    if column.dtype != pl.Categorical:
        return column.replace_strict(texts, values, default=None)
    codes, own = texts.cast(column.dtype).to_physical(), column.to_physical()
    count = max(int(one.drop_nulls().to_numpy().max(initial=0)) for one in (codes, own)) + 1
    places = codes.clear(count).scatter(codes, pl.int_range(len(codes), eager=True))
    return values.gather(places).gather(own).alias(column.name)


def unfilled(text: pl.Expr) -> pl.Expr:
    """Null in place of the `FILLERS`."""
    return pl.when(~text.is_in(FILLERS)).then(text)


def unbroken(column: pl.Series) -> pl.Series:
    """With a space for each line break."""
    broken = column.str.contains("\n", literal=True).any()
    return column.str.replace_all(r"\r?\n", " ") if broken else column


def values(frame: pl.DataFrame) -> pl.DataFrame:
    """Text without the spaces around it, or the ="007" that keeps Excel's zeros; null for none."""
    text = pl.col(pl.String)
    frame = frame.with_columns(text.str.strip_chars())
    if frame.select(pl.any_horizontal(False, text.str.starts_with('="').any())).item():
        frame = frame.with_columns(text.str.replace('^="(.*)"$', "$1"))
    return frame.with_columns(pl.when(~text.is_in(NO_VALUE)).then(text))


def split(text: pl.Expr, separator: str, *, bracketed: bool = False) -> pl.Expr:
    """A list of the pieces of a row, or of a list in JSON, Python or R. `unquoted` tidies each."""
    mark = r"\s" if separator == " " else rf"\x{ord(separator):02x}"
    quoted = r'"(?:[^"]|"")*"'
    if bracketed:
        text = text.str.replace(LIST, "$1$2$3$4")
        quoted = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
    return text.str.extract_all(rf"{quoted}|[^{mark}\s][^{mark}]*")


def unquoted(pieces: pl.Series) -> pl.Series:
    """The value of each, without the quotes and escapes of CSV, JSON or Python."""
    pieces = pieces.str.strip_chars()
    if pieces.str.contains("""^["']""").any():
        escaped = pieces.set(~pieces.str.contains(r"""^["'].*\\"""), None)
        json = escaped.str.replace_all(r"\\'", "'").str.replace(r"^'(.*)'$", '"$1"')
        bare = pieces.str.replace(r"""^"(.*)"$|^'(.*)'$""", "$1$2").str.replace_all('""', '"')
        pieces = json.str.json_path_match("$").fill_null(bare).alias(pieces.name)
    return values(pieces.to_frame()).select(unfilled(pl.all())).to_series()
