"""The files that a command was given: paths, folders, globs and standard input."""

import errno
import gzip
import os
import re
import shutil
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, reduce
from glob import glob
from io import BufferedIOBase, BytesIO, TextIOWrapper
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Literal
from zipfile import BadZipFile, ZipFile

from basketwatch.history.settings import ABOUT, FOLDER

Note = Callable[[str], None]
"""Tells the user how a file was understood."""

MAX_EXPANDED, MAX_RATIO, MAX_CELLS = 100 << 20, 200, 30_000_000

_BLOCK = 1 << 22
_CORNER = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d+)"')
_GZIP = b"\x1f\x8b"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson", ".jsonld"}
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


@dataclass(frozen=True)
class Source:
    name: str
    path: Path
    in_folder: bool = False
    """Whether only its folder was named, so that it may be passed over if it is of another kind."""

    @contextmanager
    def open(self) -> Iterator[tuple[BufferedIOBase, Callable[[], int]]]:
        """The content, unzipped, and a function that says how much of the file has been read."""
        with self.path.open("rb") as file:
            try:
                yield (
                    gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP) else file,
                    file.tell,
                )
            except (EOFError, zlib.error, gzip.BadGzipFile) as error:
                raise ValueError(f"{self.name}: the gzip file is damaged ({error})") from None

    def content(self, size: int = -1) -> bytes:
        with self.open() as (stream, _):
            return stream.read(size)

    def blocks(self, encoding: str) -> Iterator[str]:
        """At least one run of whole lines, each ending in "\\n", with no byte-order mark."""
        advice = (
            f"{self.name} is not {encoding} text: save it as UTF-8, or give its encoding "
            '(`--encoding`, or `encoding` in the config), such as "cp1252", "cp932" or "utf-16"'
        )
        with self.open() as (stream, _):
            text, end = TextIOWrapper(stream, encoding), "\n"  # type: ignore[type-var]
            size = _BLOCK // 32  # They begin small, since the first is looked at several times.
            while end:
                size = min(2 * size, _BLOCK)
                try:
                    block = text.read(size) + (end := text.readline(_BLOCK))
                except UnicodeError:
                    raise ValueError(advice) from None
                if len(end) == _BLOCK:
                    raise ValueError(f"{self.name} has a line past the limit of 4 MB")
                if "\0" in block:
                    raise ValueError(advice)
                yield block.replace("\ufeff", "").rstrip("\x1a").removesuffix("\n") + "\n"

    @cached_property
    def zipped(self) -> bool:
        """Whether it is gzipped. It is refused if it expands too far, before any of it is kept."""
        with self.open() as (stream, tell):
            while isinstance(stream, gzip.GzipFile) and stream.read(1 << 20):
                self._limit(stream.tell(), tell())
            return isinstance(stream, gzip.GzipFile)

    def _limit(self, expanded: int, packed: int) -> None:
        if expanded > max(MAX_EXPANDED, MAX_RATIO * packed):
            raise ValueError(
                f"{self.name} expands past the limit of {MAX_EXPANDED >> 20} MB and {MAX_RATIO} "
                "times its size: if it is sound, unpack it, or save it as CSV"
            )

    def _check_workbook(self) -> None:
        """A sheet is held as the rectangle around its cells, however few they are."""
        with suppress(BadZipFile, zlib.error), ZipFile(BytesIO(self.content())) as book:
            self._limit(sum(one.file_size for one in book.infolist()), self.path.stat().st_size)
            for one in book.infolist():
                if corner := _CORNER.search(book.open(one).read(4096)):
                    width = reduce(lambda total, letter: total * 26 + letter - 64, corner[1], 0)
                    if width * int(corner[2]) > MAX_CELLS:
                        raise ValueError(f"{self.name} spans past the limit of {MAX_CELLS:,} cells")

    @cached_property
    def kind(self) -> Literal["parquet", "workbook", "json", "text"]:
        start, _ = self.content(256), self.zipped
        if start.startswith(b"PAR1") and not start[4:5].isalnum():
            return "parquet"
        if start.startswith(_WORKBOOKS):
            self._check_workbook()
            return "workbook"
        suffix = Path(self.name.lower().removesuffix(".gz")).suffix
        opening = b"".join(start.removeprefix(_BYTE_ORDER_MARK).split())[:2]
        return "json" if suffix in _JSON_SUFFIXES or opening in (b'{"', b"[{") else "text"


@contextmanager
def find(names: Iterable[str | Path]) -> Iterator[list[Source]]:
    """Each file once. "-" is standard input. A pipe is copied, so that it can be read twice."""
    found: dict[object, Source] = {}
    with ExitStack() as copies:
        for name in dict.fromkeys(map(str, names)):
            for source in _expand(name):
                if name == "-" or not source.path.is_file():
                    copy = copies.enter_context(NamedTemporaryFile(prefix="basketwatch-"))
                    with ExitStack() as stack:
                        pipe = None if name == "-" else stack.enter_context(source.path.open("rb"))
                        shutil.copyfileobj(pipe or sys.stdin.buffer, copy)
                    copy.flush()
                    source = Source(source.name, Path(copy.name))
                found.setdefault(source.path.resolve(), source)
        yield list(found.values())


def refuse_to_overwrite(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    existing = [output for output in outputs if output.exists()]
    for path in inputs:
        for output in existing:
            if output.samefile(path):
                raise ValueError(f"{output} is an input, and would be overwritten: change `--out`")


def _expand(name: str) -> list[Source]:
    if name == "-":
        return [Source("standard input", Path(os.devnull))]
    matches = [name] if Path(name).exists() else sorted(glob(name, recursive=True))  # noqa: PTH207
    if not matches:
        raise FileNotFoundError(errno.ENOENT, "no such file", name)
    sources = []
    for match in matches:
        if not (path := Path(match)).is_dir():
            sources.append(Source(match, path))
            continue
        histories = {about.parent for about in path.rglob(f"{FOLDER}/{ABOUT}")}
        for inner in sorted(path.rglob("*")):
            hidden = any(part.startswith((".", "~$")) for part in inner.relative_to(path).parts)
            if inner.is_file() and not hidden and histories.isdisjoint(inner.parents):
                sources.append(Source(str(inner), inner, in_folder=True))
    if not sources:
        raise ValueError(f"{name}: the folder holds no file")
    return sources
