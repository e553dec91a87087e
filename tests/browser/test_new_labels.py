from playwright.sync_api import expect


def test_a_label_is_made_in_the_middle_of_an_answer(annotate, page):
    screen = annotate(["Ada joined Acme Works"])
    screen.press("1", "ArrowRight", "ArrowRight", "Shift+ArrowRight")
    page.keyboard.type("ORG")
    screen.press("Shift+Enter")
    expect(page.get_by_label("Name", exact=True)).to_have_value("ORG")
    screen.press("Enter")
    expect(screen.spans).to_have_count(2)
    assert not screen.project.answers.exists()
    screen.ready().press("Enter")
    expect(page.locator("#rest")).to_be_visible()
    assert screen.exported()[0]["labels"] == ["B-PER", "O", "B-ORG", "I-ORG"]
