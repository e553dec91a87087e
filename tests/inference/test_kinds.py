"""What every kind of model does, for every task that offers it."""

from pkgutil import resolve_name

import pytest

from corpus.formats import Record
from corpus.tasks import TASKS, scheme_of
from inference.arrays import Text
from inference.kinds import KINDS
from inference.kinds.choosing import available_kinds, choose_kind, kind_of
from inference.models import current_model
from inference.prompting import drafting
from inference.store import scores_of
from jobs.errors import Refusal
from jobs.progress import silent
from jobs.queue import inline
from tests.multilabel.documents import several_labels
from tests.outputs import toy
from tests.outputs.conftest import parser  # noqa: F401
from tests.prompting.conftest import endpoint  # noqa: F401
from tests.prompting.helpers import INSTRUCTION, reviews
from tests.texts import nested_rows, tagged_rows

pytestmark = pytest.mark.one_machine
PAIRS = [(task, kind) for task in TASKS for kind in TASKS[task].model_kinds]
# Each task's rows, with right predictions where it can import them, and the field that holds its label.
ROWS = {
    "words": ([row | {"predictions": row["labels"]} for row in tagged_rows(40)], "labels"),
    "documents": ([row | {"prediction": row["label"]} for row in reviews(40)], "label"),
    "multilabel": (several_labels(80), "label"),
    "outputs": (toy.rows(12, vague=0), "output"),
    "spans": (nested_rows(40), "spans"),
}


@pytest.fixture
def project_for(request, make_project):
    def make(task, **options):
        if task == "outputs":
            options = {"task": task, "encoder": request.getfixturevalue("parser")} | options
        if task == "spans":
            options = {"task": task} | options
        return make_project(ROWS[task][0], multilabel=task == "multilabel", **options)

    return make


def record_of(row):
    brought = {"prediction": row.get("prediction"), "outside": {"predictions": row.get("predictions")}}
    return Record(row.get("text") or " ".join(row["words"]), **brought)


def test_every_kind_is_offered_and_has_what_its_facts_promise():
    assert {kind for _, kind in PAIRS} == set(KINDS)
    for kind in KINDS.values():
        module = resolve_name(kind.module)
        assert (hasattr(module, "read"), hasattr(module, "explain")) == (kind.labels_new_text, kind.explains)
        assert bool(kind.tunes) == bool(kind.tuner and callable(resolve_name(kind.tuner)))


@pytest.mark.parametrize(("task", "name"), PAIRS)
def test_it_is_fitted_scored_shown_asked_and_rebuilt(request, project_for, client, owner, task, name):
    project, kind = project_for(task), KINDS[name]
    with inline():
        if name == "prompted":
            request.getfixturevalue("endpoint")
            drafting.edit(project, model="mock", instruction=INSTRUCTION)
            drafting.start(project)
        elif name in available_kinds(project) and kind is not kind_of(project):
            choose_kind(project, name)
    project.refresh_from_db()
    assert kind_of(project) is kind and kind.obstacle(project) is None and kind.unanswered(project) == []

    model = kind.fit(project, silent)
    scores = scores_of(model)
    assert (model, model.kind) == (current_model(project), name)
    held_out = project.sentences.filter(held_out=True)
    assert held_out and all(len(scores.rows(sentence.pk)) == sentence.size for sentence in held_out)
    assert ((scores.probability > 0) & (scores.probability <= 1)).all()
    client.force_login(owner)
    page = client.get("/p/test/model/").text
    assert ("Fine-tune the" in page, ">Download<" in page) == (bool(kind.tuner), kind.is_portable)

    rows, field = ROWS[task][0][:8], ROWS[task][1]
    records = list(map(record_of, rows))
    lines = list(kind.predict(model, records))
    assert [(line["id"], line["text"]) for line in lines] == [
        (str(n), r.text) for n, r in enumerate(records, 1)
    ]
    same = sorted if task == "multilabel" else lambda label: label
    assert sum(same(line[field]) == same(row[field]) for line, row in zip(lines, rows, strict=True)) >= 6
    if kind.labels_new_text:
        ((codes, _),) = kind.read(model, [Text(lines[0]["text"], lines[0].get("offsets", ()))], silent)
        said = lines[0].get("labels", lines[0].get("label"))
        assert codes == scheme_of(project).encode(said if isinstance(said, list) else [said])

    damaged = [path for path in model.folder.iterdir() if path.is_file() and path.name != "checksums.json"]
    for path in damaged:
        path.write_bytes(b"broken")
    with pytest.raises(Refusal, match="damaged"):
        list(kind.predict(model, records))
    rebuilt = kind.refresh(project, silent)
    assert rebuilt.version == model.version + 1 and len(list(kind.predict(rebuilt, records))) == len(records)


@pytest.mark.parametrize("task", TASKS)
def test_with_no_labels_the_default_waits_and_refuses_to_be_fitted(project_for, task):
    # A named model of outputs would be used as it came.
    project = project_for(task, unlabeled=True, **{"encoder": ""} if task == "outputs" else {})
    assert kind_of(project).refresh(project, silent) is None
    with pytest.raises(Refusal, match="labelled"):
        kind_of(project).fit(project, silent)
