"""What a person does with a sentence: answer it or skip it."""

from django.contrib.auth.models import User
from django.db import transaction

from corpus.models import Origin, Project, Sentence
from inference.models import current_model
from jobs.errors import Conflict
from labeling import auditing
from labeling.models import BLIND, Answer, Purpose, Skip, Ticket
from labeling.pacing import keep_moving
from labeling.queue import is_auditing


def hides_prediction(sentence: Sentence, during_audit: bool) -> bool:
    """Outside the queue too, nobody sees a prediction for what they may later have to label blind."""
    undecided = sentence.origin in ("", Origin.MODEL)
    return undecided and ((sentence.held_out and not sentence.origin) or during_audit)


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
    # Someone who reached a labelled sentence another way has seen its labels, so cannot answer it blind.
    if ticket and ticket.holder_id != user.pk and ticket.purpose in BLIND and sentence.origin:
        ticket = None
    if ticket is None and is_decided and not (replace and sentence.needs_person):
        if sentence.labels == codes and (sentence.origin == Origin.HUMAN or not replace):
            return False
        if not replace:
            if any(
                earlier == codes
                for earlier in sentence.answers.filter(user=user).values_list("labels", flat=True)
            ):
                return False
            raise Conflict(
                f"This {project.unit} was already given other labels, in another tab or by someone else."
            )
    if ticket:
        purpose = ticket.purpose
        ticket.delete()
    else:
        purpose = Purpose.AUDIT if auditing.was_left_unanswered(sentence) else Purpose.CORRECTION
    blind = purpose in BLIND if ticket else hides_prediction(sentence, is_auditing(project))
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
