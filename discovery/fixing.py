"""The job that mends a model with a hunt's findings, and measures what that did.

Leadline's own model takes them as support. Any other gets the fix of `correcting`.
"""

from typing import Any

import numpy as np
from django.db import transaction

from corpus.tasks import Scheme, fold, scheme_of
from discovery.correcting import make_fix
from discovery.findings import ClaimedError, findings_of
from discovery.models import Hunt, Step
from inference.examples import gather, is_trusted
from inference.kinds.own import OwnClassifier
from inference.models import Model, SupportExample, current_model
from inference.sources.base import Verdict
from inference.store import scores_of
from jobs.errors import Refusal
from jobs.progress import Progress

HOLD_BACK_EVERY = 4


def fix(hunt_id: int, use_all: bool, progress: Progress) -> None:
    hunt = Hunt.objects.get(pk=hunt_id)
    if not hunt.can_refit:
        make_fix(hunt, progress)
        return
    support, held = split(hunt, findings_of(hunt), use_all)
    if not support and not hunt.fixes.exists():
        raise Refusal("There is no confirmed finding that can be added yet.")
    _refit(hunt, support, held, progress)


@transaction.atomic
def split(
    hunt: Hunt, findings: list[ClaimedError], use_all: bool
) -> tuple[list[ClaimedError], list[ClaimedError]]:
    """Every fourth finding is held back. One that a model has seen can never be held back later."""
    settled = sum(claim.step.held_back is not None for claim in findings)
    for claim in findings:
        step = claim.step
        if step.held_back is None:
            settled += 1
            step.held_back = settled % HOLD_BACK_EVERY == 0
        # Support that repeats a calibration sentence would make the model look surer than it should be.
        calibrates = (
            hunt.model and hunt.project.sentences.filter(held_out=True, text=claim.case.text).exists()
        )
        step.held_back = bool(calibrates) or (step.held_back and not use_all)
    Step.objects.bulk_update([claim.step for claim in findings], ["held_back"])
    return [c for c in findings if not c.step.held_back], [c for c in findings if c.step.held_back]


def _refit(hunt: Hunt, support: list[ClaimedError], held: list[ClaimedError], progress: Progress) -> None:
    # A late import, because it brings torch.
    from inference.kinds.memory.kind import refit

    project, scheme = hunt.project, scheme_of(hunt.project)
    old = current_model(project)
    assert old is not None
    cases, before = [claim.case for claim in support + held], OwnClassifier(old, hunt.label_numbers)
    verdicts, accuracy = before.verdicts(cases, progress), _calibration_accuracy(old, scheme)
    examples = []
    for claim, (sentence, place, codes, _) in zip(
        support, before.read(cases[: len(support)], progress), strict=True
    ):
        number = hunt.label_numbers.get(claim.step.label)
        label = scheme.label(None if number is None else 2 * number)
        tags = scheme.tags(codes)
        tags[place] = label.name if label else None
        if None not in tags:  # a label may have been removed since
            examples.append(
                SupportExample(
                    project=project,
                    batch=hunt.support_batch,
                    text=sentence.text,
                    offsets=list(sentence.offsets),
                    labels=scheme.encode(tags),
                )
            )
    with transaction.atomic():
        project.support_examples.filter(batch=hunt.support_batch).delete()
        SupportExample.objects.bulk_create(examples)
    # Matching alone mends the findings and little else. A word's finding cannot be trained on.
    new = refit(project, gather(project, progress), progress, train=not hunt.is_about_words)
    after = OwnClassifier(new, hunt.label_numbers).verdicts(cases, progress)
    elsewhere = _elsewhere(accuracy, _calibration_accuracy(new, scheme))
    hunt.fixes.create(model=new, report=_report(hunt, support + held, verdicts, after) | elsewhere)


def _calibration_accuracy(model: Model, scheme: Scheme) -> list[bool]:
    scores = scores_of(model)
    return [
        scheme.label(int(scores.code[row])) == scheme.label(code)
        for sentence in model.project.sentences.filter(held_out=True).exclude(origin="").order_by("pk")
        if scores and is_trusted(sentence)
        for row, code in zip(scores.rows(sentence.pk) or (), sentence.labels or (), strict=False)
    ]


def _elsewhere(before: list[bool], after: list[bool]) -> dict[str, Any]:
    if not before or not after:
        return {"elsewhere": 0}
    return {"elsewhere": len(after), "accuracy": [float(np.mean(before)), float(np.mean(after))]}


def _report(
    hunt: Hunt, findings: list[ClaimedError], before: list[Verdict], after: list[Verdict]
) -> dict[str, Any]:
    """Of the findings added and those held back: how many were and are confident errors, and are right."""
    report = {
        part: dict.fromkeys(["count", "before", "after", "mended", "right_before", "right"], 0)
        for part in ("added", "held")
    }
    for claim, old, new in zip(findings, before, after, strict=True):
        counts = report["held" if claim.step.held_back else "added"]
        counts["count"] += 1
        counts["before"] += hunt.is_sure(old)
        counts["after"] += hunt.is_sure(new)
        counts["mended"] += hunt.is_sure(old) and not hunt.is_sure(new)
        counts["right_before"] += fold(old.label) == fold(claim.step.label)
        counts["right"] += fold(new.label) == fold(claim.step.label)
    return report
