import json
from argparse import ArgumentParser
from typing import Any

from corpus.projects import find_project
from jobs.commands import LeadlineCommand
from labeling.batches.report import Report, bring_up_to_date, files_of, releases_of
from labeling.batches.topics import search_soon


class Command(LeadlineCommand):
    help = "Print a line of JSON for each imported file, with its accuracy, new topics and release."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project")

    def handle(self, *args: Any, **given: Any) -> None:
        project = find_project(given["project"])
        bring_up_to_date(project)
        search_soon(project)
        releases = releases_of(project)
        for file in files_of(project):
            self.stdout.write(json.dumps(Report(file, releases).as_json(), ensure_ascii=False))
