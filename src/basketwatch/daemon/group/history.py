"""A dashboard's history, built from the topic to which every task sends its part."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import DecodeError, msgpack

from basketwatch.daemon import logs
from basketwatch.daemon.intake import source_of
from basketwatch.history.entries import Entry
from basketwatch.history.recorder import Recorder
from basketwatch.kafka.publisher import CONTINUED
from basketwatch.kafka.reader import Position
from basketwatch.visits.records import Occupancy

_POSITION = ".position"

_decode = msgpack.Decoder(list[Entry | Occupancy]).decode


class HistoryFeed:
    """`position` says where to read the topic from: it is stored after what it covers is written.

    To read from further back is harmless, so a position that is lost or out of date is too.
    """

    def __init__(self, topic: str, folder: Path, recorder: Recorder) -> None:
        self.topic, self._file, self._recorder = topic, folder / _POSITION, recorder
        self.position = Position()
        with suppress(FileNotFoundError, DecodeError):
            self.position = msgpack.decode(self._file.read_bytes(), type=Position)
        self._offsets = {p: at for p, at in self.position.offsets.items() if p[0] == topic}
        self._pieces: defaultdict[int, list[bytes]] = defaultdict(list)

    def take(self, messages: Iterable[Any]) -> list[Occupancy]:
        """Record those of the messages that are this topic's, and give their news of the rooms."""
        sent: list[Entry | Occupancy] = []
        for message in (one for one in messages if one.topic == self.topic):
            self._pieces[message.partition].append(message.value or b"")
            if message.key != CONTINUED:
                self._offsets[self.topic, message.partition] = message.offset + 1
                try:
                    sent += _decode(b"".join(self._pieces.pop(message.partition)))
                except DecodeError as error:
                    logs.warning(f"not recorded: {error}", source=source_of(message))
        if entries := [one for one in sent if not isinstance(one, Occupancy)]:
            ids = {self.topic: self.position.topic_ids[self.topic]}
            stored = msgpack.encode(Position(self._offsets, ids))
            self._recorder.add(entries, partial(self._store, stored))
        return [one for one in sent if isinstance(one, Occupancy)]

    def _store(self, position: bytes) -> None:
        (new := self._file.with_suffix(".new")).write_bytes(position)
        new.replace(self._file)
