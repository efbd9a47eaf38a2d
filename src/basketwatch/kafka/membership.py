"""Which shards a worker should run: Kafka's own consumer group decides."""

from typing import Any

from kafka import ConsumerRebalanceListener
from kafka.coordinator.assignors.sticky.sticky_assignor import StickyPartitionAssignor

from basketwatch.kafka.cluster import Cluster

_POLL_MS = 250


class Membership:
    """A member of `group`, which shares out a topic that has one partition for each shard.

    Nothing rests on its being right: whoever starts a shard's task fences the one before.
    """

    def __init__(self, cluster: Cluster, group: str, topic: str) -> None:
        timeout = int(cluster.settings.takeover * 1000)
        self._consumer: Any = cluster.consumer(
            group_id=group,
            partition_assignment_strategy=(StickyPartitionAssignor,),
            session_timeout_ms=timeout,
            heartbeat_interval_ms=1000,
            max_poll_interval_ms=timeout,
            auto_offset_reset="latest",
        )
        self._listener = _Listener()
        self._consumer.subscribe([topic], listener=self._listener)

    def shards(self) -> set[int] | None:
        """None while the group is rebalancing. It takes a moment, and keeps this member alive."""
        self._consumer.poll(_POLL_MS)
        assigned = self._consumer.assignment()
        self._consumer.pause(*assigned)
        return {partition.partition for partition in assigned} if self._listener.settled else None

    def close(self) -> None:
        """Leave the group, so that the others take over at once."""
        self._consumer.close(timeout_ms=2000)


class _Listener(ConsumerRebalanceListener):  # type: ignore[misc]
    """It runs on the client's own thread, where nothing may block."""

    settled = False

    def on_partitions_revoked(self, revoked: object) -> None:
        self.settled = False

    def on_partitions_assigned(self, assigned: object) -> None:
        self.settled = True
