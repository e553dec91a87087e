"""An answer that could not choose a label is no check once that label exists."""

import pytest

from corpus.models import Evidence
from labeling import changes
from labeling.answers.saving import submit
from labeling.audits.freezing import Frozen
from labeling.models import Purpose
from labeling.queue.leasing import lease
from tests.labeling.audited import as_predicted, certificate, predicted, start_audit, work

pytestmark = pytest.mark.one_machine
C = 4


@pytest.fixture
def project(make_project, owner):
    """People have checked 40 of its 70 documents blind."""
    project = predicted(make_project, count=70, alpha=0.3)
    for sentence in project.sentences.order_by("pk")[:40]:
        project.tickets.create(sentence=sentence, purpose=Purpose.CALIBRATION, position=0, holder=owner)
        submit(project, owner, sentence, [as_predicted(sentence)])
    project.tickets.all().delete()
    return project


@pytest.mark.parametrize("forgets_checks", [True, False])
def test_the_certificate_is_true_only_because_the_audit_can_draw_earlier_answers(
    project, owner, forgets_checks
):
    """The new label is right for 30 of those, and nothing about their text says so."""
    checked = list(project.sentences.filter(evidence__gte=Evidence.ONCE).order_by("lot"))
    moved = {sentence.pk for sentence in checked[10:]}  # the first few are repeated, which would show it

    def truth(sentence):
        return C if sentence.pk in moved else as_predicted(sentence)

    changes.add_labels(project, ["c"], ask_again=False)
    changes.set_promise(project, let_go=[C // 2])  # a rare label would have everything checked
    if not forgets_checks:
        project.labels.update(added_after=0)
        type(checked[0]).objects.bulk_update(checked, ["checked", "checked_by", "evidence"])
    work(project, owner, truth=truth)
    right = sum(sentence.labels == [truth(sentence)] for sentence in project.sentences.all())
    assert certificate()["promise"].startswith("With 95% confidence, at least 70%")
    assert (right >= 0.7 * 70) == forgets_checks


def test_answers_since_the_label_stay_settled_and_one_from_an_open_screen_does_not(project, owner):
    before = set(project.answers.values_list("sentence", flat=True))
    (on_screen,) = lease(project, owner)
    changes.add_labels(project, ["c"], ask_again=False)
    submit(project, owner, on_screen.sentence, [as_predicted(on_screen.sentence)], blind=True)
    (fresh,) = lease(project, owner)
    submit(project, owner, fresh.sentence, [as_predicted(fresh.sentence)], blind=True)
    assert [one.pk for one in project.sentences.filter(evidence__gte=Evidence.ONCE)] == [fresh.sentence_id]
    changes.set_promise(project, let_go=[C // 2])
    frozen = Frozen.load(start_audit(project, owner))
    can_be_drawn = set(frozen.ids[frozen.strata >= 0].tolist())
    assert can_be_drawn >= before | {on_screen.sentence_id} and fresh.sentence_id not in can_be_drawn
