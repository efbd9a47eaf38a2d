"""Which rights the brokers grant to this user. Asking changes nothing, and fences nobody."""

from typing import Literal, NamedTuple

from kafka import errors
from kafka.protocol.consumer import HeartbeatRequest
from kafka.protocol.metadata import FindCoordinatorRequest
from kafka.protocol.producer import AddOffsetsToTxnRequest

from basketwatch.kafka.cluster import Cluster


class Right(NamedTuple):
    operation: Literal["Read", "Write", "Describe", "DescribeConfigs", "Create"]
    kind: Literal["topic", "group", "transactional id"]
    name: str

    def __str__(self) -> str:
        return f"{self.operation} on {self.kind} {self.name}"


def granted(cluster: Cluster, right: Right) -> bool:
    """Create counts as granted for a topic that exists.

    Brokers list the rights on a topic. For the rest, they get a request from a member or a
    producer that does not exist, and they check the right before they refuse it for that.
    """
    name = right.name
    with cluster.admin() as admin:
        match right.operation, right.kind:
            case "Create", _:
                (result,) = admin.create_topics([name], validate_only=True, raise_errors=False)[
                    "topics"
                ]
                (topic,) = admin.describe_topics([name])
                denied = result["error_code"] == errors.TopicAuthorizationFailedError.errno
                return not denied or not topic["error_code"]
            case operation, "topic":
                (topic,) = admin.describe_topics([name])
                listed = {one.replace("_", "") for one in topic.get("authorized_operations") or ()}
                return operation.upper() in listed
            case "Describe", "group":
                answer = admin.ask(FindCoordinatorRequest(key=name, key_type=0, max_version=3))
                return bool(answer.error_code != errors.GroupAuthorizationFailedError.errno)
            case _, "group":
                answer = admin.ask(
                    HeartbeatRequest(group_id=name, generation_id=0, member_id="none")
                )
                return bool(answer.error_code != errors.GroupAuthorizationFailedError.errno)
            case _:
                nobody = {"producer_id": -1, "producer_epoch": -1}
                answer = admin.ask(
                    AddOffsetsToTxnRequest(transactional_id=name, group_id=name, **nobody)
                )
                return bool(
                    answer.error_code != errors.TransactionalIdAuthorizationFailedError.errno
                )
