import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from corpus.formats import ReadOptions
from corpus.projects import find_project
from discovery.core.strategies import DEFAULT_STRATEGY, STRATEGIES
from discovery.simulation import prepare_simulation, read_gold, simulate
from jobs.commands import LeadlineCommand
from jobs.errors import Refusal


class Command(LeadlineCommand):
    help = "Play a worker who identifies or rejects from a gold file, through a real hunt."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project")
        parser.add_argument("--gold", type=Path, required=True, metavar="FILE")
        aim = parser.add_mutually_exclusive_group(required=True)
        aim.add_argument("--critical", default="", metavar="LABEL")
        aim.add_argument("--all-labels", action="store_true")
        parser.add_argument("--confidence", type=float, required=True, metavar="T")
        parser.add_argument("--steps", type=int, required=True, metavar="N")
        parser.add_argument("--strategy", default=DEFAULT_STRATEGY, help=", ".join(STRATEGIES))
        parser.add_argument("--seed", type=int, default=0)
        parser.add_argument("--delay", type=int, default=0, help="confirm each answer this many steps late")
        parser.add_argument(
            "--drawn-share",
            type=float,
            metavar="R",
            help="of the steps, drawn at random: as in a real hunt with the default strategy, and else 0",
        )
        parser.add_argument("--text-column")
        parser.add_argument("--label-column")

    def handle(self, *args: Any, **given: Any) -> None:
        project, count = find_project(given["project"]), given["steps"]
        if (share := given["drawn_share"]) is None:
            share = settings.HUNT_DRAWN_SHARE if given["strategy"] == DEFAULT_STRATEGY else 0.0
        for is_valid, problem in [
            (given["critical"].strip() or given["all_labels"], "--critical must name a label."),
            (0 <= given["confidence"] < 1, "--confidence must be at least 0 and below 1, such as 0.9."),
            (0 < count < 2**31, "--steps must be a whole number from 1 up."),
            (given["strategy"] in STRATEGIES, f"--strategy must be one of {', '.join(STRATEGIES)}."),
            (0 <= given["seed"] < 2**63, "--seed must be a whole number from 0 up."),
            (given["delay"] >= 0, "--delay must be a whole number from 0 up."),
            (0 <= share <= 1, "--drawn-share must be from 0 to 1, such as 0.2."),
        ]:
            if not is_valid:
                raise Refusal(problem)
        options = ReadOptions(text_column=given["text_column"], label_column=given["label_column"])
        gold = read_gold(project, given["gold"], options)
        hunt = prepare_simulation(project, gold, given["critical"], given["confidence"], given["seed"])
        done = 0
        for done, line in enumerate(simulate(hunt, gold, count, given["strategy"], given["delay"], share), 1):
            self.progress("Hunting", done, count)
            self.stdout.write(json.dumps(line, ensure_ascii=False))
        if done < count:
            self.note(f"The hunt ended after {done:,} steps, because it had no more candidates.")
