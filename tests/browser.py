"""Fixtures for tests in a real browser: a server with the example site, and a page on which the admin is signed in."""

import os
import shutil
from contextlib import contextmanager

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from benchmarks.server import Server

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
needs_browser = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed; put it on PATH or in $CHROMIUM.")
TIMEOUT = int(os.environ.get("BROWSER_TIMEOUT_MS", 60_000))
SCREENS = [("light", 1440), ("dark", 400)]
expect.set_options(timeout=TIMEOUT)


def axe_violations(page):
    # Preloading copies imported stylesheets into <style> elements, which our content security policy blocks.
    options = {"resultTypes": ["violations"], "preload": False}
    violations = Axe().run(page, options=options).response["violations"]
    return [(violation["id"], violation["nodes"][0]["html"]) for violation in violations]


def faults_of(page, path, scheme, width, status=200):
    """Open the page, wait for all of its parts, and return what is too wide or what axe finds."""
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 900})
    assert page.goto(path).status == status, path
    expect(page.locator("#progress, .empty[hx-get]")).to_have_count(0, timeout=240_000)  # bulk work yields to all else
    page.wait_for_load_state()
    page.evaluate("document.querySelectorAll('.step').forEach((step) => { step.open = true; })")
    too_wide = ["too wide"] if page.evaluate("document.documentElement.scrollWidth") > width else []
    return [(path, fault) for fault in (*too_wide, *axe_violations(page))]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data"), "--workers", "1", VORTEXUI_EXAMPLE="on") as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-quic"]
        with playwright.chromium.launch(executable_path=CHROMIUM, args=flags) as browser:
            yield browser


@contextmanager
def signed_in_page(server, browser, home):
    with browser.new_context(base_url=server.url, permissions=["clipboard-read", "clipboard-write"]) as context:
        page, errors = context.new_page(), []
        page.set_default_timeout(TIMEOUT)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
        page.goto(home)
        page.get_by_label("Username").fill("admin")
        page.keyboard.press("Tab")
        page.keyboard.type(server.password)
        page.keyboard.press("Enter")
        expect(page.get_by_text("Needs attention")).to_be_visible(timeout=4 * TIMEOUT)  # the example site loads first
        yield page
        assert errors == []


@pytest.fixture
def page(server, browser):
    with signed_in_page(server, browser, "/sites/example/") as page:
        yield page
