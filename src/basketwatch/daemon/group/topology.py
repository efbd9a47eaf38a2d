"""How the work is cut up: three stages, each in shards, with a topic between one and the next.

    input topics ─► routers ─► NAME-events ─► assemblers ─► NAME-records ─► miners

A task is one shard of one stage. A router's shard is some partitions of the input, an assembler's
is some stores, and a miner's is some scopes.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple
from zlib import crc32

from basketwatch.config import Config
from basketwatch.daemon.intake import topic_inputs
from basketwatch.kafka.cluster import LATEST, Cluster
from basketwatch.kafka.exchange import Exchange

Role = Literal["assembler", "miner"]
StageName = Literal["router", "assembler", "miner"]

STAGES: dict[Role, tuple[StageName, ...]] = {
    "assembler": ("router", "assembler"),
    "miner": ("miner",),
}

_EXCHANGE = {"message.timestamp.type": "LogAppendTime", "cleanup.policy": "delete"}
_STATE = {"cleanup.policy": "compact", "segment.bytes": str(50 << 20)}
"""Only a full segment is compacted. This is the smallest that Confluent Cloud allows."""

STATE_IS_GONE = (
    "Kafka has output of {!r}, but not the workers' state, so they would publish it again: give "
    "them a new `kafka.name`"
)


class Task(NamedTuple):
    stage: StageName
    shard: int

    def __str__(self) -> str:
        return f"{self.stage}-{self.shard}"


def shard_of(name: str, shards: int) -> int:
    """The shard of a store or a scope."""
    return crc32(name.encode()) % shards


class Topology:
    """Raises ValueError for a config under which workers would not do as one process does."""

    def __init__(self, config: Config) -> None:
        _check(config)
        self.name, shards = config.kafka.name, config.kafka.shards
        self._scope = config.classes.scope
        miners = shards if config.classes.scope else 1
        self.shards: dict[StageName, int] = {"router": shards, "assembler": shards, "miner": miners}
        self.events = Exchange(f"{self.name}-events", shards, shards)
        self.records = Exchange(f"{self.name}-records", shards, miners)
        self.answers = f"{self.name}-answers"
        self.history = f"{self.name}-history"
        self.key = f"{self.name}-key"
        self._topics = {self.state(stage): (n, _STATE) for stage, n in self.shards.items()} | {
            topic: (senders * receivers, _EXCHANGE)
            for topic, senders, receivers in (self.events, self.records)
        }
        self._topics[self.answers] = 1, _EXCHANGE
        self._topics[self.history] = sum(self.shards.values()), _EXCHANGE
        self._topics[self.key] = 1, {"cleanup.policy": "compact"}
        self.settings = {name: settings for name, (_, settings) in self._topics.items()}
        taken = {*config.kafka.outputs.values(), *topic_inputs(config)}
        if clash := taken & self._topics.keys():
            raise ValueError(
                f"workers keep topic {min(clash)!r} for themselves: change `kafka.name`"
            )

    def refuse_a_change(self, config: Config) -> None:
        """Raise ValueError for a config that running workers cannot change to."""
        _check(config)
        if config.classes.scope != self._scope:
            raise ValueError("in a group, `classes.scope` can change only with a new `kafka.name`")

    def state(self, stage: StageName) -> str:
        """The compacted topic of a stage, with a partition for each shard."""
        return _state(self.name, stage)

    def identity(self, task: Task) -> str:
        """A task's transactional id, and the consumer group that records how far it has come."""
        return f"{self.name}-{task}"

    def number(self, task: Task) -> int:
        """Give a task's place among those of all stages: its partition of the history's topic."""
        return [one for stage in self.shards for one in self.tasks(stage)].index(task)

    def group(self, role: Role) -> str:
        """The consumer group that deals out a role's shards."""
        return f"{self.name}-{role}s"

    def tasks(self, stage: StageName) -> list[Task]:
        return [Task(stage, shard) for shard in range(self.shards[stage])]

    def create(self, cluster: Cluster, wanted: Mapping[str, Mapping[str, str]]) -> None:
        """Make the topics that are missing, with the `wanted` settings. See that the others fit."""
        if cluster.committed(self.name):
            raise ValueError(
                f"a single process has run as {self.name!r}, and workers would publish again what "
                "it has published: give them a new `kafka.name`"
            )
        published = cluster.topics([f"{self.name}-transactions"], visible=True)
        states = {self.state(stage) for stage in self.shards}
        if (
            any(cluster.offsets(published, LATEST).values())
            and cluster.topics(states).keys() != states
        ):
            raise ValueError(STATE_IS_GONE.format(self.name))
        for name, (partitions, settings) in self._topics.items():
            cluster.create({name: wanted[name]}, partitions)
            found = len(cluster.partitions([name]))
            if found != partitions:
                raise ValueError(
                    f"topic {name!r} has {found} partitions, and this config needs {partitions}. "
                    "`kafka.shards` and `classes.scope` cannot change once workers have run: "
                    "change them back, or start afresh under a new `kafka.name`"
                )
            if (policy := cluster.setting(name, "cleanup.policy")) != settings["cleanup.policy"]:
                raise ValueError(
                    f"topic {name!r} would lose what workers keep in it: change its "
                    f"`cleanup.policy` from {policy!r} to {settings['cleanup.policy']!r}"
                )


def refuse_a_groups_name(cluster: Cluster) -> None:
    """For the single process, which cannot take up where workers left off."""
    name = cluster.settings.name
    if cluster.topics([_state(name, "router")], visible=True):
        raise ValueError(
            f"workers have run as {name!r}, and a single process would publish again what they "
            "have published: give --role, or a new `kafka.name`"
        )


def _state(name: str, stage: StageName) -> str:
    return f"{name}-{stage}-state"


def _check(config: Config) -> None:
    if isinstance(config.mining.extent, int):
        raise ValueError(
            'with --role, `mining.window` must be a duration such as "28d": an assembler cannot '
            "tell how far back the last so many transactions of the chain reach"
        )
    by_money = config.items.utility != "quantity" and config.classes.scope != "store"
    if by_money and config.money.currency is None:
        raise ValueError(
            "with --role, set `money.currency`: else each assembler would take the first currency "
            "that it sees, and two might be added together"
        )
