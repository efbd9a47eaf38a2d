"""What `run` needs of a cluster: topics that keep enough, and rights."""

from typing import Literal

from basketwatch.config import Config
from basketwatch.daemon import logs
from basketwatch.daemon.group.topology import STAGES, Topology
from basketwatch.daemon.intake import topic_inputs
from basketwatch.kafka.access import Right
from basketwatch.kafka.cluster import LARGEST_MESSAGE, Cluster
from basketwatch.kafka.retention import Retention
from basketwatch.settings import DAY

Role = Literal["assembler", "miner", "dashboard"]


def input_retention(config: Config) -> Retention:
    return Retention(_window(config), "a lost state cannot be rebuilt in full")


def _window(config: Config) -> float:
    """In seconds. A window of so many transactions is taken to be as long as what is remembered."""
    extent = config.mining.extent
    return config.mining.remember if isinstance(extent, int) else extent


class Needs:
    """Those of one process or, with a `role`, of one member of a group."""

    def __init__(self, config: Config, role: Role | None = None) -> None:
        self._name, self._role = config.kafka.name, role
        self._topology = Topology(config) if role else None
        self._inputs, outputs = list(topic_inputs(config)), config.kafka.outputs
        self._outputs, window = list(outputs.values()), _window(config)
        self.retention = {
            outputs["transactions"]: Retention(window, "its readers cannot load the whole window"),
            outputs["alerts"]: Retention(window, "its readers can miss an alert that still fires"),
            outputs["snapshots"]: Retention(DAY, "a quiet night leaves no snapshot in it"),
        }
        self.topics: dict[str, dict[str, str]] = {name: {} for name in outputs.values()}
        """Those that `run` creates, with their settings."""
        self.topics[outputs["transactions"]] = {"cleanup.policy": "compact,delete"}
        # JSON may write one byte of a rejected message as six.
        self.topics[outputs["rejects"]] = {"max.message.bytes": str(LARGEST_MESSAGE)}
        if topology := self._topology:
            self.topics |= topology.settings
            outage = Retention(DAY, "an outage of the stage that reads it loses events")
            self.retention |= {topology.events.topic: outage, topology.records.topic: outage}
            self.retention[topology.answers] = Retention(window, "a dashboard forgets answers")
            self.retention[topology.history] = Retention(window, "a new dashboard lacks its days")
        else:
            self.retention |= dict.fromkeys(self._inputs, input_retention(config))
        for name in self.topics.keys() & self.retention.keys():
            self.topics[name] = self.topics[name] | self.retention[name].settings

    def prepare(self, cluster: Cluster) -> None:
        """Create the topics that are missing, and log where any falls short."""
        cluster.require(self._inputs)
        if self._topology:
            self._topology.create(cluster, self.topics)
        cluster.create(self.topics)
        for shortfall in self.shortfalls(cluster):
            logs.warning(shortfall)

    def shortfalls(self, cluster: Cluster) -> list[str]:
        existing = cluster.topics(self.retention, visible=True)
        found = (self.retention[topic].shortfall(cluster, topic) for topic in sorted(existing))
        return list(filter(None, found))

    def rights(self) -> list[Right]:
        """The table in `docs/kafka.md`, name by name."""
        name, role, topology = self._name, self._role, self._topology
        reads_input = role in (None, "assembler")
        rights = [Right("Read" if reads_input else "Describe", "topic", t) for t in self._inputs]
        read = written = list(self.topics)
        if topology and role == "dashboard":
            read, written = [*self._outputs, topology.answers, topology.history], [topology.answers]
        rights += [Right("Read", "topic", topic) for topic in read]
        rights += [Right("Write", "topic", topic) for topic in written]
        for topic in self.topics:
            rights += [Right("DescribeConfigs", "topic", topic), Right("Create", "topic", topic)]
            rights += [] if topic in read else [Right("Describe", "topic", topic)]
        identities = [name]
        if topology and role:
            tasks = [task for stage in topology.shards for task in topology.tasks(stage)]
            rights += [
                Right("Describe", "group", one) for one in (name, *map(topology.identity, tasks))
            ]
            if role == "dashboard":
                return rights
            rights.append(Right("Read", "group", topology.group(role)))
            identities = [topology.identity(task) for task in tasks if task.stage in STAGES[role]]
        for identity in identities:
            rights += [
                Right("Read", "group", identity),
                Right("Write", "transactional id", identity),
            ]
        return rights
