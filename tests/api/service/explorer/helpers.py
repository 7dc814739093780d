"""Locators and actions that the browser tests share."""

import csv
from urllib.parse import urlencode
from xml.etree import ElementTree


def expect(target):
    """Import Playwright on first use, so that a plain install can collect these tests."""
    from playwright import sync_api

    return sync_api.expect(target)


def wait_until_loaded(page):
    expect(page.locator("h1, [role=alert]").first).to_be_visible()
    expect(page.locator("[aria-busy]")).to_have_count(0)


def open_view(page, server_url, view, **parameters):
    page.goto(f"{server_url}?{urlencode({'view': view, **parameters})}")
    wait_until_loaded(page)


def get_panel(page, name):
    return page.get_by_role("region", name=name, exact=True)


def get_link(scope, name):
    return scope.get_by_role("link", name=name, exact=True)


def download_file(page, scope, file_format):
    with page.expect_download() as download:
        scope.get_by_role("button", name=file_format).click()
    return download.value


def download_and_parse(page, scope, file_format):
    """Return the rows of a downloaded CSV file, or the root element of an SVG file."""
    text = download_file(page, scope, file_format).path().read_bytes().decode("utf-8-sig")
    return (
        list(csv.reader(text.splitlines(True)))
        if file_format == "CSV"
        else ElementTree.fromstring(text)
    )


def expect_title(page):
    """Return Playwright's assertions for the view's heading."""
    return expect(page.locator("h1 span"))
