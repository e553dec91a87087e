"""Taking answers back, and working out their sentences' labels again from the rest."""

from datetime import datetime

from django.contrib.auth.models import User
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from corpus.models import Origin, Project, Sentence
from corpus.scheme import Scheme
from corpus.schemes import scheme_of
from jobs.models import Lane
from jobs.progress import Progress, silent
from jobs.queue import enqueue
from labeling.answers import settling
from labeling.audits import auditing
from labeling.locking import locked
from labeling.models import (
    IMPORTED_BATCH,
    MEASURING,
    Answer,
    Audit,
    Draw,
    GoldCheck,
    Purpose,
    Teamwork,
    Ticket,
)

# Each batch is one short transaction, so that annotators can save in between.
AT_ONCE = 200
WITHDRAWING = "Withdrawing one person's work"


def withdraw_answers(project: Project, answers: QuerySet[Answer], progress: Progress = silent) -> int:
    """Strike answers out, and give their sentences the labels that they would have had without them."""
    answers = answers.filter(project=project, withdrawn_at=None)
    ids, count = sorted(set(answers.values_list("sentence", flat=True))), 0
    for first in range(0, len(ids), AT_ONCE):
        progress("Withdrawing answers", first, len(ids))
        with locked(project):
            scheme, teamwork, now = scheme_of(project), Teamwork.of(project), timezone.now()
            chosen = answers.filter(sentence__in=ids[first : first + AT_ONCE])
            deciding = chosen.exclude(purpose__in=MEASURING)
            if bear_on_the_audit(project, chosen):
                auditing.withdraw(project)
            changed = project.sentences.filter(pk__in=list(deciding.values_list("sentence", flat=True)))
            count += chosen.update(withdrawn_at=now, is_open=False)
            for sentence in changed.select_related("gold_check").prefetch_related("answers"):
                _derive_again(project, scheme, teamwork, sentence, now)
            project.revise()
    settling.weigh_votes_soon(project)
    return count


def bear_on_the_audit(project: Project, answers: QuerySet[Answer]) -> bool:
    """An audit that has passed rests only on the draws that it reached."""
    counts = Q(audit__state=Audit.State.RUNNING) | Q(number__lt=F("audit__run"))
    draws = Draw.objects.filter(counts, audit__in=auditing.in_force(project))
    drawn = answers.filter(sentence__in=draws.values("sentence"))
    return drawn.exclude(purpose__in=[*MEASURING, Purpose.BULK]).exists()


def people_of(project: Project) -> QuerySet[User]:
    return User.objects.filter(pk__in=project.answers.values("user"))


def start_withdrawal(project: Project, user_id: int) -> None:
    enqueue(
        "labeling.answers.withdrawing.withdraw_person",
        {"project_id": project.pk, "user_id": user_id},
        title=WITHDRAWING,
        lane=Lane.FILES,
        subject=project.subject,
        key=f"withdraw:{project.pk}:{user_id}",
    )


def withdraw_person(project_id: int, user_id: int, progress: Progress) -> None:
    """The job that takes all of one person's work out of a project."""
    project = Project.objects.get(pk=project_id)
    withdraw_answers(project, project.answers.filter(user=user_id), progress)


