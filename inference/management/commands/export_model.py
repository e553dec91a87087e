from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from corpus.projects import find_project
from inference.models import require_model
from inference.portable import export_model
from jobs.commands import LeadlineCommand


class Command(LeadlineCommand):
    help = "Write the newest model to a folder, which predict can use anywhere."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project")
        parser.add_argument("folder", type=Path, help="a new or empty folder")

    def handle(self, *args: Any, **given: Any) -> None:
        model, folder = require_model(find_project(given["project"])), given["folder"]
        export_model(model, folder)
        self.stdout.write(f"Exported {model} to {folder}. Give that folder to predict in place of a project.")
