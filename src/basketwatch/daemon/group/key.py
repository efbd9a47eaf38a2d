"""The key under which all the workers of a group hash customers."""

import secrets
import time
from math import inf
from typing import NamedTuple
from uuid import uuid4

from msgspec import Struct, msgpack

from basketwatch.config import Config
from basketwatch.daemon.group.topology import Topology
from basketwatch.events.customers import customer_key
from basketwatch.events.types import Sale
from basketwatch.kafka.cluster import Cluster

_TIMEOUT = 10.0


class CustomerKey(NamedTuple):
    """Version 0.1.0 took a topic's id for the key, and anyone who may describe the topic has that.

    In a group that it started, sales dated before the upgrade keep that `former` key, so that one
    that is sent again is still a duplicate. Their hashes leave the state with the window.
    """

    current: bytes
    former: bytes = b""
    since: float = -inf

    def of(self, sale: Sale) -> bytes:
        return self.current if sale.time.timestamp() >= self.since else self.former


class _Proposal(Struct):
    secret: str
    since: float


def agreed_key(config: Config, cluster: Cluster, topology: Topology) -> CustomerKey:
    """Take the config's key, or else the first that any worker has proposed in the key's topic."""
    if config.visits.customer_key:
        return CustomerKey(customer_key(config.visits.customer_key.value))
    while (first := _first_proposal(cluster, topology)) is None:
        _propose(cluster, topology)
    (state,) = cluster.existing([topology.state("assembler")]).values()
    return CustomerKey(customer_key(first.secret), customer_key(state.id), first.since)


def _first_proposal(cluster: Cluster, topology: Topology) -> _Proposal | None:
    records = list(cluster.records([(topology.key, 0)]))
    return msgpack.decode(records[0].value, type=_Proposal) if records else None


def _propose(cluster: Cluster, topology: Topology) -> None:
    """Each proposal has a message key of its own, so compaction keeps the first for good."""
    has_run = cluster.committed(*map(topology.identity, topology.tasks("assembler")))
    proposal = _Proposal(secrets.token_hex(32), time.time() if has_run else -inf)
    cluster.append(topology.key, uuid4().bytes, msgpack.encode(proposal), _TIMEOUT)
