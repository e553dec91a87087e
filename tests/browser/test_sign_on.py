"""Only a browser enforces the content policy on the way to the provider."""

import re

from playwright.sync_api import expect

from tests.signon.conftest import provider, provider_address  # noqa: F401


def test_linking_and_then_signing_in(provider, live_server, page, sign_in, owner):  # noqa: F811
    def authorise():
        page.get_by_placeholder("sub").fill("ada")
        page.get_by_role("button", name="Authorize").click()

    page.route(re.compile("^https:"), lambda route: route.abort())  # the provider's stylesheet
    sign_in(owner)
    page.goto(f"{live_server.url}/account/")
    page.get_by_role("button", name="Link my account").click()
    authorise()
    expect(page.get_by_text("You can now sign in with Acme")).to_be_visible()
    page.get_by_role("button", name="Sign out").click()
    page.goto(f"{live_server.url}/account/")
    page.get_by_role("link", name="Sign in with Acme").click()
    authorise()
    expect(page.get_by_text("You are signed in as owner")).to_be_visible()
