"""Brokers for each test process that needs them, and a deployment for each test."""

import os
import shutil

import pytest

from tests.daemon.broker import Broker, Brokers
from tests.daemon.deployment import Deployment


def _running(kind, tmp_path_factory):
    if missing := [tool for tool in ("java", "mvn") if not shutil.which(tool)]:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"the Kafka tests need Java 17 and Maven, and {' and '.join(missing)} was not found")
    broker = kind(tmp_path_factory.mktemp("broker"))
    try:
        broker.start()
        yield broker
    finally:
        broker.kill()
        shutil.rmtree(broker.data, ignore_errors=True)


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    yield from _running(Broker, tmp_path_factory)


@pytest.fixture(scope="module")
def three_brokers(tmp_path_factory):
    yield from _running(Brokers, tmp_path_factory)


@pytest.fixture
def deploy(broker, tmp_path):
    """Makes deployments, and kills whatever they leave running."""
    made = []

    def make(settings="", **options):
        made.append(Deployment(broker, tmp_path / f"deployment-{len(made)}", settings, **options))
        return made[-1]

    yield make
    for deployment in made:
        deployment.close()
