"""The job that mends a model with a hunt's findings, and measures what that did.

Leadline's own model takes them as support, unless that does harm. Any other gets the fix of `correcting`.
"""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from django.db import transaction

from corpus.tasks import Scheme, fold, scheme_of
from discovery.core.mending import Effect
from discovery.correcting import make_fix
from discovery.findings import ClaimedError, findings_of
from discovery.models import Hunt, Step
from inference.combining.stacking import NOTHING
from inference.examples import gather, is_trusted
from inference.kinds.own import OwnClassifier
from inference.models import Model, SupportExample, current_model
from inference.scores import Scores
from inference.sources.base import Verdict
from inference.store import damaged, scores_of
from jobs.errors import Refusal
from jobs.progress import Progress

HOLD_BACK_EVERY = 4


class _DoesHarm(Exception):
    pass


def fix(hunt_id: int, use_all: bool, progress: Progress) -> None:
    hunt = Hunt.objects.get(pk=hunt_id)
    if not hunt.can_refit:
        make_fix(hunt, progress)
        return
    support, held = split(hunt, findings_of(hunt), use_all)
    if not support and not hunt.fixes.exclude(model=None).exists():
        raise Refusal("There is no confirmed finding that can be added yet.")
    _refit(hunt, support, held, progress)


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
        calibrates = hunt.project.sentences.filter(held_out=True, text=claim.case.text).exists()
        step.held_back = calibrates or (step.held_back and not use_all)
    return [c for c in findings if not c.step.held_back], [c for c in findings if c.step.held_back]


def _refit(hunt: Hunt, support: list[ClaimedError], held: list[ClaimedError], progress: Progress) -> None:
    old, findings = current_model(hunt.project), support + held
    assert old is not None
    cases, before = [claim.case for claim in findings], OwnClassifier(old, hunt.label_numbers)
    verdicts, examples = before.verdicts(cases, progress), _examples(hunt, support, before, progress)
    # A finding that has been dismissed since an earlier fix must not come back.
    texts = {example.text for example in examples}
    earlier = hunt.project.support_examples.filter(batch=hunt.support_batch).order_by("pk")
    to_put_back, new = [example for example in earlier if example.text in texts], None
    try:
        _set_examples(hunt, examples)
        new, tried = _harmless_model(hunt, old, progress)
    finally:
        if new is None:
            _set_examples(hunt, to_put_back)
    report = {"applied": new is not None, "tried": tried}
    if new:
        Step.objects.bulk_update([claim.step for claim in findings], ["held_back"])
        report |= _report(
            findings, verdicts, OwnClassifier(new, hunt.label_numbers).verdicts(cases, progress)
        )
    hunt.fixes.create(model=new, report=report)


def _examples(
    hunt: Hunt, support: list[ClaimedError], classifier: OwnClassifier, progress: Progress
) -> list[SupportExample]:
    scheme, examples = classifier.scheme, []
    readings = classifier.read([claim.case for claim in support], progress)
    for claim, (sentence, place, codes, _) in zip(support, readings, strict=True):
        number = hunt.label_numbers.get(claim.step.label)
        label = scheme.label(None if number is None else 2 * number)
        tags = scheme.tags(codes)
        tags[place] = label.name if label else None
        if None not in tags:  # a label may have been removed since
            examples.append(
                SupportExample(
                    project=hunt.project,
                    batch=hunt.support_batch,
                    text=sentence.text,
                    offsets=list(sentence.offsets),
                    labels=scheme.encode(tags),
                )
            )
    return examples


@transaction.atomic
def _set_examples(hunt: Hunt, examples: list[SupportExample]) -> None:
    hunt.project.support_examples.filter(batch=hunt.support_batch).delete()
    SupportExample.objects.bulk_create(examples)


def _harmless_model(hunt: Hunt, old: Model, progress: Progress) -> tuple[Model | None, list[dict[str, Any]]]:
    """Publish the first refit that makes no more errors than it mends. Also gives what each one did."""
    # A late import, because it brings torch.
    from inference.kinds.memory.kind import refit

    project, before = hunt.project, scores_of(old)
    if before is None:
        raise damaged(old)
    examples, tried = gather(project, progress), []

    def vet(is_trained: bool, after: Scores) -> None:
        effect = _on_calibration_sample(scheme_of(project), before, after)
        tried.append({"trained": is_trained, **effect._asdict()})
        if effect.made > effect.mended:
            raise _DoesHarm

    # Matching alone mends the findings and little else. A word's finding cannot be trained on.
    for train in [False] if hunt.is_about_words else [True, False]:
        with suppress(_DoesHarm):
            return refit(project, examples, progress, train=train, vet=partial(vet, train)), tried
    return None, tried


def _on_calibration_sample(scheme: Scheme, before: Scores, after: Scores) -> Effect:
    """It was drawn at random, and neither model has learnt from it."""
    numbers = []
    for sentence in filter(is_trusted, scheme.project.sentences.filter(held_out=True).exclude(origin="")):
        rows = (before.rows(sentence.pk) or (), after.rows(sentence.pk) or (), sentence.labels or ())
        for old, new, truth in zip(*rows, strict=False):
            labels = map(scheme.label, (int(before.code[old]), int(after.code[new]), truth))
            numbers.append([label.number if label else NOTHING for label in labels])
    return Effect.of(*np.array(numbers, dtype=np.int64).reshape(-1, 3).T)


def _report(findings: list[ClaimedError], before: list[Verdict], after: list[Verdict]) -> dict[str, Any]:
    """Of the findings added and those held back: how many were and are confident errors, and are right."""
    report = {
        part: dict.fromkeys(["count", "before", "after", "mended", "right_before", "right"], 0)
        for part in ("added", "held")
    }
    for claim, old, new in zip(findings, before, after, strict=True):
        counts, is_sure = report["held" if claim.step.held_back else "added"], claim.hunt.is_sure
        counts["count"] += 1
        counts["before"] += is_sure(old)
        counts["after"] += is_sure(new)
        counts["mended"] += is_sure(old) and not is_sure(new)
        counts["right_before"] += fold(old.label) == fold(claim.step.label)
        counts["right"] += fold(new.label) == fold(claim.step.label)
    return report
