"""What every page must pass, and its screenshots."""

import os
from itertools import product
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe

WIDE, NARROW = {"width": 1200, "height": 750}, {"width": 375, "height": 700}
# The other rules depend on neither the colours nor the width.
RULES_OF_LOOKS = ["color-contrast", "scrollable-region-focusable", "target-size"]
FEWEST_WORDS = 8
CRUSHED = """[...document.querySelectorAll("button, .button")]
    .filter((one) => one.scrollWidth > one.clientWidth + 1).map((one) => one.innerText)"""


class Inspector:
    def __init__(self, page):
        self.page, self.faults, self.axe = page, [], Axe()

    def inspect(self, name):
        """The page that is open. `name` is for the report and the screenshots."""
        self.page.evaluate(self.axe.axe_script)
        self._ask_axe(name, "light", WIDE, None)
        self._ask_axe(name, "dark", NARROW, RULES_OF_LOOKS)
        if self.page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            self.faults.append(f"{name} is wider than a phone")
        self.faults += [f"{name}: {text} does not fit its button" for text in self.page.evaluate(CRUSHED)]
        if len(self.page.locator("#content").inner_text().split()) < FEWEST_WORDS:
            self.faults.append(f"{name} is blank")
        if self.page.locator("h1").count() != 1:
            self.faults.append(f"{name} needs one h1")
        if folder := os.environ.get("LEADLINE_SCREENSHOTS"):
            for scheme, size in product(("light", "dark"), (WIDE, NARROW)):
                self._show(scheme, size)
                self.page.screenshot(
                    path=Path(folder, f"{name}-{scheme}-{size['width']}.png"), full_page=True
                )

    def _show(self, scheme, size):
        self.page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        self.page.set_viewport_size(size)

    def _ask_axe(self, name, scheme, size, rules):
        self._show(scheme, size)
        self.faults += self.page.evaluate(
            """async ([where, rules]) => {
                const found = await axe.run({runOnly: rules ?? undefined, resultTypes: ["violations"]});
                return found.violations
                    .filter((one) => ["serious", "critical"].includes(one.impact))
                    .map((one) => `${where}: ${one.id} at ${one.nodes[0].target}`);
            }""",
            [f"{name}, {scheme}", rules],
        )
