from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from corpus.projects import find_project
from inference.models import require_model
from inference.portable import export_model, export_onnx
from jobs.commands import LeadlineCommand


class Command(LeadlineCommand):
    help = "Write the newest model to a folder, which predict can use anywhere."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project")
        parser.add_argument("folder", type=Path, help="a new or empty folder")
        parser.add_argument(
            "--onnx", action="store_true", help="as ONNX, with a script that needs no Leadline"
        )

    def handle(self, *args: Any, **given: Any) -> None:
        model, folder = require_model(find_project(given["project"])), given["folder"]
        if given["onnx"]:
            export_onnx(model, folder, self.progress)
            advice = "Its README.md says how to run it, and what it leaves out."
        else:
            export_model(model, folder)
            advice = "Give that folder to predict in place of a project."
        self.stdout.write(f"Exported {model} to {folder}. {advice}")
