"""Sets say less on text that is unlike the calibration sample, in `predict` and in a project."""

import io

import pytest
from django.core.management import call_command

from inference.kinds.memory.kind import fit
from inference.predict import project_predictions
from inference.store import scores_of
from labeling.batches.measuring import measure
from labeling.batches.models import FileBatch
from labeling.batches.opening import open_batches
from labeling.models import Purpose
from tests.shortcuts import json_lines
from tests.texts import nested_rows, topic_rows

pytestmark = [pytest.mark.django_db, pytest.mark.one_machine]


def test_unlike_text_is_marked_as_widened_and_like_text_is_not(make_project, jsonl):
    project = make_project(topic_rows(150))
    project.sentences.filter(lot__lt=0.5).update(held_out=True)
    fit(project)
    unlike = sorted({row["text"] for row in nested_rows(70)})

    def predicted(rows):
        output, notes = io.StringIO(), io.StringIO()
        call_command("predict", "test", str(jsonl(rows)), stdout=output, stderr=notes)
        return {line.get("widened") for line in json_lines(output.getvalue())}, "unlike" in notes.getvalue()

    assert predicted(topic_rows(50, seed=1)) == ({None}, False)
    assert predicted(unlike) == ({True}, True)

    FileBatch.objects.create(file=project.files.get(), project=project, task=project.task)
    make_project(unlike)
    model = fit(project)
    lines = list(project_predictions(model, scores_of(model)))
    assert len(lines) == 150 + len(unlike)
    assert {line["text"] for line in lines if line.get("widened")} == set(unlike)

    open_batches(project, model)
    measure(project)
    checks = project.tickets.filter(purpose=Purpose.BATCH)
    assert checks.count() == checks.filter(sentence__held_out=True).count() == 30
