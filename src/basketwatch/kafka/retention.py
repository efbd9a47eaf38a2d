"""How long a topic must keep its messages, and whether it does."""

from contextlib import suppress
from typing import NamedTuple

from kafka import errors

from basketwatch.kafka.cluster import Cluster
from basketwatch.settings import DAY, Duration

_AT_LEAST = 7 * DAY
"""For a new topic. It is also Kafka's own default."""


class Retention(NamedTuple):
    seconds: float
    otherwise: str
    """What goes wrong with less."""

    @property
    def settings(self) -> dict[str, str]:
        """For a new topic, with a day to spare."""
        milliseconds = int(max(self.seconds + DAY, _AT_LEAST) * 1000)
        return {"retention.ms": str(milliseconds), "retention.bytes": "-1"}

    def shortfall(self, cluster: Cluster, topic: str) -> str | None:
        """None if the topic keeps enough, or if this user may not see its settings."""
        with suppress(errors.TopicAuthorizationFailedError), cluster.admin() as admin:
            found = admin.topic_settings(topic)
            if "delete" not in found.get("cleanup.policy", "delete"):
                return None
            if 0 <= (kept := int(found.get("retention.ms", -1)) / 1000) < self.seconds:
                return (
                    f"topic {topic!r} keeps messages for {Duration(kept)}, not "
                    f"{Duration(self.seconds)}, so {self.otherwise}: set its `retention.ms` to "
                    f"{self.settings['retention.ms']}"
                )
            if (size := int(found.get("retention.bytes", -1))) >= 0:
                return (
                    f"topic {topic!r} keeps only {size:,} bytes a partition. If that is less than "
                    f"{Duration(self.seconds)} of it, {self.otherwise}: see its `retention.bytes`"
                )
        return None
