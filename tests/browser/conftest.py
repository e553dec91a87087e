"""A real Chromium for the tests that drive pages."""

import os
import shutil

import pytest
from django.conf import settings
from playwright.sync_api import Error, expect, sync_playwright

from tests.browser.screen import Screen

BROWSER_NAMES = ("chromium", "chromium-browser", "google-chrome")
OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
PATIENCE_MS = 15_000

# A violation only writes to the console, so raise it as an error that `page` can see.
RAISE_POLICY_VIOLATIONS = """
addEventListener("securitypolicyviolation", (event) => {
  throw new Error(`Content policy: ${event.violatedDirective} blocked ${event.blockedURI}`);
});
"""


def find_chromium() -> str | None:
    """The browser to launch, or None for Playwright's own."""
    return os.environ.get("LEADLINE_BROWSER") or next(filter(None, map(shutil.which, BROWSER_NAMES)), None)


@pytest.fixture(scope="module")
def browser():
    # Playwright runs an event loop in this thread, which Django takes for async code. Module scope
    # ends the loop, and the exemption, before any other test runs.
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        try:
            chromium = playwright.chromium.launch(executable_path=find_chromium(), args=OFFLINE_FLAGS)
        except Error as error:
            reason = (
                "No browser could be started. Install Chromium, or set LEADLINE_BROWSER to its path. "
                f"({error.message.splitlines()[0]})"
            )
            if os.environ.get("CI"):
                pytest.fail(reason, pytrace=False)
            pytest.skip(reason)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A fresh tab. A script error, a content-policy violation or a server crash fails the test."""
    context = browser.new_context()
    context.set_default_timeout(PATIENCE_MS)
    expect.set_options(timeout=PATIENCE_MS)
    context.add_init_script(RAISE_POLICY_VIOLATIONS)
    errors = []
    context.on("weberror", lambda event: errors.append(event.error.stack or event.error.message))
    # Pages retry a failed request, which would hide the crash.
    context.on("response", lambda reply: reply.status == 500 and errors.append(f"500 from {reply.url}"))
    yield context.new_page()
    context.close()
    assert not errors, "\n".join(errors)


@pytest.fixture
def sign_in(live_server, client, page):
    """Sign the browser in as a user, without going through the form."""

    def sign_in(user):
        client.force_login(user)
        name = settings.SESSION_COOKIE_NAME
        page.context.add_cookies(
            [{"name": name, "value": client.cookies[name].value, "url": live_server.url}]
        )

    return sign_in


@pytest.fixture
def annotate(live_server, owner, make_project, sign_in, page):
    """Import rows and open the Annotate screen on them. Labels are PER (key 1) and LOC (key 2) spans."""

    def open_screen(rows, labels=("PER", "LOC"), **options):
        project = make_project(rows, labels, **{"spans": True} | options)
        return Screen(page, live_server.url, project).open()

    sign_in(owner)
    return open_screen
