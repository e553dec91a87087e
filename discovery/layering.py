"""The correction layer that a fix puts over an outside model. For workers and commands only."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from discovery.cases import case_of
from discovery.core.correction import cutoff, margins
from discovery.core.features import table_vectors
from discovery.findings import Claim
from discovery.models import Action, Hunt, Status, Step
from discovery.targets import embed
from inference.outside import Case, Verdict
from jobs.errors import Refusal
from jobs.progress import Progress

SAMPLE = 2000
DOUBTED_CONFIDENCE = 0.5
Layer = dict[str, Any]


def build_layer(hunt: Hunt, support: list[Claim], progress: Progress) -> Layer:
    """It is calibrated on candidates that nobody has tried or labelled, so never on a finding."""
    checked = hunt.steps.filter(kind=Step.Kind.REAL, hunter__is_caught=False, candidate__isnull=False)
    right = checked.filter(action=Action.REJECT) | checked.filter(
        action=Action.IDENTIFY, status=Status.DISMISSED
    )
    layer = {
        "errors": [claim.case.to_json() | {"label": claim.step.label} for claim in support],
        "rights": [case.to_json() for case in _cases(hunt, pk__in=right.values("candidate"))]
        + [original.to_json() for claim in support if (original := claim.original)],
    }
    ordinary = _cases(hunt, steps=None, sentence__origin="")
    return layer | {"cutoff": cutoff(_margins(hunt, layer, ordinary, progress)), "calibration": len(ordinary)}


def latest_layer(hunt: Hunt) -> Layer:
    fix = hunt.fixes.order_by("-pk").first()
    if fix is None or fix.layer is None:
        raise Refusal(f"Hunt {hunt.pk} has no correction layer. Its Fix page makes one for an outside model.")
    return dict(fix.layer)


def corrected(
    hunt: Hunt, layer: Layer, cases: Sequence[Case], verdicts: Sequence[Verdict], progress: Progress
) -> list[Verdict]:
    """A finding itself gets its true label. What resembles one keeps its label and loses its confidence."""
    true_labels = {(error["text"], Case.from_json(error).span): error["label"] for error in layer["errors"]}
    sure = [index for index, verdict in enumerate(verdicts) if hunt.is_sure(verdict)]
    result = list(verdicts)
    for index, margin in zip(sure, _margins(hunt, layer, [cases[i] for i in sure], progress), strict=True):
        if label := true_labels.get((cases[index].text, cases[index].span)):
            result[index] = Verdict(label, 1.0)
        elif layer["cutoff"] is not None and margin > layer["cutoff"]:
            result[index] = Verdict(verdicts[index].label, min(DOUBTED_CONFIDENCE, hunt.threshold))
    return result


def _cases(hunt: Hunt, **filters: Any) -> list[Case]:
    chosen = (
        hunt.candidates.filter(**filters).select_related("sentence__document").order_by("sentence__lot", "pk")
    )
    return [case_of(hunt, candidate) for candidate in chosen[:SAMPLE]]


def _margins(hunt: Hunt, layer: Layer, cases: list[Case], progress: Progress) -> np.ndarray:
    errors, rights = ([Case.from_json(stored) for stored in layer[part]] for part in ("errors", "rights"))
    everything = cases + errors + rights
    if hunt.columns:
        vectors = table_vectors(
            [case.row or {} for case in _cases(hunt)], [case.row or {} for case in everything]
        )
    else:
        vectors = embed(hunt, everything, progress)
    return margins(*np.split(vectors, [len(cases), len(cases) + len(errors)]))
