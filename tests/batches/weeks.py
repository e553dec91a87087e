"""Weekly files of a production model's predictions, with errors that the test has planted."""

from labeling.answers.saving import submit
from labeling.batches.measuring import measure
from labeling.models import Purpose
from labeling.queue.leasing import lease
from tests.labeling.audited import as_predicted, number, other
from tests.shortcuts import json_lines, run

SIZE = 100


def add_week(make_project, week):
    numbers = range(SIZE * week, SIZE * (week + 1))
    rows = [{"text": f"document {n}", "prediction": "ab"[n % 2], "confidence": 0.99} for n in numbers]
    project = make_project(rows, "ab", task="documents")
    project.model_kind = "imported"
    project.save(update_fields=["model_kind"])
    return project


def falls_in_week_two(sentence):
    """Every prediction of the first week is right, and half of the second's."""
    return (
        other(sentence) if number(sentence) >= SIZE and number(sentence) % 4 < 2 else as_predicted(sentence)
    )


def answer_checks(project, person, truth=as_predicted):
    """The batches' checks, and any second answers, which come first in the queue."""
    asked = project.tickets.filter(purpose__in=[Purpose.BATCH, Purpose.SECOND], sentence__skips=None)
    while asked.exists():
        (ticket,) = lease(project, person)
        submit(project, person, ticket.sentence, [truth(ticket.sentence)])
        if not asked.exists():
            measure(project)


def batches():
    return json_lines(run("batches", "test"))
