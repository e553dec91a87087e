"""Comparing two models on a hunt's suite, which has its findings and cases that the model had right."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from django.db.models import Q

from discovery.cases import case_of
from discovery.checking import SuiteTest, model_of, outcomes_of, tests_in
from discovery.core.comparison import CHANGES, Difference
from discovery.findings import suite_entries
from discovery.models import Action, Candidate, Hunt, Step
from inference.sources.base import Verdict
from jobs.progress import Progress

MOST_PASSED = 500


def full_suite(hunt: Hunt) -> list[dict[str, Any]]:
    """The hunted model fails every finding, so findings alone could never show that something broke."""
    findings = list(suite_entries(hunt))
    seen, passed = {_subject(entry) for entry in findings}, []
    for entry in _passed_entries(hunt):
        if _subject(entry) not in seen:  # a text that comes twice is no more evidence
            seen.add(_subject(entry))
            passed.append(entry)
    return findings + passed


def _subject(entry: Mapping[str, Any]) -> tuple[str, ...]:
    return entry["text"], str(entry.get("span")), entry["critical"]


def _passed_entries(hunt: Hunt) -> Iterator[dict[str, Any]]:
    """Candidates that are known to be right, or that someone looked at and did not dispute."""
    answered = hunt.steps.filter(kind=Step.Kind.REAL, hunter__is_caught=False, already_wrong=False)
    let_pass = answered.filter(action__in=[Action.REJECT, Action.MODIFY]).values("candidate")
    passed = hunt.candidates.filter(Q(known=Candidate.Known.RIGHT) | Q(pk__in=let_pass))
    chosen = passed.exclude(known=Candidate.Known.ERROR).select_related("sentence__document")
    for candidate in chosen.order_by("sentence__lot", "pk")[:MOST_PASSED]:
        label = candidate.label or hunt.critical
        yield {
            "id": f"{hunt.pk}-right-{candidate.number}",
            **case_of(hunt, candidate).to_json(),
            "label": label,
            "critical": label,
            "threshold": hunt.threshold,
            "model_confidence": candidate.confidence,
            "origin": "passed",
        }


def changes(
    tests: Sequence[SuiteTest], before: Sequence[Verdict], after: Sequence[Verdict]
) -> list[dict[str, Any]]:
    """For each test, what became of it and what each model said."""
    old, new = outcomes_of(tests, before), outcomes_of(tests, after)
    return [
        {
            "id": test.id,
            "change": CHANGES[old[place] == "right", new[place] == "right"],
            "before": _said(test, before[place]),
            "after": _said(test, after[place]),
        }
        for place, test in enumerate(tests)
    ]


def _said(test: SuiteTest, verdict: Verdict) -> dict[str, Any]:
    label, confidence, *_ = verdict.about(test.critical)
    return {"prediction": label, "confidence": confidence}


def compare_models(
    hunt_id: int, before: Mapping[str, str] | None, after: Mapping[str, str], progress: Progress
) -> None:
    """The job behind the page and the API. It stores no text, so a deleted document leaves none behind."""
    hunt = Hunt.objects.get(pk=hunt_id)
    entries = full_suite(hunt)
    tests, second = tests_in(entries), model_of(hunt.project, **after)
    if before:
        first = model_of(hunt.project, **before)
        title, old = first.title, first.verdicts(tests, {}, progress)
    else:
        title = "The hunted model"
        old = [Verdict(entry["critical"], entry["model_confidence"] or 1.0) for entry in entries]
    cases = changes(tests, old, second.verdicts(tests, {}, progress))
    result = {"before": title, "after": second.title, "cases": cases}
    difference = Difference.of(case["change"] for case in cases)
    Hunt.objects.filter(pk=hunt_id).update(last_comparison=result | difference.to_json())


def last_comparison(hunt: Hunt) -> dict[str, Any] | None:
    """With each case's text and true label. One that has left the suite since is counted but not listed."""
    if not (stored := hunt.last_comparison):
        return None
    entries = {entry["id"]: entry for entry in full_suite(hunt)}
    return stored | {"cases": [entries[one["id"]] | one for one in stored["cases"] if one["id"] in entries]}