def _derive_again(
    project: Project, scheme: Scheme, teamwork: Teamwork, sentence: Sentence, withdrawn_at: datetime
) -> None:
    answers = sorted(sentence.answers.all(), key=lambda answer: answer.pk)
    deciding = [one for one in answers if one.purpose not in MEASURING]
    fallen = _fallen_with(deciding, withdrawn_at)
    Answer.objects.filter(pk__in=fallen).update(withdrawn_at=withdrawn_at)
    live = [one for one in deciding if one.withdrawn_at is None and one.pk not in fallen]
    first = None if _undoes_the_import(answers) else answers[0]
    # A file's own labels stand for the answers that came with it.
    if first and first.before:
        live = [one for one in live if one.batch != IMPORTED_BATCH]
    votes: list[Answer] = []
    while live and live[-1].is_vote:
        votes.append(live.pop())

    labels = sentence.labels
    Ticket.objects.filter(sentence=sentence, slot__gt=0).delete()
    Ticket.objects.filter(sentence=sentence, purpose__in=MEASURING, holder=None).delete()
    if live:
        was_read = any(one.purpose != Purpose.BULK for one in live)
        codes = scheme.today(_standing_after(sentence, live[-1]))
        settling.write_labels(project, sentence, codes, settling.origin_of(was_read))
    else:
        _restore(project, scheme, sentence, first)
    _vote_again(project, scheme, teamwork, sentence, votes)
    if hasattr(sentence, "gold_check") and Sentence.objects.get(pk=sentence.pk).labels != labels:
        GoldCheck.objects.filter(sentence=sentence).delete()  # nobody has vouched for the new labels


def _undoes_the_import(answers: list[Answer]) -> bool:
    """Whether the file's labels were only the agreement of people, one of whom has now been withdrawn."""
    imported = [one for one in answers if one.batch == IMPORTED_BATCH]
    agreed = all(one.before and one.labels == one.before["labels"] for one in imported)
    return agreed and any(one.withdrawn_at for one in imported)


def _fallen_with(answers: list[Answer], withdrawn_at: datetime) -> list[int]:
    """What the votes settled by themselves, and rules that only added to a withdrawn answer's labels."""
    fallen, is_undermined = [], False
    for answer in answers:
        if answer.withdrawn_at:
            is_undermined |= answer.withdrawn_at == withdrawn_at
        elif answer.purpose == Purpose.COMBINED:
            fallen.append(answer.pk)
        elif answer.purpose == Purpose.BULK:
            fallen += [answer.pk] * (is_undermined and len(answer.labels) > 1)
        elif not answer.is_vote:
            is_undermined = False
    return fallen


def _standing_after(sentence: Sentence, answer: Answer) -> list[int]:
    """A second opinion only chooses between the model's labels and the first person's."""
    if answer.purpose != Purpose.SECOND:
        return answer.labels
    draws = sentence.draws.filter(first__isnull=False, first__withdrawn_at=None).order_by("pk")
    return draws.values_list("truth", flat=True).last() or answer.labels


def _restore(project: Project, scheme: Scheme, sentence: Sentence, first: Answer | None) -> None:
    """Put back what an import or a passed audit had given it, or else nothing."""
    row, before = Sentence.objects.filter(pk=sentence.pk), first.before if first else None
    if first and before and before["origin"] == Origin.MODEL:
        accepted = project.audits.filter(state=Audit.State.ACCEPTED, created_at__lt=first.created_at)
        before = before if accepted.exists() else None
    if before is None:
        row.update(labels=[], origin="", sources=None, needs_person=False)
        return
    codes = scheme.today(before["labels"])
    settling.write_labels(project, sentence, codes, before["origin"] or Origin.IMPORTED)
    if sources := before["sources"]:
        row.update(sources=sources + [Origin.IMPORTED] * (len(codes) - len(sources)))


def _vote_again(
    project: Project, scheme: Scheme, teamwork: Teamwork, sentence: Sentence, votes: list[Answer]
) -> None:
    """First the independent votes, and then any objections to what those settle."""
    sentence.answers.update(is_open=False)
    for is_objection in (False, True):
        if ids := [vote.pk for vote in votes if (vote.purpose == Purpose.CORRECTION) == is_objection]:
            Answer.objects.filter(pk__in=ids).update(is_open=True)
            sentence.refresh_from_db(fields=["origin"])
            if is_objection and settling.is_decided(sentence):
                settling.hear_objection(project, sentence)
            else:
                settling.count_votes(project, scheme, teamwork, sentence, settling.purpose_of_vote(sentence))
