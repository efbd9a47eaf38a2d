"""Servers, and pages in the system's Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.web.shop import served

expect.set_options(timeout=30_000)


@pytest.fixture
def server():
    with served() as server:
        yield server


@pytest.fixture(scope="module")
def traded():
    """Shared by tests that change nothing."""
    with served() as server:
        server.shop.trade()
        server.services.report(True, 42)
        yield server


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("the browser tests need `chromium`, which was not found")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """Fails the test if a script throws, breaks the page's policy, or comes from users' text."""
    page, faults = browser.new_page(locale="en-GB"), []
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    yield page
    injected = page.evaluate("window.ran ?? document.images.length")
    page.close()
    assert not faults
    assert not injected
