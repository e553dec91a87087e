"""What an answer counts as, given who sends it and where its sentence stands. Nothing here writes."""

from functools import cached_property
from typing import NamedTuple

from django.conf import settings
from django.contrib.auth.models import User
from django.utils import timezone

from corpus.access import is_reviewer
from corpus.models import Origin, Project, Sentence
from jobs.errors import Conflict
from labeling.answers import settling
from labeling.audits import auditing
from labeling.models import BLIND, MEASURING, Answer, Purpose, Teamwork, Ticket


class Part(NamedTuple):
    purpose: str
    is_vote: bool = False


class Situation:
    """One person and one sentence. `replace` means that they came back to it: by undo, or in the editor."""

    def __init__(self, project: Project, user: User, sentence: Sentence) -> None:
        self.project, self.user, self.sentence = project, user, sentence
        self.teamwork: Teamwork | None = getattr(sentence.project, "teamwork", None)
        self.ticket: Ticket | None = getattr(sentence, "ticket", None)
        self.holds_it = self.ticket is not None and self.ticket.holder_id == user.pk
        self.is_decided = settling.is_decided(sentence)
        self.is_shared = self.teamwork is not None and self.teamwork.votes_needed(sentence) > 1

    def part(self, replace: bool) -> Part:
        ticket = self.ticket
        if ticket and ticket.slot:
            return Part(Purpose.ADJUDICATION) if self._adjudicates(replace) else Part(ticket.purpose, True)
        if ticket and self.answers_the_ticket:
            return Part(ticket.purpose, self.is_shared and ticket.purpose not in (*MEASURING, Purpose.SECOND))
        if self._own_check:
            return Part(self._own_check.purpose)
        if not self.is_decided:
            return self._unasked()
        if not replace:
            raise Conflict(
                f"This {self.project.unit} was already given other labels, in another tab or by someone else."
            )
        return Part(Purpose.CORRECTION, self._outranks_an_annotator and not self._is_reviewer)

    def repeats_itself(self, codes: list[int], replace: bool) -> bool:
        """A save that was sent twice, or an editor that was closed with nothing changed."""
        sentence, ticket = self.sentence, self.ticket
        if self.holds_it:
            return False
        if ticket and ticket.slot:
            votes = [answer.labels for answer in self._own if answer.is_open]
            return not self._adjudicates(replace) and codes in (votes[-1:] if replace else votes)
        if not self.is_decided:
            return False
        if not replace and any(answer.labels == codes for answer in self._own):
            return True
        if self.answers_the_ticket or (ticket is None and replace and sentence.needs_person):
            return False
        if self._own_check:
            return self._own_check.labels == codes
        return sentence.labels == codes and (sentence.origin == Origin.HUMAN or not replace)

    @property
    def answers_the_ticket(self) -> bool:
        """Anyone but its holder may come from a screen that showed labels, which spoils a blind answer."""
        if self.ticket is None:
            return False
        if self.holds_it or self.ticket.purpose not in BLIND:
            return True
        # On a shared draw the other voters are blind, and a disagreement with them goes to a reviewer.
        return self.is_shared if self.ticket.purpose == Purpose.AUDIT else not self.sentence.origin

    def _adjudicates(self, replace: bool) -> bool:
        """A reviewer who is one of the voters only changes their vote, until they open the dispute."""
        if not (self.ticket and replace and self._is_reviewer):
            return False
        if self.ticket.is_disputed:
            return self.holds_it or not any(answer.is_open for answer in self._own)
        return not (self.holds_it or self._own)

    def _unasked(self) -> Part:
        """An undecided sentence, from the editor or after its ticket has gone."""
        if auditing.was_left_unanswered(self.sentence):
            return Part(Purpose.AUDIT, self.is_shared)
        if not self.is_shared or self._is_reviewer:
            return Part(Purpose.CORRECTION)
        return Part(settling.purpose_of_vote(self.sentence), True)

    @cached_property
    def _own_check(self) -> Answer | None:
        """The check that an annotator is going back to. They cannot know that it was one."""
        last = self._own[-1] if self._own else None
        if last is None or last.purpose not in MEASURING or self._is_reviewer:
            return None
        if last.purpose == Purpose.GOLD:
            return last if hasattr(self.sentence, "gold_check") else None
        # Browse shows a repeat's labels once it is answered, so a later change is a real correction.
        return last if timezone.now() - last.created_at < settings.LEASE_TIME else None

    @property
    def _outranks_an_annotator(self) -> bool:
        """Labels that several people or a reviewer settled are not one annotator's to overwrite."""
        is_settled = any(one.is_vote or one.purpose == Purpose.ADJUDICATION for one in self._earlier)
        return is_settled or hasattr(self.sentence, "gold_check")

    @cached_property
    def _earlier(self) -> list[Answer]:
        return list(self.sentence.answers.filter(withdrawn_at=None).order_by("pk"))

    @cached_property
    def _own(self) -> list[Answer]:
        return [answer for answer in self._earlier if answer.user_id == self.user.pk]

    @cached_property
    def _is_reviewer(self) -> bool:
        return is_reviewer(self.project, self.user)
