import pytest
from browsing import CHROMIUM, chromium, watched_page
from playwright.sync_api import expect
from support import unavailable

expect.set_options(timeout=30_000)


# Playwright's event loop runs while it is open, so it must not outlive a module.
@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        unavailable("Chromium is not installed")
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with watched_page(browser) as page:
        yield page
