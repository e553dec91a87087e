"""Workers who go through the same functions as the pages."""

from crowd import visits
from crowd.models import Source, Stage
from discovery import hunters, steps, voting
from discovery.cases import case_of, claimed_case
from inference.outside import Case
from tests.discovery.spam import TRUTH


def arrive(hunt, name="", network=""):
    """A worker who has got past the practice and the first questions."""
    hunter = hunters.admit(hunt, visits.Arrival(Source.PROLIFIC if name else Source.LINK, name, network))
    for stage in (Stage.PRACTICE, Stage.BACKGROUND):
        visits.advance(hunter.worker, stage)
    return hunter


def write(hunter, text):
    step = steps.next_step(hunter)
    steps.answer(step, "modify", Case(text))
    return step


def work(hunter, action=None):
    """Answer every step: truthfully, or always with `action`."""
    while step := steps.next_step(hunter):
        is_error = TRUTH[case_of(hunter.hunt, step.candidate).text] != "spam"
        steps.answer(step, action or ("identify" if is_error else "reject"))


def vote(hunter, label=None):
    """Cast every vote: truthfully, or always for `label`. Texts that people wrote are ham."""
    while ballot := voting.next_vote(hunter):
        hunt = hunter.hunt
        case = claimed_case(hunt, ballot.step) if ballot.step else case_of(hunt, ballot.candidate)
        voting.cast(ballot, TRUTH.get(case.text, "ham") if label is None else label)


def leave(hunter):
    visits.advance(hunter.worker, Stage.WORK)
    voting.finish_visit(hunter, {})
