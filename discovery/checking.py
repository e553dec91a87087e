"""Checking any model against a regression suite."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from corpus.scheme import fold
from discovery import suite
from discovery.models import Hunt, Target
from discovery.preparing import SOMETHING_ELSE
from discovery.targets import classifier_for
from inference.models import require_model
from inference.outside import Case, Verdict
from jobs.errors import Refusal
from jobs.progress import Progress


class Test(NamedTuple):
    id: str
    case: Case
    label: str
    critical: str
    threshold: float

    def outcome(self, verdict: Verdict) -> str:
        """Whatever the wrong label is called, so that a model cannot pass by spelling it another way."""
        given = fold(verdict.label)
        if given == fold(self.label) or (self.label == SOMETHING_ELSE and given != fold(self.critical)):
            return "right"
        return "confident error" if verdict.confidence > self.threshold else "wrong"


def check_findings(hunt_id: int, target: str, target_name: str, progress: Progress) -> None:
    """The job behind the check on a page or in the API."""
    hunt = Hunt.objects.get(pk=hunt_id)
    tests = [_test(entry, number) for number, entry in enumerate(suite.entries(hunt), 1)]
    if not tests:
        raise Refusal("There are no findings to check yet.")
    model = require_model(hunt.project) if target == Target.OWN else None
    classifier = classifier_for(target, target_name, model, hunt.label_numbers)
    verdicts = classifier([test.case for test in tests], progress)
    name = f"This project's model {model.version}" if model else target_name
    result = {"model": name, "summary": summary(outcomes_of(tests, verdicts))}
    Hunt.objects.filter(pk=hunt_id).update(last_check=result)


def outcomes_of(tests: Sequence[Test], verdicts: Sequence[Verdict]) -> list[str]:
    known = {fold(name) for test in tests for name in (test.label, test.critical)}
    if not any(fold(verdict.label) in known for verdict in verdicts):
        raise Refusal(
            f"The model answers with labels such as {verdicts[0].label!r}, and the suite uses "
            f"{tests[0].critical!r} and {tests[0].label!r}. Translate them with check_findings --rename."
        )
    return [test.outcome(verdict) for test, verdict in zip(tests, verdicts, strict=True)]


def summary(outcomes: Sequence[str]) -> str:
    counts = Counter(outcomes)
    return (
        f"Still confident errors: {counts['confident error']:,} of {len(outcomes):,}. "
        f"Wrong, but less sure: {counts['wrong']:,}. Right: {counts['right']:,}."
    )


def read_suite(path: Path) -> list[Test]:
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeDecodeError) as error:
        raise Refusal(f"{path} cannot be read ({error}).") from error
    tests = []
    for number, line in enumerate(lines, 1):
        try:
            tests += [_test(json.loads(line), number)] if line.strip() else []
        except (ValueError, KeyError, TypeError, IndexError, AttributeError):
            raise Refusal(
                f"{path.name}, line {number}: expected JSON with text, label, critical and threshold."
            ) from None
    if not tests:
        raise Refusal(f"{path.name} has no findings.")
    if len({test.case.span is None for test in tests}) > 1:
        raise Refusal(f"{path.name} mixes findings about words with findings about whole texts.")
    return tests


def _test(row: dict[str, Any], number: int) -> Test:
    case = Case.from_json(row)
    if not case.text.strip() or (case.span and not case.word):
        raise ValueError
    return Test(
        str(row.get("id", number)),
        case,
        row["label"].strip(),
        row["critical"].strip(),
        float(row["threshold"]),
    )
