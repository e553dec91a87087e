"""What a model should be trained on next: the findings, their originals, and the texts most like them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from django.contrib.auth.models import User

from discovery.cases import case_of
from discovery.core.pool import highest
from discovery.findings import ClaimedError, findings_of
from discovery.hunts import pool_of
from discovery.models import Candidate, Hunt
from discovery.rates.outcomes import Outcome, Standing, outcomes_of
from inference.examples import is_trusted
from jobs.errors import Refusal
from labeling.queue.assigning import assign

SIMILAR_EACH = 3
MOST_SIMILAR = 3000


def _around(hunt: Hunt, findings: list[ClaimedError]) -> list[tuple[str, Candidate]]:
    """The originals, and then the nearest other candidates. An edit is placed where its original is."""
    sources = [claim.step.candidate for claim in findings if claim.step.candidate]
    around = [
        ("original", claim.step.candidate) for claim in findings if claim.is_written and claim.step.candidate
    ]
    embedding, numbers, similar = pool_of(hunt).embedding, [one.number for one in sources], set[int]()
    for number in numbers[: MOST_SIMILAR // SIMILAR_EACH]:
        likeness = embedding @ embedding[number]
        likeness[numbers] = -np.inf
        similar.update(int(row) for row in highest(likeness, SIMILAR_EACH) if likeness[row] > 0)
    chosen = hunt.candidates.filter(number__in=similar).select_related("sentence__document")
    return around + [("similar", candidate) for candidate in chosen.order_by("number")]


def entries(hunt: Hunt) -> Iterator[dict[str, Any]]:
    """Each case once, or once for each yes or no about it. The `label` is None until someone gives one."""
    findings, outcomes = findings_of(hunt), outcomes_of(hunt)
    rows: list[tuple[str, Any, str | None]] = [("finding", one.case, one.step.label) for one in findings]
    for role, candidate in _around(hunt, findings) if findings else ():
        standing, named = outcomes.get(candidate.number, Outcome())
        said = candidate.label or hunt.critical
        rows.append((role, case_of(hunt, candidate), said if standing == Standing.RIGHT else named))
    seen, kept = dict[tuple[str, object], set[str | None]](), []
    for role, case, label in rows:
        labels = seen.setdefault((case.text, case.span), set())
        if not labels or (label and label not in labels and hunt.survey.get("is_yes_or_no")):
            labels.add(label)
            kept.append(case.to_json() | {"label": label or None, "role": role})
    return iter(kept)


def send_to_labelling(hunt: Hunt, user: User) -> int:
    """Put those that people have not labelled in the project at the front of this person's queue.

    What hunters wrote is no part of the project, and stays out of it. Returns how many are now waiting.
    """
    if not (findings := findings_of(hunt)):
        raise Refusal("There is no finding yet, so there is nothing to label.")
    own = [claim.step.candidate for claim in findings if claim.step.candidate]
    sentences = [one.sentence for one in [*own, *(candidate for _, candidate in _around(hunt, findings))]]
    return assign(hunt.project, user, {sentence.pk for sentence in sentences if not is_trusted(sentence)})
