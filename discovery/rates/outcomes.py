"""What people have shown about each candidate itself, whichever step showed it."""

from enum import Enum
from typing import NamedTuple

from discovery.models import Action, Candidate, ClaimStatus, Hunt


class Standing(Enum):
    UNANSWERED = "unanswered"
    CLAIMED = "claimed"
    RIGHT = "right"
    WRONG = "wrong"


class Outcome(NamedTuple):
    standing: Standing = Standing.UNANSWERED
    label: str = ""  # the true one, where a step has named it


def outcomes_of(hunt: Hunt) -> dict[int, Outcome]:
    """By number. A rejection or an edit says that the model was right, unless it is known to be wrong."""
    outcomes: dict[int, Outcome] = {}
    answered = hunt.steps.exclude(candidate=None).exclude(action="")
    fields = ("candidate__number", "candidate__known", "taken", "action", "status", "already_wrong", "label")
    for number, known, taken, action, status, already_wrong, label in answered.values_list(*fields):
        is_claim = action == Action.IDENTIFY
        if status == ClaimStatus.CONFIRMED and (is_claim or already_wrong):
            outcomes[number] = Outcome(Standing.WRONG, label)
        elif taken is None:  # a known item, the practice, or the work of someone who was stopped
            continue
        elif is_claim and status == ClaimStatus.PENDING:
            outcomes.setdefault(number, Outcome(Standing.CLAIMED))
        else:
            is_missed = not is_claim and known == Candidate.Known.ERROR
            outcomes.setdefault(number, Outcome(Standing.WRONG if is_missed else Standing.RIGHT))
    return outcomes


def answer_count(hunt: Hunt) -> int:
    """The settled candidates and the confirmed edits, by which a fix is seen to be out of date."""
    settled = sum(outcome.standing != Standing.CLAIMED for outcome in outcomes_of(hunt).values())
    return settled + hunt.steps.filter(action=Action.MODIFY, status=ClaimStatus.CONFIRMED).count()
