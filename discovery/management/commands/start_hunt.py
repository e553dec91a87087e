from argparse import ArgumentParser
from typing import Any

from corpus.projects import find_project
from discovery import hunts
from discovery.core.strategies import DEFAULT_STRATEGY, STRATEGIES
from discovery.models import Target
from jobs.commands import LeadlineCommand
from jobs.errors import Refusal

NAMED = (Target.HUGGINGFACE, Target.ENDPOINT)


class Command(LeadlineCommand):
    help = "Start a hunt for the project's members, and print its number."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project")
        parser.add_argument("model", help="own, prompt, imported, huggingface:NAME or endpoint:NAME")
        aim = parser.add_mutually_exclusive_group(required=True)
        aim.add_argument("--critical", metavar="LABEL")
        aim.add_argument("--all-labels", action="store_true")
        parser.add_argument("--confidence", type=float, default=0.9, metavar="T")
        parser.add_argument("--strategy", choices=list(STRATEGIES), default=DEFAULT_STRATEGY)

    def handle(self, *args: Any, **given: Any) -> None:
        target, _, name = given["model"].partition(":")
        critical = (given["critical"] or "").strip()
        if target not in Target.values or bool(name) != (target in NAMED):
            raise Refusal("The model must be own, prompt, imported, huggingface:NAME or endpoint:NAME.")
        if not (given["all_labels"] or 0 < len(critical) <= 200):
            raise Refusal("--critical must name a label.")
        if not 0 <= given["confidence"] < 1:
            raise Refusal("--confidence must be at least 0 and below 1, such as 0.9.")
        aim = {"critical": critical, "all_labels": given["all_labels"], "threshold": given["confidence"]}
        hunt = hunts.create_hunt(find_project(given["project"]), target, name, **aim)
        try:
            hunts.start(hunt, {"strategy": given["strategy"]}, {"is_open": False})
        except Refusal:
            hunts.delete_hunt(hunt)
            raise
        self.stdout.write(str(hunt.pk))
        self.note(f"It has {hunt.candidates.count():,} candidates, at {hunt.get_absolute_url()}")
