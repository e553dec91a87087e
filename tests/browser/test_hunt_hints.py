"""Asking for hints, taking a proposal, and getting one's own text back."""

from playwright.sync_api import expect

from discovery import hunts
from discovery.hints import terms
from discovery.hints.models import Advice
from discovery.models import Step
from jobs.models import Lane, Pulse
from jobs.queue import inline
from tests.discovery import people, spam

PROPOSAL, OWN = "Feel free to borrow my ladder", "I am free all day"


def test_hints_arrive_while_someone_types(live_server, make_project, owner, sign_in, page, settings):
    with spam.serving() as model:
        settings.MODEL_ENDPOINTS = {"filter": {"url": model.url}}
        with inline():
            project = make_project(spam.rows(), unlabeled=True)
            hunt = hunts.create_hunt(project, "endpoint", "filter", critical="spam")
        hunts.start(hunt, {}, {})
        terms.set_terms(hunt, is_on=True)
        Pulse.objects.create(worker="busy", lane=Lane.MODELS, seen_at=hunt.created_at.replace(year=3000))
        sign_in(owner)
        page.goto(live_server.url + people.page(hunt, "hunt-work"))
        editor = page.get_by_role("textbox")
        page.get_by_role("button", name="show hints").click()
        expect(page.locator("#hints")).to_contain_text("You need not wait")
        editor.fill(OWN)
        candidate = Step.objects.get().candidate
        Advice.objects.create(candidate=candidate, leaned_on=[], ignored=[], proposals=[PROPOSAL])
        page.get_by_role("button", name="Use proposal 1").click()
        expect(editor).to_have_value(PROPOSAL)
        expect(page.locator("#is-proposal")).to_be_visible()
        page.get_by_role("button", name="Bring my text back").click()
        expect(editor).to_have_value(OWN)
        expect(page.locator("#is-proposal")).to_have_count(0)
        expect(page.locator("#verdict:not(.stale)")).to_contain_text("Still sure")
