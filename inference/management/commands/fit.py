from argparse import ArgumentParser
from typing import Any

from corpus.projects import find_project
from jobs.commands import LeadlineCommand


class Command(LeadlineCommand):
    help = "Train and calibrate a new model on the labels so far."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project")

    def handle(self, *args: Any, **given: Any) -> None:
        project = find_project(given["project"])
        from inference.fitting import fit  # torch takes seconds to load, so refusals come first

        model = fit(project, self.progress)
        self.stdout.write(
            f"Fitted {model} with {model.encoder}: {model.support:,} labelled {project.unit}s as support "
            f"and {model.calibration:,} for calibration."
        )
