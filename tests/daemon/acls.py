"""The rights that the manual lists, and granting them."""

import re

from kafka.admin import ACL, ACLOperation, ACLPermissionType, ResourcePattern, ResourceType
from kafka.admin import ACLResourcePatternType as Pattern

from basketwatch.config import load
from basketwatch.kafka.access import Right
from tests.conftest import ROOT
from tests.daemon.broker import wait_until


def listed(site, who):
    """The rights in the manual's table. A name that ends in * is a prefix."""
    manual = (
        (ROOT / "docs" / "kafka.md").read_text().partition("## Rights")[2].partition("\n## ")[0]
    )
    named = {"inputs": site.inputs, "outputs": load(site.config).kafka.outputs.values()}
    rights = []
    for users, operations, on in re.findall(r"(?m)^\| (`.*) \| (.*) \| (.*) \|$", manual):
        places = [("topic", topic) for word in named if word in on for topic in named[word]]
        places += re.findall(r"(topic|group|transactional id)s? `(.*?)`", on)
        rights += [
            Right(operation, kind, name.replace("NAME", site.name))
            for operation in operations.split(", ")
            for kind, name in places
            if f"`{who}`" in users
        ]
    return list(dict.fromkeys(rights))


def grant(site, user, rights):
    acls = []
    for operation, kind, on in rights:
        pattern = Pattern.PREFIXED if on.endswith("*") else Pattern.LITERAL
        resource = ResourcePattern(
            ResourceType[kind.upper().replace(" ", "_")], on.rstrip("*"), pattern
        )
        allowed = ACLOperation[operation.replace("Configs", "_Configs").upper()]
        acls.append(ACL(f"User:{user}", "*", allowed, ACLPermissionType.ALLOW, resource))
    assert not site.admin.create_acls(acls)["failed"]
    wait_until(lambda: site.admin.describe_acls(acls[-1])[0], "the broker to hear of the rights")
