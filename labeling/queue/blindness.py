"""Keeping blind answers blind: what Browse must hide, and what no rule or model's advice may touch."""

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q

from corpus.access import is_reviewer
from corpus.models import Origin, Project, Sentence
from labeling.models import BLIND, Answer, GoldCheck, Purpose, Ticket, is_auditing


class Blinds:
    def __init__(self, project: Project, user: User | None = None) -> None:
        """Gold checks are shown only to a `user` who reviews."""
        self.is_auditing = is_auditing(project)
        asked = project.tickets.filter(purpose__in=BLIND, is_spent=False)
        asked = asked.filter(~Q(sentence__origin="") | Q(purpose=Purpose.BATCH))
        self.asked_again = set(asked.exclude(purpose=Purpose.GOLD).values_list("sentence_id", flat=True))
        gold = set(project.gold_checks.values_list("sentence_id", flat=True))
        self.hidden_gold = gold if gold and not (user and is_reviewer(project, user)) else set()
        self.asked_again |= self.hidden_gold

    def hide_prediction(self, sentence: Sentence) -> bool:
        """In an audit even on answered draws, or people could change their answers to match."""
        return (
            self.is_auditing or sentence.pk in self.asked_again or (sentence.held_out and not sentence.origin)
        )

    def hide_labels(self, sentence: Sentence) -> bool:
        return sentence.pk in self.asked_again or (self.is_auditing and sentence.origin == Origin.MODEL)


def is_protected(sentence: str = "") -> Q:
    """The calibration sample, audits' draws, gold checks and open votes must stay people's own judgement.

    `sentence` is the path to the sentence, such as "sentence__".
    """
    return Q(**{f"{sentence}held_out": True}) | is_under_check(sentence)


def is_under_check(sentence: str = "") -> Q:
    """Those of them that not even a reviewer may correct on the model's advice."""
    own = {"sentence": OuterRef(f"{sentence}pk")}
    return Q(
        Exists(Answer.objects.filter(purpose=Purpose.AUDIT, withdrawn_at=None, **own))
        | Exists(GoldCheck.objects.filter(**own))
        | Exists(Ticket.objects.filter(Q(slot__gt=0) | Q(purpose__in=BLIND), **own))
    )
