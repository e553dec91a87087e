import json
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from corpus.formats import READERS, ReadOptions, Record
from corpus.models import Project
from corpus.projects import find_project
from corpus.survey import check_length, open_within_limit
from inference.lines import Line
from inference.portable import is_exported_model, predict_folder, unpacked
from inference.predict import Asked, abstaining, predict
from jobs.commands import LeadlineCommand
from jobs.errors import Refusal


class Command(LeadlineCommand):
    help = "Print a line of JSON for each document of a file, ignoring its labels."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project", help="a project, a folder from export_model, or the Model page's zip")
        parser.add_argument("file", type=Path)
        parser.add_argument("--explain", action="store_true", help="add the nearest labelled examples")
        parser.add_argument("--interval", action="store_true", help="add a range around each probability")
        parser.add_argument(
            "--abstain-below", type=float, metavar="P", help="give no label where the probability is below P"
        )
        parser.add_argument("--cascade", action="store_true", help="let quicker models answer where they can")
        parser.add_argument("--format", choices=list(READERS))
        parser.add_argument("--text-column")
        parser.add_argument("--encoding", help="the file's character encoding")

    def execute(self, *args: Any, **given: Any) -> str | None:
        self.needs_database = not is_exported_model(given["project"])
        return super().execute(*args, **given)

    def handle(self, *args: Any, **given: Any) -> None:
        asked = Asked(given["explain"], given["interval"], given["abstain_below"], given["cascade"])
        if not 0 <= (asked.abstain_below or 0) <= 1:
            raise Refusal("--abstain-below is a probability from 0 to 1, such as 0.9.")
        source = find_project(given["project"]) if self.needs_database else Path(given["project"])
        path = given["file"]
        options = ReadOptions(
            given["format"], given["text_column"], encoding=given["encoding"], drops_labels=True
        )
        reading = open_within_limit(path, path.name, options)
        total = unanswered = widened = 0
        # A first pass, so that a bad line is refused before anything is printed.
        for record in reading.records():
            check_length(path.name, record)
            total += 1
        reading.check_encoding()
        for done, line in enumerate(self.lines(source, reading.records(), asked)):
            self.progress("Predicting", done, total)
            self.stdout.write(json.dumps(line, ensure_ascii=False))
            unanswered += line.get("probability", 0) is None or None in line.get("probabilities", ())
            widened += "widened" in line
        for note in reading.notes:
            self.note(note)
        if widened:
            self.note(
                f"{widened:,} of {total:,} documents come from text that is unlike the model's calibration "
                "sample, so their sets are wider. Import it and answer its blind check to narrow them."
            )
        if unanswered:
            self.note(f"The model in use has no usable prediction for {unanswered:,} of {total:,} documents.")

    def lines(self, source: Project | Path, records: Iterable[Record], asked: Asked) -> Iterator[Line]:
        if isinstance(source, Project):
            yield from predict(source, records, asked)
            return
        if asked.interval or asked.cascade:
            raise Refusal("--interval and --cascade need a project, not an exported folder.")
        self.note(f"Using the model {'folder' if source.is_dir() else 'in'} {source}.")
        with unpacked(source) as folder:
            yield from abstaining(predict_folder(folder, records, asked.explain), asked.abstain_below)
