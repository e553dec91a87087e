"""The blind samples outside the audit: calibration, its repeats, and more of it when the text drifts."""

import numpy as np
from django.db.models import Count, Q

from corpus.models import Origin, Project, Sentence
from corpus.schemes import scheme_of
from inference.scores import Scores
from labeling.core.claims import PRECISION, Claim, compare
from labeling.core.drift import FEWEST, has_drifted
from labeling.models import Purpose, Ticket, undecided
from labeling.queue.leasing import has_colleague
from labeling.rounds.forecasting import Forecast, guesses_of, ids_of

REPEAT_SHARE = 0.1
# One person's repeat comes at least this many answers later, so that they do not just remember.
REPEAT_GAP = 100
FEWEST_REPEATS = 20
CALIBRATION_PER_DRIFTED_FILE = 60


def calibration_left(project: Project) -> list[int]:
    waiting = undecided(project).filter(held_out=True, needs_person=False, skips=None)
    return list(waiting.order_by("lot").values_list("pk", flat=True))


def repeats(project: Project) -> list[Ticket]:
    """Ask for a tenth of the calibration sample again, of someone else if there is anyone."""
    answers = project.answers.filter(withdrawn_at=None).order_by("pk")
    recent = list(answers.reverse().values_list("pk", flat=True)[:REPEAT_GAP])
    first = answers.filter(purpose=Purpose.CALIBRATION, is_vote=False, pk__lt=min(recent, default=0))
    repeated = set(answers.filter(purpose=Purpose.REPEAT).values_list("sentence_id", flat=True))
    chosen = list(first.values_list("sentence_id", "user_id"))[:: round(1 / REPEAT_SHARE)]
    others = {user: has_colleague(project, user) for user in {user for _, user in chosen}}
    return [
        Ticket(sentence_id=sentence, purpose=Purpose.REPEAT, not_for_id=user if others[user] else None)
        for sentence, user in chosen
        if sentence not in repeated
    ]


def disagreement(project: Project) -> float | None:
    """The share of marks on which a blind repeat differs from the labels that stand: one minus their F1."""
    answers = project.answers.filter(purpose=Purpose.REPEAT, sentence__origin=Origin.HUMAN, withdrawn_at=None)
    pairs = list(answers.values_list("labels", "sentence__labels"))
    if len(pairs) < FEWEST_REPEATS:
        return None
    scheme = scheme_of(project)
    differing = marks = 0
    for again, standing in pairs:
        codes = scheme.today(again)
        known = [now if code is None else code for code, now in zip(codes, standing, strict=True)]
        wrong, missed, right = compare(known, standing, scheme.background_code, Claim(PRECISION))
        differing, marks = differing + wrong + missed, marks + wrong + missed + 2 * right
    return differing / max(marks, 1)


def mend_drift(project: Project, forecast: Forecast) -> list[str]:
    """Name the files that the calibration sample does not resemble, and add a sample of each to it."""
    drifted = []
    sizes = project.files.annotate(
        waiting=Count("documents__sentences", filter=Q(documents__sentences__origin="")),
        calibrated=Count(
            "documents__sentences",
            filter=Q(documents__sentences__held_out=True) & ~Q(documents__sentences__origin=""),
        ),
    )
    for file in sizes.filter(waiting__gte=FEWEST, calibrated__lt=CALIBRATION_PER_DRIFTED_FILE):
        sentences = Sentence.objects.filter(document__file=file)
        waiting, sampled = sentences.filter(origin=""), sentences.filter(held_out=True)
        scores = forecast.fair_scores(ids_of(waiting))
        if has_drifted(_mean_distances(scores), _mean_distances(forecast.calibration)):
            drifted.append(file.name)
            extra = max(0, CALIBRATION_PER_DRIFTED_FILE - sampled.count())
            chosen = waiting.filter(held_out=False, ticket=None).order_by("lot").values_list("pk", flat=True)
            Sentence.objects.filter(pk__in=list(chosen[:extra])).update(held_out=True)
    return drifted


def _mean_distances(scores: Scores) -> np.ndarray:
    return guesses_of(scores).by_sentence(scores.distance) / scores.sizes
