"""The config of Kafka: where it is, how to sign in, and what to publish to."""

from pathlib import Path
from typing import Annotated, Literal, get_args
from urllib.parse import urlsplit

from msgspec import Meta, field

from basketwatch.settings import MINUTE, Duration, Secret, Section

Name = Annotated[str, Meta(pattern=r"^[A-Za-z0-9._-]{1,200}$")]
Mechanism = Literal["SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN", "OAUTHBEARER", "AWS_MSK_IAM"]
Output = Literal["snapshots", "alerts", "rejects", "transactions"]


class OutputTopics(Section):
    """Each defaults to the daemon's name and its own: "basketwatch-alerts"."""

    snapshots: Name | None = None
    alerts: Name | None = None
    rejects: Name | None = None
    transactions: Name | None = None


class OAuthSettings(Section):
    """Where `username` and `password`, as a client's id and secret, are exchanged for a token."""

    token_url: str
    scope: str | None = None
    extensions: dict[str, str] = field(default_factory=dict)
    """Sent to the brokers with the token, such as Confluent Cloud's `logicalCluster`."""
    ca_file: Path | None = None

    def __post_init__(self) -> None:
        url = urlsplit(self.token_url)
        local = url.scheme == "http" and url.hostname in ("localhost", "127.0.0.1", "::1")
        if not (url.scheme == "https" or local) or url.username is not None:
            raise ValueError("`token_url` must begin with https://, and hold no password")


class KafkaSettings(Section):
    brokers: str | tuple[str, ...] = "127.0.0.1:9092"
    name: Name = "basketwatch"
    """The daemon's identity: its consumer group and its transactional id."""
    topics: OutputTopics = OutputTopics()
    patience: Duration = Duration(5 * MINUTE)
    """How long to wait for the broker, the disk or the schema registry before giving up."""
    shards: Annotated[int, Meta(ge=1, le=64)] = 6
    """The most workers of one role that can share the work."""
    takeover: Duration = Duration(20)
    """How long a worker may be silent before the others take its shards."""
    tls: bool | None = None
    """By default on if a certificate or a password is given."""
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    key_password: Secret | None = None
    mechanism: Mechanism = "SCRAM-SHA-512"
    username: str | None = None
    password: Secret | None = None
    oauth: OAuthSettings | None = None

    def __post_init__(self) -> None:
        if (self.username is None) != (self.password is None):
            raise ValueError(
                "give both `username` and `password` (or BASKETWATCH_KAFKA__PASSWORD), or neither"
            )
        if (self.mechanism == "OAUTHBEARER") != bool(self.oauth) or (
            self.oauth and not self.username
        ):
            raise ValueError(
                'for OAuth, give `mechanism = "OAUTHBEARER"`, `oauth.token_url`, and the '
                "client's id and secret as `username` and `password`"
            )
        if self.mechanism == "AWS_MSK_IAM" and (self.username or self.tls is False):
            raise ValueError("AWS_MSK_IAM needs `tls`, and takes no `username` or `password`")
        if not 1 <= self.patience <= 10 * MINUTE:
            raise ValueError('`patience` must be from "1s" to "10m"')
        if not 6 <= self.takeover <= 5 * MINUTE:
            raise ValueError('`takeover` must be from "6s" to "5m"')
        if len(set(self.outputs.values())) < len(self.outputs):
            raise ValueError("each of `topics` needs a name of its own")

    @property
    def servers(self) -> list[str]:
        listed = self.brokers.split(",") if isinstance(self.brokers, str) else self.brokers
        return [server.strip() for server in listed]

    @property
    def outputs(self) -> dict[Output, str]:
        return {
            output: getattr(self.topics, output) or f"{self.name}-{output}"
            for output in get_args(Output)
        }
