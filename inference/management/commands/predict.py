import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from corpus.formats import READERS, ReadOptions
from corpus.projects import find_project
from corpus.survey import check_length, open_within_limit
from jobs.commands import LeadlineCommand


class Command(LeadlineCommand):
    help = "Print a line of JSON for each document of a file, ignoring its labels."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project")
        parser.add_argument("file", type=Path)
        parser.add_argument("--explain", action="store_true", help="add the nearest labelled examples")
        parser.add_argument("--format", choices=list(READERS))
        parser.add_argument("--text-column")
        parser.add_argument("--encoding", help="the file's character encoding")

    def handle(self, *args: Any, **given: Any) -> None:
        project, path = find_project(given["project"]), given["file"]
        options = ReadOptions(given["format"], given["text_column"], encoding=given["encoding"])
        reading = open_within_limit(path, path.name, options)
        total = 0
        # A first pass, so that a bad line is refused before anything is printed.
        for record in reading.records():
            check_length(path.name, record)
            total += 1
        from inference.predicting import predict, require_model  # torch takes seconds to load

        for done, line in enumerate(predict(require_model(project), reading.records(), given["explain"])):
            self.progress("Predicting", done, total)
            self.stdout.write(json.dumps(line, ensure_ascii=False))
        for note in reading.notes:
            self.note(note)
