from playwright.sync_api import expect

from labeling.queue.leasing import lease
from labeling.teams.terms import set_teamwork
from tests.shortcuts import answer, exported


def test_disputes_are_settled_with_keys_alone(live_server, page, sign_in, owner, make_project, make_member):
    project = make_project(["Ada Byron met Bob", "Cy left"], ["PER", "LOC"], spans=True)
    set_teamwork(project, overlap=2)
    votes = {"ann": ["B-PER I-PER O O", "B-PER O"], "ben": ["B-PER O O B-PER", "B-LOC O"]}
    for name, answers in votes.items():
        user = make_member(project, name)
        lease(project, user, 2)
        for sentence, tags in zip(project.sentences.order_by("pk"), answers, strict=True):
            answer(project, user, sentence, tags.split())
    sign_in(owner)
    page.goto(f"{live_server.url}/p/test/review/")
    for heading in ("2 disputes", "1 dispute"):
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
        expect(page.locator(".choice :checked").first).to_be_focused()
        page.keyboard.type("12" if "Ada" in page.content() else "2")
        page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="No disputes")).to_be_visible()
    assert [row["labels"] for row in exported(project)] == [["B-PER", "I-PER", "O", "B-PER"], ["B-LOC", "O"]]
