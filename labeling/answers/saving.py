"""What a person does with a sentence: answer it or skip it."""

from dataclasses import dataclass

from django.contrib.auth.models import User

from corpus.api import BadField
from corpus.models import Project, Sentence
from corpus.prepared import Prepared, Slot
from corpus.schemes import scheme_of
from labeling.answers import settling
from labeling.answers.settling import weigh_votes_soon
from labeling.answers.situation import Situation
from labeling.audits import auditing
from labeling.locking import locked
from labeling.models import BLIND, MEASURING, Answer, Purpose, Skip, Teamwork, Ticket
from labeling.queue.blindness import Blinds
from labeling.queue.gold import sometimes_ask_gold
from labeling.queue.pacing import Standing, keep_moving

_WITH_ITS_TICKET = Prepared(
    lambda: (
        Sentence.objects.select_related("ticket", "project__teamwork")
        .defer("project__guidelines")
        .filter(pk=Slot("pk"), project=Slot("project"))
    )
)
# Answers that can bear on a running audit.
_AUDITED = (Purpose.AUDIT, Purpose.SECOND, Purpose.CORRECTION)


def submit(
    project: Project,
    user: User,
    sentence: Sentence,
    codes: list[int],
    replace: bool = False,
    seconds: float | None = None,
) -> bool:
    """Store an answer, and say whether it was new. Sending the same labels again changes nothing."""
    with locked(project):
        submission = Submission(Standing(project), user, read_sentence(project, sentence.pk), codes)
        stored = submission.store(replace, seconds)
    if stored:
        keep_moving(project)
    return stored


def read_sentence(project: Project, sentence_id: int) -> Sentence:
    if sentence := _WITH_ITS_TICKET.first(pk=sentence_id, project=project.pk):
        return sentence
    raise BadField("sentence", "This project has no such sentence.")


@dataclass
class Submission:
    """One answer on its way in. `sentence` comes from `read_sentence`, with the project locked."""

    standing: Standing
    user: User
    sentence: Sentence
    codes: list[int]
    sees_guesses: bool = True

    def __post_init__(self) -> None:
        self.project = self.standing.project
        self.situation = Situation(self.project, self.user, self.sentence)

    def store(self, replace: bool, seconds: float | None) -> bool:
        situation = self.situation
        if situation.repeats_itself(self.codes, replace):
            return False
        purpose, is_vote = situation.part(replace)
        is_blind = (
            purpose in BLIND
            or not self.sees_guesses
            or (not situation.holds_it and Blinds(self.project).hide_prediction(self.sentence))
        )
        answer = Answer.objects.create(
            project=self.project,
            sentence=self.sentence,
            user=self.user,
            labels=self.codes,
            purpose=purpose,
            prediction_shown=not is_blind and self.standing.model is not None,
            seconds=seconds,
            is_vote=is_vote,
            is_open=is_vote,
            before=settling.snapshot(self.sentence),
        )
        self._apply(answer)
        self.standing.count(answer)
        if situation.teamwork and situation.holds_it and purpose != Purpose.GOLD:
            sometimes_ask_gold(situation.teamwork, self.user)
        return True

    def _apply(self, answer: Answer) -> None:
        project, sentence = self.project, self.sentence
        if answer.is_vote:
            self._vote(answer)
        elif answer.purpose == Purpose.ADJUDICATION:
            settling.conclude(project, sentence, answer, list(self.codes))
        else:
            if self.situation.answers_the_ticket:
                Ticket.objects.filter(sentence=sentence).delete()
            if answer.purpose not in MEASURING:
                codes = auditing.weigh(project, answer) if answer.purpose in _AUDITED else self.codes
                settling.write_labels(project, sentence, list(codes))

    def _vote(self, answer: Answer) -> None:
        project, sentence = self.project, self.sentence
        teamwork = self.situation.teamwork or Teamwork(project=project)
        if answer.purpose == Purpose.CORRECTION and self.situation.is_decided:
            settling.hear_objection(project, sentence)
        elif settling.count_votes(project, scheme_of(project), teamwork, sentence, answer.purpose):
            answer.is_open = False
            return
        weigh_votes_soon(project)


def skip(project: Project, user: User, sentence: Sentence) -> None:
    """Pass a sentence on to other people."""
    with locked(project):
        held = Ticket.objects.filter(sentence=sentence, holder=user)
        # These were for this person alone. An assignment left in the queue would wait for ever.
        personal = held.filter(purpose__in=[Purpose.GOLD, Purpose.ASSIGNED], slot=0)
        if personal.delete()[0] or held.update(holder=None, expires_at=None):
            Skip.objects.get_or_create(sentence=sentence, user=user)
            auditing.weigh_skip(project, sentence)
    keep_moving(project)
