import hashlib
import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from corpus.templatetags.figures import level
from jobs.commands import LeadlineCommand
from jobs.errors import Refusal
from labeling.core.certificate import FORMAT, Evidence
from labeling.core.claims import SPANS, WORDS


class Command(LeadlineCommand):
    help = "Repeat a certificate's tests from its file, and check that it belongs to an export."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("certificate", type=Path)
        parser.add_argument("export", type=Path, help="the JSON Lines export")

    def handle(self, *args: Any, **given: Any) -> None:
        path, export = given["certificate"], given["export"]
        try:
            body = json.loads(path.read_bytes())
            if body["format"] != FORMAT:
                raise ValueError(f"its format is not {FORMAT}")
            evidence = Evidence(body["audit"])
            faults = list(evidence.faults())
            if not faults and list(evidence.results()) != body["results"]:
                faults.append("The stated bounds and estimates are not the ones that the draws give.")
            summary = _summary(body, evidence)
            with export.open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() != body["export_sha256"]:
                    faults.append(f"{export} is not the export that was certified.")
        except OSError as error:
            raise Refusal(f"{error.filename} cannot be read: {error.strerror}.") from error
        except (ValueError, LookupError, TypeError, ArithmeticError, RecursionError) as error:
            raise Refusal(f"{path} is not a Leadline certificate ({error}).") from error
        if faults:
            raise Refusal(" ".join(faults))
        self.stdout.write(f"The certificate holds for {export}: {summary}")


def _summary(body: dict[str, Any], evidence: Evidence) -> str:
    """Worded from the checked numbers, not from the file's own sentence."""
    units = {WORDS: body["task"], SPANS: SPANS}
    pooled = (test.claim for test in evidence.tests if test.claim.label is None)
    summary = (
        f"{', '.join(f'{claim.measure} on {units[claim.unit]}' for claim in pooled)} "
        f"of at least {level(1 - evidence.alpha)}, with {level(1 - body['audit']['delta'])} confidence, "
        f"from a blind check of {len({draw['position'] for draw in evidence.draws}):,} random texts."
    )
    if body["imported_not_covered"]:
        summary += f" It leaves out the imported labels of {body['imported_not_covered']:,} texts."
    if body["simulated_answers"]:
        summary += f" {body['simulated_answers']:,} of the project's answers were simulated."
    return summary
