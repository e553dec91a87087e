import hashlib
import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from corpus.templatetags.figures import level
from jobs.commands import LeadlineCommand
from jobs.errors import Refusal
from labeling.core.certificate import FORMAT, Evidence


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
            with export.open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() != body["export_sha256"]:
                    faults.append(f"{export} is not the export that was certified.")
        except OSError as error:
            raise Refusal(f"{error.filename} cannot be read: {error.strerror}.") from error
        except (ValueError, LookupError, TypeError, ArithmeticError, RecursionError) as error:
            raise Refusal(f"{path} is not a Leadline certificate ({error}).") from error
        if faults:
            raise Refusal(" ".join(faults))
        # Worded from the checked numbers, not from the file's own sentence.
        claims = ", ".join(
            f"{t.claim.measure} on {t.claim.unit}" for t in evidence.tests if t.claim.label is None
        )
        self.stdout.write(
            f"The certificate holds for {export}: {claims} of at least {level(1 - evidence.alpha)}, "
            f"with {level(1 - body['audit']['delta'])} confidence, from {len(evidence.draws):,} blind draws."
        )
