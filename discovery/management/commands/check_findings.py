import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from discovery.checking import IN_DATABASE, SORTS, model_named, outcomes_of, read_renames, read_suite, summary
from jobs.commands import LeadlineCommand

# A refusal exits with 1, so that CI can tell a failing model from a broken check.
FAILED = 3


class Command(LeadlineCommand):
    help = f"Check a model against exported findings. Exits with {FAILED} if confident errors remain."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("suite", type=Path, help="findings as JSON Lines")
        model = parser.add_mutually_exclusive_group(required=True)
        for sort, (metavar, meaning) in SORTS.items():
            model.add_argument(f"--{sort}", metavar=metavar, help=meaning)
        parser.add_argument("--allow", type=int, default=0, metavar="N", help="failures to tolerate")
        parser.add_argument("--strict", action="store_true", help="fail on every wrong label, however unsure")
        parser.add_argument(
            "--rename", action="append", default=[], metavar="OLD=NEW", help="a model's label"
        )

    def execute(self, *args: Any, **given: Any) -> str | None:
        self.needs_database = any(given[sort] is not None for sort in IN_DATABASE)
        return super().execute(*args, **given)

    def handle(self, *args: Any, **given: Any) -> None:
        names, tests = read_renames(given["rename"]), read_suite(given["suite"])
        sort = next(sort for sort in SORTS if given[sort] is not None)
        verdicts = model_named(sort, str(given[sort])).verdicts(tests, names, self.progress)
        outcomes = outcomes_of(tests, verdicts)
        for test, verdict, outcome in zip(tests, verdicts, outcomes, strict=True):
            label, confidence, *_ = verdict.about(test.critical)
            line = {"id": test.id, "outcome": outcome, "prediction": label, "confidence": confidence}
            self.stdout.write(json.dumps(line | {"text": test.case.text}, ensure_ascii=False))
        if outcomes.count("confident error") + given["strict"] * outcomes.count("wrong") > given["allow"]:
            raise CommandError(summary(outcomes), returncode=FAILED)
        self.note(summary(outcomes))
