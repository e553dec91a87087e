"""Pages, empty and full: axe-core finds nothing serious, light or dark, and each fits a phone."""

import os
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.urls import reverse

from corpus.schemes import scheme_of
from crowd.models import Study
from discovery import hunters, hunts, steps
from jobs.progress import silent
from jobs.queue import inline
from labeling.answers.saving import submit
from labeling.paid.offers import set_offer
from labeling.queue.gold import pick_gold
from labeling.rounds.advancing import advance
from tests.discovery import spam
from tests.texts import tagged_rows

WIDE, NARROW = {"width": 1200, "height": 750}, {"width": 375, "height": 700}
OF_ANY_PROJECT = """home annotate browse disputes flags mistakes people agreement gold model hunts export
    certificate labels guidelines promise add-documents team overlap paid settings"""
OF_A_HUNT = "hunt hunt-work hunt-vote findings hunt-workers hunt-fix"


@pytest.fixture
def faults_of(live_server, page, request):
    axe, folder = Axe(), os.environ.get("LEADLINE_SCREENSHOTS")

    def look(name, scheme, size, rules):
        page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        page.set_viewport_size(size)
        if folder:
            path = Path(folder) / f"{request.node.name}-{name}-{scheme}-{size['width']}.png"
            page.screenshot(path=path, full_page=True)
        found = page.evaluate(
            "rules => axe.run({runOnly: rules ?? undefined, resultTypes: ['violations']})", rules
        )
        serious = [one for one in found["violations"] if one["impact"] in ("serious", "critical")]
        return [f"{name}, {scheme}: {one['id']} at {one['nodes'][0]['target']}" for one in serious]

    def faults_of(names, *arguments):
        faults = []
        for name in names.split():
            assert page.goto(live_server.url + reverse(name, args=arguments)).ok, name
            if name == "annotate":
                page.wait_for_load_state("networkidle")
            page.evaluate(axe.axe_script)
            faults += look(name, "light", WIDE, None)
            faults += look(
                name, "dark", NARROW, ["color-contrast", "scrollable-region-focusable", "target-size"]
            )
            if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
                faults.append(f"{name} is wider than a phone")
        return faults

    return faults_of


def test_empty(faults_of, make_project, owner, sign_in):
    faults = faults_of("login")
    make_project(["A first text", "Another"], ["food", "sport"], task="documents")
    sign_in(owner)
    faults += faults_of("projects account new-project")
    faults += faults_of(f"{OF_ANY_PROJECT} my-flags calibration prompting cascade guard", "test")
    assert faults == []


def test_full(faults_of, make_project, make_member, owner, sign_in):
    project = make_project([*tagged_rows(200), *(" ".join(row["words"]) for row in tagged_rows(30, seed=1))])
    pick_gold(project, owner)
    set_offer(project, price=3, items_each=10, budget=1000)
    with inline():
        advance(project.pk, silent)
    sentence = project.sentences.filter(origin="").earliest("pk")
    for name, first in [("ann", "B-PER"), ("ben", "B-LOC")]:
        codes = scheme_of(project).encode([first] + ["O"] * (sentence.size - 1))
        submit(project, make_member(project, name), sentence, codes, seconds=4)
    sign_in(owner)
    full = "home annotate browse disputes people agreement gold model calibration export labels team paid"
    faults = faults_of(full, "test") + faults_of("history edit", "test", sentence.pk)
    assert faults + faults_of("visit", Study.objects.get().token) == []


def test_hunt(faults_of, make_project, owner, sign_in):
    project = make_project(spam.rows(predicted=True), unlabeled=True)
    with inline():
        hunt = hunts.create_hunt(project, "imported", critical="spam")
    sign_in(owner)
    faults = faults_of("hunt", "test", hunt.pk)
    hunts.start(hunt, {}, {})
    steps.answer(steps.next_step(hunters.team_hunter(hunt, owner)), "identify")
    assert faults + faults_of(OF_A_HUNT, "test", hunt.pk) + faults_of("visit", hunt.study.token) == []
