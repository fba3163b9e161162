import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM_NAMES = ["chromium", "chromium-browser", "google-chrome"]
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

expect.set_options(timeout=30_000)  # the tests share their cores with servers and browsers, and none of them is timed


@pytest.fixture
def browser():
    """Chromium, for one test only.

    While Playwright runs, Django takes its event loop for async code and refuses queries in this thread. The check is
    lifted for just that long, and later tests find neither the loop nor the exemption.
    """
    executable = next(filter(None, map(shutil.which, CHROMIUM_NAMES)), None)
    if not executable:
        pytest.fail("The browser tests need Chromium on PATH. On Debian: sudo apt install chromium", pytrace=False)
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        chromium = playwright.chromium.launch(executable_path=executable, args=FLAGS)
        yield chromium
        chromium.close()


@pytest.fixture
def new_page(browser):
    """Opens a page with its own cookies. An uncaught error or a breach of the CSP fails the test."""
    errors = []

    def open_page(expected_breach=None, **options):
        def note_breach(line):
            if "Content Security Policy" in line.text and not (expected_breach and expected_breach in line.text):
                errors.append(line.text)

        context = browser.new_context(**{"viewport": {"width": 1280, "height": 720}} | options)
        context.on("weberror", lambda event: errors.append(event.error.stack or event.error.message))
        context.on("console", note_breach)
        return context.new_page()

    yield open_page
    assert not errors, "Errors in the browser:\n" + "\n".join(errors)
