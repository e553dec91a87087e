import json
from argparse import ArgumentParser
from typing import Any

from corpus.projects import find_project
from jobs.commands import LeadlineCommand
from labeling.audits.certifying import current_certificate


class Command(LeadlineCommand):
    help = "Print the certificate of the project's export, as JSON."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project")

    def handle(self, *args: Any, **given: Any) -> None:
        certificate = current_certificate(find_project(given["project"]))
        self.stdout.write(json.dumps(certificate.body, ensure_ascii=False))
