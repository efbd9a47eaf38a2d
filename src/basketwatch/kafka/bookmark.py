"""How far the daemon has come, in a header of its output. Kafka forgets a group within days."""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import DecodeError, Struct, field, json

from basketwatch.kafka.cluster import LATEST, Cluster, Offsets, Topic
from basketwatch.kafka.settings import Output

HEADER = "basketwatch-progress"
MARKED: tuple[Output, ...] = ("transactions", "alerts", "rejects")
"""In each of these, the last message of a commit has the header. So has every alert."""

_TAIL = 20_000


class Bookmark(Struct):
    name: str
    commit_id: str = field(name="stamp")
    offsets: dict[str, list[int]]
    """By the id of each input topic, the next offset of each of its partitions."""

    @classmethod
    def at(
        cls, name: str, commit_id: str, offsets: Offsets, inputs: Mapping[str, Topic]
    ) -> "Bookmark":
        by_id = {one.id: [offsets.get(p, 0) for p in one.partitions] for one in inputs.values()}
        return cls(name, commit_id, by_id)

    @classmethod
    def on(cls, record: Any) -> "Bookmark | None":
        """Read the header of a published record, if it has one."""
        try:
            return json.decode(dict(record.headers)[HEADER] or b"", type=cls)
        except (KeyError, DecodeError):
            return None

    def offsets_in(self, inputs: Mapping[str, Topic]) -> Offsets:
        return {
            partition: offset
            for topic in inputs.values()
            for partition, offset in zip(
                topic.partitions, self.offsets.get(topic.id, ()), strict=False
            )
        }


def last_bookmark(cluster: Cluster, inputs: Iterable[str]) -> tuple[str, Offsets] | None:
    """The id and input offsets of the last commit under this name whose output Kafka holds."""
    settings, topics, found = cluster.settings, cluster.existing(inputs), []
    for record in cluster.records(cluster.partitions(settings.outputs[o] for o in MARKED), _TAIL):
        if (bookmark := Bookmark.on(record)) and bookmark.name == settings.name:
            offsets = bookmark.offsets_in(topics)
            found.append((sum(offsets.values()), record.timestamp, bookmark.commit_id, offsets))
    return max(found, key=lambda one: one[:2])[2:] if found else None


def guessed_offsets(cluster: Cluster, inputs: Iterable[str]) -> Offsets:
    """For output without bookmarks: where the input was when the last transaction was published."""
    if cluster.settings.topics.transactions:  # It may hold the output of another name.
        return {}
    published = cluster.tail(cluster.settings.outputs["transactions"], _TAIL)
    if not published:
        return {}
    ends = cluster.offsets(inputs := list(inputs), LATEST)
    later = cluster.offsets(inputs, max(record.timestamp for record in published) + 1)
    return {partition: ends[partition] if at < 0 else at for partition, at in later.items()}
