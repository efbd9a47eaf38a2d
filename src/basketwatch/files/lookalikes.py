"""Codes are taken as they are written, so the user is told of those that may be meant as one."""

from collections.abc import Sequence
from unicodedata import normalize

import polars as pl

from basketwatch.files.sources import Note

_STRAIGHT = dict(zip("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--", strict=True))


def report(what: str, codes: pl.Series | Sequence[object], note: Note) -> None:
    """Each of the `codes` is text, and is given once."""
    text = pl.Series(codes, dtype=pl.String)
    keys = text.str.normalize("NFKC").str.to_lowercase().str.replace_many(_STRAIGHT)
    keys = keys.str.replace_all(r"\s+", " ").str.strip_chars_end(".")
    alike = (
        pl.DataFrame({"code": text, "key": keys}).filter(keys.is_duplicated()).sort("key", "code")
    )
    if pairs := len(alike) - alike["key"].n_unique():
        first, code = alike["code"][:2]
        show = ascii if normalize("NFC", first) == normalize("NFC", code) else repr
        more = f" (as do {pairs - 1:,} more pairs)" if pairs > 1 else ""
        note(f"{what}: {show(first)} and {show(code)} look alike, but count as different{more}")
