"""Findings as a regression suite: written from a hunt, and checked against any model."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from corpus.formats.csv_export import guard
from corpus.scheme import fold
from discovery.findings import by_theme, claims_in, findings_of, with_status
from discovery.models import Hunt, Status
from inference.outside import Case, Verdict
from jobs.errors import Refusal

CSV_COLUMNS = ["id", "text", "word", "label", "critical", "model_confidence", "theme", "origin", "original"]


class Test(NamedTuple):
    id: str
    case: Case
    label: str
    critical: str
    threshold: float

    def outcome(self, verdict: Verdict) -> str:
        if fold(verdict.label) == fold(self.critical) and verdict.confidence > self.threshold:
            return "confident error"
        return "right" if fold(verdict.label) == fold(self.label) else "wrong"


def entries(hunt: Hunt) -> Iterator[dict[str, Any]]:
    for claim in by_theme(hunt, findings_of(hunt)):
        original = claim.original
        yield {
            "id": f"{hunt.pk}-{claim.step.pk}",
            **claim.case.to_json(),
            **({"word": claim.case.word} if claim.case.span else {}),
            "label": claim.step.label,
            "critical": hunt.critical,
            "threshold": hunt.threshold,
            "model_confidence": claim.step.confidence,
            "theme": claim.theme,
            "origin": "written" if claim.is_written else "pool",
            "original": original and original.text,
        }


def unscored_entries(hunt: Hunt) -> Iterator[dict[str, Any]]:
    for claim in claims_in(hunt, with_status(hunt, Status.UNSCORED)):
        yield {
            "id": f"{hunt.pk}-{claim.step.pk}",
            **claim.case.to_json(),
            "prediction": None,
            "confidence": None,
        }


def as_jsonl(rows: Iterable[dict[str, Any]]) -> Iterator[str]:
    return (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def as_csv(rows: Iterable[dict[str, Any]]) -> Iterator[str]:
    written = io.StringIO()
    cells = ([guard(str(row.get(name) or "")) for name in CSV_COLUMNS] for row in rows)
    csv.writer(written, quoting=csv.QUOTE_ALL).writerows([CSV_COLUMNS, *cells])
    yield written.getvalue()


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


def require_same_labels(tests: Sequence[Test], verdicts: Sequence[Verdict]) -> None:
    """A model that calls the critical label LABEL_1 would otherwise pass every test."""
    known = {fold(name) for test in tests for name in (test.label, test.critical)}
    if not any(fold(verdict.label) in known for verdict in verdicts):
        raise Refusal(
            f"The model answers with labels such as {verdicts[0].label!r}, and the suite uses "
            f"{tests[0].critical!r} and {tests[0].label!r}. Translate them with --rename OLD=NEW."
        )
