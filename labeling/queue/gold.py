"""Gold checks: sentences with trusted labels, which annotators are asked blind to measure their accuracy."""

import random

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from corpus.access import is_reviewer
from corpus.models import Origin, Project, Role, Sentence
from corpus.scheme import Scheme
from jobs.errors import Refusal
from labeling.locking import locked
from labeling.models import FRONT_OF_QUEUE, Answer, GoldCheck, Purpose, Teamwork, Ticket

PICKED_AT_ONCE = 20
# Behind the shared sentences that wait for a second person, a check might never be reached.
BEFORE_EVERYTHING = FRONT_OF_QUEUE - 1


def set_gold(project: Project, sentence: Sentence, is_gold: bool) -> None:
    with locked(project):
        if not is_gold:
            GoldCheck.objects.filter(sentence=sentence).delete()
            Ticket.objects.filter(sentence=sentence, purpose=Purpose.GOLD, holder=None).delete()
        elif _settled(project).filter(pk=sentence.pk).exists():
            Teamwork.objects.get_or_create(project=project)
            project.gold_checks.get_or_create(sentence=sentence)
        else:
            raise Refusal("A gold check needs settled labels, and cannot be an example in the guidelines.")


def pick_gold(project: Project) -> int:
    """Add gold checks at random from what reviewers labelled or settled, and from imported labels."""
    reviewers = project.members.exclude(role=Role.ANNOTATOR).values("user")
    theirs = project.answers.filter(Q(user__in=reviewers) | Q(user__is_superuser=True), withdrawn_at=None)
    by_hand = theirs.exclude(purpose__in=[Purpose.BULK, Purpose.GOLD]).values("sentence")
    trusted = _settled(project).filter(
        Q(pk__in=by_hand) | Q(origin=Origin.IMPORTED, answers=None), gold_check=None
    )
    chosen = list(trusted.order_by("?")[:PICKED_AT_ONCE])
    for sentence in chosen:
        set_gold(project, sentence, True)
    return len(chosen)


def sometimes_ask_gold(teamwork: Teamwork, user: User) -> None:
    """Not of reviewers, who can see the checks' labels, and whose undo would overwrite them."""
    if random.random() < teamwork.gold_share and not is_reviewer(teamwork.project, user):
        ask_gold(teamwork.project, user)


def ask_gold(project: Project, user: User) -> None:
    """Put a check that this person has never seen at the front of their queue, if there is one."""
    seen = Answer.objects.filter(project=project, user=user).values("sentence")
    checks = _settled(project).filter(gold_check__isnull=False, ticket=None)
    if sentence := checks.exclude(Q(pk__in=seen) | Q(skips__user=user)).order_by("?").first():
        project.tickets.create(
            sentence=sentence, purpose=Purpose.GOLD, position=BEFORE_EVERYTHING, assignee=user
        )


def results(scheme: Scheme, sentence: Sentence) -> tuple[int, int]:
    """How many answers to this check were exactly right, and how many there were."""
    given = sentence.answers.filter(purpose=Purpose.GOLD, withdrawn_at=None).values_list("labels", flat=True)
    return sum(scheme.today(codes) == sentence.labels for codes in given), len(given)


def _settled(project: Project) -> QuerySet[Sentence]:
    people = project.sentences.filter(origin__in=[Origin.HUMAN, Origin.IMPORTED], sources__isnull=True)
    return people.filter(needs_person=False, size__gt=0, guideline_example=None)
