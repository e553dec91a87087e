"""What a person does with a sentence: answer it or skip it."""

from django.contrib.auth.models import User
from django.db import transaction

from corpus.models import Origin, Project, Sentence
from inference.models import current_model
from jobs.errors import Conflict
from labeling import auditing
from labeling.blindness import Blinds
from labeling.models import BLIND, Answer, Purpose, Skip, Ticket
from labeling.pacing import keep_moving


def submit(project: Project, user: User, sentence: Sentence, codes: list[int], replace: bool = False) -> bool:
    """Store an answer, and say whether it was new. Sending the same labels again changes nothing."""
    stored = _store(project, user, sentence, codes, replace)
    if stored:
        keep_moving(project)
    return stored


@transaction.atomic
def _store(project: Project, user: User, sentence: Sentence, codes: list[int], replace: bool) -> bool:
    sentence.refresh_from_db(fields=["labels", "origin", "needs_person"])
    is_decided = sentence.origin in (Origin.HUMAN, Origin.IMPORTED)
    ticket = Ticket.objects.filter(sentence=sentence).first()
    # Anyone but its holder came from another screen, which may have shown labels, so theirs is a correction.
    if ticket and ticket.purpose in BLIND and ticket.holder_id != user.pk:
        ticket = None if sentence.origin or ticket.purpose == Purpose.AUDIT else ticket
    if ticket is None and is_decided and not (replace and sentence.needs_person):
        if sentence.labels == codes and (sentence.origin == Origin.HUMAN or not replace):
            return False
        if not replace:
            if codes in list(sentence.answers.filter(user=user).values_list("labels", flat=True)):
                return False
            raise Conflict(
                f"This {project.unit} was already given other labels, in another tab or by someone else."
            )
    if ticket:
        purpose = ticket.purpose
        ticket.delete()
    else:
        purpose = Purpose.AUDIT if auditing.was_left_unanswered(sentence) else Purpose.CORRECTION
    blind = purpose in BLIND if ticket else Blinds(project).hide_prediction(sentence)
    shown = not blind and current_model(project) is not None
    answer = Answer.objects.create(
        project=project, sentence=sentence, user=user, labels=codes, purpose=purpose, prediction_shown=shown
    )
    if purpose != Purpose.REPEAT:
        Sentence.objects.filter(pk=sentence.pk).update(
            labels=auditing.weigh(project, answer), origin=Origin.HUMAN, sources=None, needs_person=False
        )
    return True


def skip(project: Project, user: User, sentence: Sentence) -> None:
    """Pass a sentence on to other people."""
    with transaction.atomic():
        if Ticket.objects.filter(sentence=sentence, holder=user).update(holder=None, expires_at=None):
            Skip.objects.get_or_create(sentence=sentence, user=user)
            auditing.weigh_skip(project, sentence)
    keep_moving(project)
