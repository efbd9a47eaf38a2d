"""What the text of a cell looks like, as patterns for Polars."""

import polars as pl

NO_VALUE = ["", "NULL", "null", "NaN", "nan", "#N/A", "N/A", "n/a", "\\N", "<NA>", "NaT"]
DATE = (
    r"^((19|20)\d\d[-./年]\d\d?[-./月]\d\d?|\d\d?[-.]\d\d?[-.](19|20)\d\d|\d\d?/\d\d?/\d\d(\d\d)?"
    r"|\d\d?[- ][A-Z][a-z]{2}[- ]\d\d(\d\d)?|[A-Z][a-z]{2,8} \d\d?, \d{4})($|[ T,日])"
)
CLOCK = r"(^|[ T])\d\d?:\d\d(:[\d.,]+)? ?([-+A-Z][-+\w: ]{0,8}|[ap]m)?$"
WHEN = f"{DATE}|^{CLOCK}"
NUMBER = r"^[-+($€£¥ ]*\d[\d.,]*[ $€£)]*$"
FIGURE = rf"^[-+($€£¥ ]*\d*[.,](\d\d|[1-9])[ $€£)]*$|{WHEN}"
"""A sum of money or a time, which is no code."""
YES = r"(?i)^(1([.,]0+)?|true|t|yes|y|x|✓|ja|j|wahr|oui|vrai|s[ií]|sim|verdadero|はい)$"
NO = r"(?i)^(0([.,]0+)?(e.00)?|false|f|no?|-|\?|na|none?|nein|nee|falsch|faux|falso|n[aã]o|いいえ)$"
FLAG = f"{YES}|{NO}"
UNSOLD = (
    r"(?i)^(wc-|(order|item|line|sale|full|fully)[ _])?(void(ed)?|cancel(l?ed|lation)?|deleted"
    r"|refund(ed)?|return(ed)?|failed|storn(o|iert)|erstattet|annul(é|ée|e|lato)|rembours[ée]e?"
    r"|geannuleerd|(anul|cancel|reembols)ad[oa]|(di)?batal(kan)?|已?取消|キャンセル|返品)"
    r"([ _](by.*|order|item|line|sale))?$"
)
TOTAL = r"(?i)^\s*(grand |sub ?)?(totals?|sum|summe):?\s*$"
LIST = r"^(?:\[(.*)\]|\{(.*)\}|frozenset\(\{(.*)\}\)|c?\((.*)\))$"


def share(cells: pl.Series, pattern: str) -> float:
    """The share of the filled cells that match."""
    return int(cells.str.contains(pattern).sum()) / max(cells.count(), 1)


def distinct(column: pl.Series) -> pl.Series:
    """Text is examined once for each value, and `each` gives the outcome for each row."""
    return column.unique().drop_nulls().cast(pl.String)


def each(column: pl.Series, texts: pl.Series, values: pl.Series) -> pl.Series:
    return column.replace_strict(texts.cast(column.dtype), values, default=None)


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
    if not pieces.str.contains("""^["']""").any():
        return values(pieces.to_frame()).to_series()
    escaped = pieces.set(~pieces.str.contains(r"""^["'].*\\"""), None).str.replace_all(r"\\'", "'")
    decoded = escaped.str.replace(r"^'(.*)'$", '"$1"').str.json_path_match("$")
    bare = pieces.str.replace(r"""^"(.*)"$|^'(.*)'$""", "$1$2").str.replace_all('""', '"')
    return values(decoded.fill_null(bare).to_frame()).to_series()
