"""Chromium fixtures. A script error, a policy violation or an external request fails the test."""

import os
import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    # Imported here, so that a plain install can collect these tests.
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=120_000)
    executable = shutil.which("chromium")
    if not executable and not os.environ.get("CI"):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def page(browser):
    page, failures = browser.new_page(viewport={"width": 1400, "height": 900}), []
    page.on("pageerror", lambda error: failures.append(error))
    console_errors = []
    page.on(
        "console", lambda message: message.type == "error" and console_errors.append(message.text)
    )
    allowed_prefixes = ("http://127.0.0.1:", "blob:", "data:")
    page.on(
        "request",
        lambda request: request.url.startswith(allowed_prefixes) or failures.append(request.url),
    )
    yield page
    page.close()
    assert failures + [text for text in console_errors if "Failed to load" not in text] == []
