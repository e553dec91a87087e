import json
from argparse import ArgumentParser
from typing import Any

from corpus.identity import keys_of
from corpus.projects import find_project
from corpus.tasks import task_of
from jobs.commands import LeadlineCommand
from labeling.grouping import groups
from labeling.grouping.groups import DROPPED, OPEN


class Command(LeadlineCommand):
    help = "Group a project's text, and print a line for each suggested label."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project")
        parser.add_argument("--groups", type=int, metavar="N", help="how many; otherwise Leadline chooses")
        parser.add_argument(
            "--model",
            help='a language model that names them from a few of their texts, or "" for key phrases',
        )
        parser.add_argument("--afresh", action="store_true", help="replace edited and dropped groups too")
        parser.add_argument("--accept", action="store_true", help="make labels and opinions of the groups")

    def handle(self, *args: Any, **given: Any) -> None:
        project, count, namer = find_project(given["project"]), given["groups"], given["model"]
        # Otherwise the groups stay as they were last shown, so that `--accept` accepts what was seen.
        is_new = not groups.current(project) or (groups.ungrouped(project).exists() and not given["accept"])
        if is_new or count is not None or given["afresh"]:
            groups.start_finding(project, count, namer, given["afresh"])
        elif namer is not None:
            groups.start_naming(project, namer)
        waiting = [group.pk for group in groups.current(project) if group.state == OPEN]
        if waiting and given["accept"]:
            had_words = task_of(project).marks_words
            groups.start_accepting(project, waiting)
            change = f" {project.name} now takes one label for each document." * had_words
            self.note(f"Accepted {len(waiting):,} group{'s' * (len(waiting) > 1)} as labels.{change}")
        listed = [group for group in groups.current(project) if group.state != DROPPED]
        for group in listed:
            keys = keys_of(group.documents)
            self.stdout.write(json.dumps({"name": group.name, "documents": keys}, ensure_ascii=False))
