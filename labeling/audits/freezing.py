"""The two ends of an audit: freezing what it is about, and accepting that once it has passed."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import astuple
from itertools import islice, pairwise

import numpy as np
from django.db.models import Q, QuerySet

from corpus import storage
from corpus.models import Origin, Project, Sentence
from corpus.schemes import scheme_of
from inference.examples import is_trusted
from inference.models import Model
from inference.scores import Scores
from jobs.progress import Progress
from labeling.audits.auditing import evaluate
from labeling.core.betting import draw
from labeling.core.claims import SPANS, WORDS, Claim, Test, tally, total
from labeling.counts import forget_counts
from labeling.locking import locked
from labeling.models import Audit, Draw, Promise, Purpose
from labeling.queue.leasing import PROMISED, replace_tickets, tickets_for

ACCEPTED_AT_ONCE = 500


def acceptable(project: Project) -> QuerySet[Sentence]:
    """What an audit would cover. Earlier accepted labels are included, so one certificate covers all."""
    unread = project.sentences.filter(origin__in=["", Origin.MODEL], needs_person=False)
    return unread.exclude(ticket__purpose=Purpose.ASSIGNED)


def at_stake(project: Project) -> QuerySet[Sentence]:
    """What an audit would spare people."""
    return acceptable(project).filter(origin="")


def only_people_can_finish(project: Project) -> bool:
    """Whether an audit has passed, and what is left is in dispute or with a person."""
    return project.sentences.filter(origin=Origin.MODEL).exists() and not at_stake(project).exists()


def units_of(project: Project) -> list[str]:
    return [WORDS, SPANS] if project.spans else [WORDS]


def human_tallies(
    project: Project, trust_imports: bool, leave_out: Collection[int] = ()
) -> dict[str, Counter[int]]:
    origins = [Origin.HUMAN, Origin.IMPORTED] if trust_imports else [Origin.HUMAN]
    rows = project.sentences.filter(origin__in=origins).values_list(
        "id", "labels", "origin", "sources", named=True
    )
    labelled = [row.labels for row in rows if is_trusted(row) and row.id not in leave_out]
    background = scheme_of(project).background_code
    return {unit: tally(labelled, background, unit) for unit in units_of(project)}


def sentences_of(ids: np.ndarray, starts: np.ndarray, codes: np.ndarray) -> Iterator[tuple[int, list[int]]]:
    for sentence_id, (start, end) in zip(ids.tolist(), pairwise(starts.tolist()), strict=True):
        yield sentence_id, codes[start:end].tolist()


def frozen_sentences(audit: Audit) -> dict[int, list[int]]:
    with np.load(storage.fetch(audit.path)) as frozen:
        return dict(sentences_of(frozen["ids"], frozen["starts"], frozen["codes"]))


def freeze(
    project: Project, model: Model, scores: Scores, claims: Sequence[Claim], bets: Sequence[tuple[float, ...]]
) -> Audit:
    """Fix the labels to accept, the tests and the draws, and queue the draws. The caller holds the lock."""
    # Their holders have seen the predictions, so these are left to them.
    project.tickets.filter(holder=None).exclude(PROMISED).delete()
    forget_counts(project)
    acceptable(project).filter(ticket__isnull=False).update(origin="", labels=[], needs_person=True)
    # The next certificate rests on this audit alone, so what it leaves out loses an earlier one's labels.
    is_left_out = Q(needs_person=True) | Q(ticket__isnull=False)
    project.sentences.filter(is_left_out, origin=Origin.MODEL).update(origin="", labels=[])
    pool = scores.take(list(acceptable(project).values_list("pk", flat=True)))
    scheme = scheme_of(project)
    promise, background = Promise.of(project), scheme.background_code
    predicted = list(sentences_of(pool.ids, pool.starts, pool.code))
    human = human_tallies(project, promise.trust_imports)
    accepted = {unit: tally((codes for _, codes in predicted), background, unit) for unit in human}
    tests = [
        Test(claim, len(pool.code), total(human[claim.unit], claim), total(accepted[claim.unit], claim), bet)
        for claim, bet in zip(claims, bets, strict=True)
    ]
    attempt = project.audits.count() + 1
    audit = project.audits.create(
        attempt=attempt,
        model={"version": model.version, "encoder": model.encoder_title},
        # Nobody can know the seed before the labels are frozen, and a simulation repeats exactly.
        seed=hashlib.sha256(f"{project.seed}:{attempt}:".encode() + pool.probability.tobytes()).hexdigest(),
        alpha=promise.alpha,
        delta=promise.delta,
        trust_imports=promise.trust_imports,
        background=background,
        codes=scheme.codes,
        frozen_tests=[astuple(test) for test in tests],
        tallies=[
            [unit, label, human[unit][label], accepted[unit][label]]
            for unit in human
            for label in sorted(human[unit] | accepted[unit])
        ],
    )
    audit.path.parent.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(audit.path, ids=pool.ids, starts=pool.starts, codes=pool.code)
    storage.keep(audit.path)
    drawn = [predicted[position] for position in draw(audit.seed, pool.sizes)]
    Draw.objects.bulk_create(
        Draw(audit=audit, number=number, sentence_id=sentence_id, predicted=codes)
        for number, (sentence_id, codes) in enumerate(drawn)
    )
    replace_tickets(project, tickets_for(dict(drawn), Purpose.AUDIT))
    # A sentence skipped earlier is asked again: a draw must reach someone, or it would block the run.
    for sentence in Sentence.objects.filter(draws__audit=audit, skips__isnull=False).distinct():
        sentence.skips.all().delete()
    evaluate(audit)
    return audit


def accept(audit: Audit, progress: Progress) -> None:
    """Write a passed audit's labels wherever no person has given their own."""
    project, passed = audit.project, Audit.objects.filter(pk=audit.pk, state=Audit.State.PASSED)
    frozen = frozen_sentences(audit)
    remaining = iter(frozen.items())
    for done in range(0, len(frozen), ACCEPTED_AT_ONCE):
        progress("Accepting the model's labels", done, len(frozen))
        with locked(project):
            if not passed.exists():
                return
            for sentence_id, codes in islice(remaining, ACCEPTED_AT_ONCE):
                undecided = Sentence.objects.filter(pk=sentence_id, origin__in=["", Origin.MODEL])
                undecided.update(labels=codes, origin=Origin.MODEL)
            forget_counts(project)
    passed.update(state=Audit.State.ACCEPTED)
