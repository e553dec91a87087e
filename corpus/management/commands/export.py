from argparse import ArgumentParser
from typing import Any

from corpus.exporting import export
from corpus.formats import WRITERS
from corpus.projects import find_project
from jobs.commands import LeadlineCommand


class Command(LeadlineCommand):
    help = "Print every document in import order, with each label's source."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project")
        parser.add_argument("--format", choices=list(WRITERS), default="jsonl")

    def handle(self, *args: Any, **given: Any) -> None:
        for chunk in export(find_project(given["project"]), given["format"]):
            self.stdout.write(chunk, ending="")
