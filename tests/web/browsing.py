"""Pages in the system's browsers, and ways to read them."""

import csv
import io
import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=120_000)

DESKTOP, PHONE = {"width": 1400, "height": 900}, {"width": 360, "height": 740}
TABS = (
    *("Overview", "Store", "Gaps", "Changes", "Patterns"),
    *("Fitting rooms", "Value", "Alerts", "Lookup", "Health"),
)


def installed(*names):
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"this test needs `{names[0]}`, which was not found")
    return path


@pytest.fixture(scope="module")
def browser():
    chromium = installed("chromium", "chromium-browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """Fails the test if a script throws, breaks the page's policy, or comes from users' text."""
    page = browser.new_page(locale="en-GB", viewport=DESKTOP, ignore_https_errors=True)
    page.set_default_timeout(120_000)
    faults = []
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    yield page
    injected = page.evaluate("window.ran ?? document.images.length")
    page.close()
    assert not faults, faults
    assert not injected


def go(page, tab):
    link = page.get_by_role("navigation").get_by_role("link", name=tab)
    link.click()
    expect(link).to_have_attribute("aria-current", "page")
    expect(page.locator("[aria-busy]")).to_have_count(0)


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def figure(page, title, label):
    return card(page, title).get_by_role("group", name=label, exact=True).locator("strong")


def rows(page, title):
    return card(page, title).locator("tbody tr")


def banner(page):
    return page.get_by_role("status")


def choose_place(page, name):
    page.get_by_role("combobox", name="Store").select_option(label=name)


def look_up(page, text, verb="bought"):
    page.get_by_label("Product, style or category").fill(text)
    page.get_by_role("button", name=f"Add as {verb}").click()


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def exported_text(page, title):
    with page.expect_download() as download:
        card(page, title).get_by_role("button", name="Export CSV").click()
    return download.value.path().read_text(encoding="utf-8-sig")


def exported(page, title):
    return list(csv.DictReader(io.StringIO(exported_text(page, title))))


def misfits(page):
    """What is off the screen, what breaks within a word or number, and labels that overlap."""
    return page.evaluate(
        """() => {
            const found = [], root = document.querySelector("dialog") ?? document.body;
            const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
            for (let node; (node = texts.nextNode()); ) {
                if (node.parentElement.closest("option, title, .theme .what > .note")) continue;
                for (const {0: word, index} of node.data.matchAll(/[\\p{L}\\d€,.:]{2,}/gu)) {
                    const range = new Range();
                    range.setStart(node, index);
                    range.setEnd(node, index + word.length);
                    const boxes = [...range.getClientRects()].filter((box) => box.width);
                    const isOff = boxes.some((box) => box.left < 0 || box.right > innerWidth);
                    if (isOff || new Set(boxes.map((box) => box.top)).size > 1) found.push(word);
                }
            }
            for (const label of root.querySelectorAll(".tick.below + .tick.below")) {
                const { right } = label.previousSibling.getBoundingClientRect();
                if (right > label.getBoundingClientRect().left) found.push(label.textContent);
            }
            return document.documentElement.scrollWidth > innerWidth ? [...found, "page"] : found;
        }"""
    )
