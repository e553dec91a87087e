"""Findings as a regression suite, and the edits that wait for a score, as files."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from corpus.formats.csv_export import csv_text, guard
from discovery.findings import by_theme, claims_in, findings_of, listed
from discovery.models import Hunt

CSV_COLUMNS = ["id", "text", "word", "label", "critical", "model_confidence", "theme", "origin", "original"]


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
    for claim in claims_in(hunt, listed(hunt, "unscored")):
        yield {
            "id": f"{hunt.pk}-{claim.step.pk}",
            **claim.case.to_json(),
            "prediction": None,
            "confidence": None,
        }


def as_jsonl(rows: Iterable[dict[str, Any]]) -> Iterator[str]:
    return (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def as_csv(rows: Iterable[dict[str, Any]]) -> Iterator[str]:
    cells = ([guard(str(row.get(name) or "")) for name in CSV_COLUMNS] for row in rows)
    yield csv_text([CSV_COLUMNS, *cells])
