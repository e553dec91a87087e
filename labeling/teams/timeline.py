"""One sentence's history, oldest first."""

from dataclasses import dataclass
from datetime import datetime

from django.contrib.auth.models import User

from corpus.models import Origin, Sentence
from corpus.scheme import Codes, Scheme
from labeling.models import IMPORTED_BATCH, Answer, Audit, Purpose, Ticket
from labeling.queue.blindness import Blinds

DEEDS = {
    Purpose.CORRECTION: "corrected it",
    Purpose.CALIBRATION: "labelled it blind",
    Purpose.REPEAT: "labelled it again, as a check",
    Purpose.AUDIT: "labelled it blind, for the audit",
    Purpose.SECOND: "gave a second opinion, for the audit",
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
    before = answers[0].before if answers else None
    if before and not (blinds.is_auditing and before["origin"] == Origin.MODEL):
        events.append(_first_labels(scheme, sentence, before["origin"], before["labels"]))
    events += [_answered(scheme, answer) for answer in answers]
    if sentence.origin == Origin.MODEL or (sentence.labels and not answers):
        events.append(_first_labels(scheme, sentence, sentence.origin, sentence.labels))
    return events


def _first_labels(scheme: Scheme, sentence: Sentence, origin: str, codes: Codes) -> Event:
    if origin != Origin.MODEL:
        return Event(sentence.document.file.name, "brought these labels", None, scheme.today(codes))
    audit = sentence.project.audits.exclude(state=Audit.State.FAILED).order_by("attempt").last()
    return Event(
        "The model",
        "gave these labels, and an audit passed",
        audit.created_at if audit else None,
        scheme.today(codes),
    )


def _answered(scheme: Scheme, answer: Answer) -> Event:
    who = "The votes" if answer.purpose == Purpose.COMBINED else str(answer.user or "Someone")
    what = (
        "labelled it in another tool"
        if answer.batch == IMPORTED_BATCH
        else DEEDS.get(Purpose(answer.purpose), "labelled it")
    )
    return Event(
        who,
        what,
        answer.created_at,
        scheme.today(answer.labels),
        answer.prediction_shown,
        answer.withdrawn_at,
    )
