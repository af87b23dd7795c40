import pytest
from browsing import CHROMIUM, chromium
from playwright.sync_api import expect
from support import unavailable

expect.set_options(timeout=30_000)


@pytest.fixture
def page():
    if CHROMIUM is None:
        unavailable("Chromium is not installed")
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1400, "height": 1100})
        page.complaints = []
        page.on("pageerror", lambda error: page.complaints.append(str(error)))
        page.on("console", lambda m: m.type == "error" and page.complaints.append(m.text))
        yield page
        assert page.evaluate("window.ran") is None
