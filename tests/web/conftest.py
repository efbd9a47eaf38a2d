"""Servers, with and without visits."""

import pytest

from tests.web import trade
from tests.web.browsing import browser, page
from tests.web.shop import served

__all__ = ["browser", "page"]


@pytest.fixture
def server():
    with served() as server:
        yield server


@pytest.fixture(scope="session")
def traded():
    """Shared by tests that change nothing."""
    with served(trade.EVENTS) as server:
        yield server
