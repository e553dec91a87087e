"""One sentence's history, oldest first."""

from dataclasses import dataclass
from datetime import datetime

from django.contrib.auth.models import User

from corpus.codes import Codes
from corpus.models import Sentence
from corpus.tasks import Scheme
from labeling.models import FROM_FILES, Answer, Purpose, Ticket
from labeling.queue.blindness import Blinds

DEEDS = {
    Purpose.CORRECTION: "corrected it",
    Purpose.CALIBRATION: "labelled it blind",
    Purpose.REPEAT: "labelled it again, as a check",
    Purpose.AUDIT: "labelled it blind, for the audit",
    Purpose.BATCH: "labelled it blind, to measure its batch",
    Purpose.SECOND: "gave a second opinion, blind",
    Purpose.BULK: "labelled it from a search or a term list",
    Purpose.GOLD: "answered it as a gold check",
    Purpose.ADJUDICATION: "settled the dispute",
    Purpose.COMBINED: "settled the dispute, weighed by reliability",
}


@dataclass(frozen=True)
class Event:
    who: str
    what: str
    at: datetime | None
    codes: Codes
    prediction_shown: bool = False
    withdrawn_at: datetime | None = None


def timeline(scheme: Scheme, sentence: Sentence, reviewer: User) -> list[Event] | None:
    """None while the reviewer could still be asked for a blind or independent answer to it."""
    is_voted_on = Ticket.objects.filter(sentence=sentence, slot__gt=0, is_disputed=False).exists()
    blinds = Blinds(sentence.project, reviewer)
    if is_voted_on or blinds.hide_labels(sentence):
        return None
    answers = list(sentence.answers.select_related("user").order_by("pk"))
    events = []
    if sentence.imported_labels:
        events.append(
            Event(
                sentence.document.file.name,
                "brought these labels",
                None,
                scheme.today(sentence.imported_labels),
            )
        )
    elif sentence.accepted and not blinds.is_auditing:
        events.append(Event("The model", "gave these labels, and an audit passed", None, sentence.accepted))
    return events + [_answered(scheme, answer) for answer in answers]


def _answered(scheme: Scheme, answer: Answer) -> Event:
    who = "The votes" if answer.purpose == Purpose.COMBINED else str(answer.user or answer.file or "Someone")
    what = DEEDS.get(Purpose(answer.purpose), "labelled it")
    if answer.batch in FROM_FILES:
        what = "labelled it in another tool" if answer.user else "brought these labels"
    return Event(
        who,
        what,
        answer.created_at,
        scheme.today(answer.labels),
        answer.prediction_shown,
        answer.withdrawn_at,
    )
