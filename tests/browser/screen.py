"""The Annotate screen as a person uses it."""

from django.urls import reverse
from playwright.sync_api import expect

from tests.shortcuts import exported


class Screen:
    def __init__(self, page, site, project):
        self.page, self.site, self.project = page, site, project
        self.sentence = page.locator("#sentence")
        self.cursor = page.locator("#sentence .cursor")
        self.selection = page.locator("#sentence .selected")
        self.spans = page.locator("#sentence .tag")
        self.trouble = page.get_by_role("alert")

    def url(self, route, *arguments):
        return self.site + reverse(route, args=[self.project.name, *arguments])

    def open(self):
        self.page.goto(self.url("annotate"))
        return self.ready()

    def ready(self):
        expect(self.sentence).to_be_focused()
        return self

    def in_another_tab(self):
        return Screen(self.page.context.new_page(), self.site, self.project).open()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def word(self, text):
        return self.sentence.get_by_text(text, exact=True)

    def words(self):
        return self.sentence.locator(".word").all_text_contents()

    def move_on(self, key="Enter"):
        """Press a key that leaves this text, and wait for the next one."""
        text = self.sentence.text_content()
        self.press(key)
        expect(self.sentence).not_to_have_text(text)
        self.ready()

    def exported(self):
        """The project's export, once the page has nothing left to send."""
        expect(self.page.locator("#save-state")).to_have_text("All saved")
        self.project.refresh_from_db()
        return exported(self.project)

    def save(self):
        """Save, and give the first document's line of the export."""
        self.press("Enter")
        return self.exported()[0]
