"""A whole hunt against a real `up`: a worker's visit, blind votes, the owner's review and the fix."""

import json

from playwright.sync_api import expect

from inference.encoder_names import SMALL_ENCODER
from tests.discovery import spam
from tests.installation import PATIENCE, Installation

PASSWORD = "sounding-line-9"
EDIT = "<script>alert(1)</script> Feel free to borrow my ladder"
PHONE = {"width": 360, "height": 740}


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).click()


def begin(page, link):
    page.context.clear_cookies()
    page.goto(link)
    page.get_by_label("I agree").check()
    press(page, "Begin")
    expect(page.get_by_role("heading", name="Practice")).to_be_visible()
    press(page, "Reject")
    press(page, "Start the task")


def judge_and_finish(page):
    while (heading := page.locator("h1").inner_text()).startswith(("Step", "Check")):
        label = spam.TRUTH.get(page.locator("p.case").inner_text(), "ham")
        press(page, label if heading.startswith("Check") else {"ham": "Identify", "spam": "Reject"}[label])
    for scale in page.locator("select").all():
        expect(scale).to_have_value("")
        scale.select_option("40")
    for option in page.get_by_label("Neither").all():
        option.check()
    press(page, "Finish")


def write_an_edit(page):
    # A voter may have met a known item too, and would then be kept from voting on its edit.
    while page.locator("p.case").inner_text() in spam.SPAM:
        press(page, "Reject")
    editor, problem = page.get_by_role("textbox"), page.get_by_role("alert")
    editor.fill("Borrow my ladder")
    expect(page.locator("#ticks .bad")).to_contain_text("free")
    expect(page.locator("#verdict")).to_contain_text("Not fooled")
    page.reload()
    expect(editor).to_have_value("Borrow my ladder")
    press(page, "Reset")
    expect(editor).to_have_value(page.locator("p.case").inner_text())
    editor.fill(EDIT)
    expect(page.locator("#verdict:not(.stale)")).to_contain_text("Still sure")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

    page.context.set_offline(True)
    page.get_by_role("button", name="Modify").click()
    expect(problem).to_contain_text("not saved")
    expect(editor).to_have_value(EDIT)
    page.context.set_offline(False)
    other_tab = page.context.new_page()
    other_tab.goto(page.url)
    press(page, "Modify")
    press(other_tab, "Modify")
    other_tab.close()
    expect(page.locator("#earned")).to_contain_text("if confirmed")


def sign_in(page, site):
    page.context.clear_cookies()
    page.goto(f"{site.url}/p/texts/hunts/")
    page.get_by_label("Username").fill("owner")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")


def test_from_a_workers_visit_to_a_recalibrated_model(page, tmp_path, jsonl):
    with spam.serving() as model:
        endpoints = json.dumps({"filter": model.url})
        site = Installation(
            tmp_path / "home", LEADLINE_MODEL_ENDPOINTS=endpoints, LEADLINE_HUNT_DRAWN_SHARE="0"
        )
        with site.up("--no-sample"):
            site.operators("owner", password=PASSWORD)
            site.manage("import", "texts", jsonl(spam.rows()), "--unlabeled", "--encoder", SMALL_ENCODER)
            sign_in(page, site)
            press(page, "Find the candidates")
            page.get_by_label("Critical label").select_option("spam", timeout=PATIENCE * 1000)
            press(page, "Update the candidates")
            expect(page.get_by_role("region", name="Rules")).to_contain_text("has “free”")
            page.get_by_text("Budget and pay").click()
            page.get_by_label("Votes for each worker").fill("3")
            page.get_by_label("Steps in all").fill("8")  # one visit's worth, so later workers only vote
            press(page, "Start the hunt")
            hunt = page.url
            page.get_by_role("link", name="Invite paid workers").click()
            link, code = (page.get_by_label(name).input_value() for name in ("For anyone", "completion code"))

            page.set_viewport_size(PHONE)
            begin(page, f"{link}?PROLIFIC_PID=first&STUDY_ID=1&SESSION_ID=2")
            write_an_edit(page)
            judge_and_finish(page)
            expect(page.locator("#completion-code")).to_have_text(code)
            for _ in range(2):
                begin(page, link)
                judge_and_finish(page)

            sign_in(page, site)
            page.goto(hunt + "findings/?show=unpaid")
            written = page.locator(".claim", has_text="Written by first")
            expect(written).to_contain_text("Votes: ham; ham.")
            expect(written).to_contain_text("<script>")
            page.keyboard.press("c")
            expect(page.locator("#count-unpaid")).to_have_text("0")
            page.goto(hunt + "findings/?show=pending")
            page.keyboard.press("d")
            expect(page.locator("#count-dismissed")).to_have_text("1")
            page.keyboard.press("u")
            expect(page.locator("#count-dismissed")).to_have_text("0")
            page.reload()
            for _ in range(page.locator(".claim").count()):
                page.keyboard.press("c")
            expect(page.locator("#count-pending")).to_have_text("0")

            page.get_by_role("link", name="Fix").click()
            press(page, "Make the fix")
            expect(page.locator("#report h2")).to_contain_text("The fix", timeout=PATIENCE * 1000)
            page.get_by_role("link", name="Workers and pay").click()
            press(page, "Prolific: export")
            expect(page.locator(".payout pre")).to_have_text("first,0.38")
            expect(page.get_by_role("button", name="Prolific: export")).to_be_disabled()
            expect(page.get_by_text("40 of 100")).to_be_visible()
