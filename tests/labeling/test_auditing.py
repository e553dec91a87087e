"""Audits through the real queue and database, on predictions whose errors the test has planted."""

import json

import numpy as np
import pytest
from django.core.management import CommandError

from corpus.importing import BATCH_DOCUMENTS, ImportOptions, import_files
from corpus.labels import rename_labels
from corpus.models import Project
from inference.models import Model
from inference.scores import Scores
from jobs.errors import Refusal
from jobs.progress import silent
from labeling import changes
from labeling.answers.in_bulk import record_many
from labeling.answers.saving import skip, submit
from labeling.answers.withdrawing import withdraw_answers
from labeling.audits import certifying
from labeling.audits.freezing import accept, freeze
from labeling.browse.finding import Browser, Filters
from labeling.core.claims import claims_for
from labeling.queue.items import Items
from labeling.queue.leasing import lease
from labeling.status import Status
from tests.shortcuts import exported, run

pytestmark = pytest.mark.django_db
A, B = 0, 2


@pytest.fixture
def project(make_project):
    project = make_project([f"document {n}" for n in range(400)], ["a", "b"], task="documents")
    changes.set_promise(project, alpha=0.2)
    return project


def planted_scores(project):
    """The model says A for everything, and is certain."""
    ids = np.array(project.sentences.order_by("pk").values_list("pk", flat=True))
    zeros = np.zeros(len(ids), dtype=int)
    return Scores(np.array([A, B]), ids, np.arange(len(ids) + 1), zeros + A, zeros + 1.0, *[zeros] * 7)


def start_audit(project):
    claims, model = claims_for(None, ["words"], []), Model(project=project, version=1, encoder="planted")
    return freeze(project, model, planted_scores(project), claims, [(0.5, 0.9)])


def work(project, user, truth=lambda sentence: A):
    while project.audits.filter(state="running").exists() and (tickets := lease(project, user)):
        submit(project, user, tickets[0].sentence, [truth(tickets[0].sentence)])
    return project.audits.latest("attempt")


@pytest.fixture
def certified(project, owner):
    start_audit(project)
    accept(work(project, owner), silent)
    certifying.issue_if_due(project, silent)
    return project


@pytest.fixture
def check(tmp_path):
    def check(certificate, export):
        (tmp_path / "c.json").write_text(certificate)
        (tmp_path / "e.jsonl").write_bytes(export.encode())
        return run("check_certificate", tmp_path / "c.json", tmp_path / "e.jsonl")

    return check


def test_model_labels_reach_the_export_only_once_the_audit_has_passed(project, owner):
    start_audit(project)
    item = Items(project).queued(lease(project, owner))[0]
    assert (item["blind"], item["hints"], item["labels"]) == (True, None, [None])
    assert {row["source"] for row in exported(project)} == {None}
    audit = work(project, owner)
    # With no errors the bets multiply wealth by 1.125 and 1.225, and their mean first reaches 40 here.
    assert (audit.state, audit.run) == ("passed", 21)
    accept(audit, silent)
    assert {row["source"] for row in exported(project)} == {"human", "model"}
    assert not project.answers.filter(prediction_shown=True).exists()
    assert f"a blind check of {project.answers.count()} random documents" in Status(project).reason


def test_pages_count_the_sentences_that_were_answered_and_explain_the_draws(
    make_project, owner, client, check
):
    project = make_project([f"document {n}" for n in range(30)], ["a", "b"], task="documents")
    changes.set_promise(project, alpha=0.2)
    start_audit(project)
    accept(work(project, owner), silent)
    certifying.issue_if_due(project, silent)
    answered, draws = project.answers.count(), project.audits.get().run
    assert answered < draws
    client.force_login(owner)
    assert f"a blind check of {answered} random documents" in client.get("/p/test/").text
    page = client.get("/p/test/certificate/").text
    assert f"{answered} of 30 documents" in page and f"{draws}: a document can be drawn again" in page
    assert f"check of {answered} random" in check(run("certificate", "test"), run("export", "test"))


def test_an_overconfident_model_fails_and_the_next_attempt_is_stricter(project, owner):
    first = start_audit(project)
    assert work(project, owner, lambda sentence: B if sentence.pk % 3 == 0 else A).state == "failed"
    assert "model" not in {row["source"] for row in exported(project)}
    second = start_audit(project)
    assert (second.needed, second.seed != first.seed) == (2 * first.needed, True)
    assert second.tests[0].human == project.answers.count()
    assert not second.draws.filter(sentence__origin="human").exists()


def test_answers_after_a_late_one_count_only_when_it_arrives(project, owner, make_member):
    audit, slow = start_audit(project), make_member(project, "slow")
    (late,) = lease(project, slow)
    for _ in range(60):
        submit(project, owner, lease(project, owner)[0].sentence, [A])
    audit.refresh_from_db()
    assert (audit.state, audit.run) == ("running", 0)
    submit(project, slow, late.sentence, [A])
    audit.refresh_from_db()
    assert audit.state == "passed"


def test_a_skipped_draw_counts_as_wrong_until_someone_answers_it(project, owner, make_member):
    audit, other = start_audit(project), make_member(project, "other")
    skip(project, owner, lease(project, owner)[0].sentence)
    assert audit.draws.get(number=0).values == [1.0]
    submit(project, other, lease(project, other)[0].sentence, [A])
    assert audit.draws.get(number=0).values == [0.0]


@pytest.mark.parametrize(("second_answer", "value"), [(A, 0.0), (B, 1.0)])
def test_a_second_person_settles_a_disagreement_blind(project, owner, make_member, second_answer, value):
    audit, other = start_audit(project), make_member(project, "other")
    submit(project, other, lease(project, other)[0].sentence, [A])
    disputed = lease(project, owner)[0].sentence
    submit(project, owner, disputed, [B])
    assert lease(project, owner)[0].sentence != disputed
    (ticket,) = lease(project, other)
    item = Items(project).queued([ticket])[0]
    assert (item["sentence"], item["labels"], item["purpose"]) == (disputed.pk, [None], "check")
    submit(project, other, disputed, [second_answer])
    disputed.refresh_from_db()
    assert (disputed.labels, audit.draws.filter(sentence=disputed)[0].values) == ([second_answer], [value])


def test_a_sentence_on_someones_screen_is_left_out_of_the_audit(project, owner):
    (seen,) = lease(project, owner)
    audit = start_audit(project)
    assert audit.tests[0].words == 399
    assert not audit.draws.filter(sentence=seen.sentence).exists()


def test_an_answer_from_another_screen_does_not_count_as_a_draw(project, owner):
    audit = start_audit(project)
    first = audit.draws.get(number=0)
    submit(project, owner, first.sentence, [A])
    first.refresh_from_db()
    assert (first.values, project.answers.get().purpose) == ([], "correction")
    item = Items(project).queued(lease(project, owner))[0]
    assert (item["sentence"], item["labels"]) == (first.sentence_id, [None])


def test_browse_shows_neither_the_model_nor_a_disputed_answer_during_an_audit(project, owner, make_member):
    start_audit(project)
    other = make_member(project, "other")
    agreed = lease(project, other)[0].sentence
    submit(project, other, agreed, [A])
    disputed = lease(project, owner)[0].sentence
    submit(project, owner, disputed, [B])
    browser = Browser(project)
    browser.scores = planted_scores(project)
    rows = {row.sentence: (row.codes, bool(row.model_codes)) for row in browser.find(Filters())}
    assert (rows[agreed], rows[disputed]) == (([A], False), ([], False))


def test_the_promise_says_that_it_leaves_out_imported_labels(project, make_project, owner, check):
    project = make_project([{"text": "from a file", "label": "a"}])
    start_audit(project)
    accept(work(project, owner), silent)
    certifying.issue_if_due(project, silent)
    assert "leaves out imported labels" in json.loads(run("certificate", "test"))["promise"]
    assert "leaves out the imported labels of 1 " in check(run("certificate", "test"), run("export", "test"))


def test_a_label_that_an_import_brings_withdraws_the_audit(certified, make_project):
    project = make_project([{"text": "something new", "label": "c"}])
    with pytest.raises(Refusal, match="a passed audit"):
        certifying.issue(project.pk, silent)
    assert "model" not in {row["source"] for row in exported(project)}


def test_the_certificate_is_out_of_date_from_an_imports_first_batch(certified, jsonl):
    seen = []

    def watch(stage, done, total):
        if stage.startswith("Importing") and done:
            seen.append(Status(Project.objects.get()).as_json()["certified"])

    import_files(certified, [(jsonl(["more"] * (BATCH_DOCUMENTS + 1)), "more.jsonl")], ImportOptions(), watch)
    assert seen == [False]


def test_a_new_key_leaves_the_certificate_standing(certified):
    rename_labels(certified, {0: ("a", "x")})
    assert Status(certified).as_json()["certified"]


def test_a_certificate_checks_out_against_its_own_export_only(certified, check):
    certificate, export = run("certificate", "test"), run("export", "test")
    assert "accuracy on documents of at least 80%" in check(certificate, export)
    with pytest.raises(CommandError, match="not the export"):
        check(certificate, export.replace('"label": "a"', '"label": "b"', 1))


@pytest.mark.parametrize(
    ("tamper", "fault"),
    [
        (lambda body: body["audit"]["draws"][3].update(truth=[B]), "do not pass"),
        (lambda body: body["audit"]["draws"].pop(0), "not the ones that the seed gives"),
        (lambda body: body["audit"].update(alpha=0.05), "do not pass"),
        (lambda body: body["audit"]["tests"].clear(), "missing"),
        (lambda body: body["results"][0].update(at_least=0.99), "stated bounds"),
        (lambda body: body.pop("audit"), "not a Leadline certificate"),
    ],
)
def test_an_altered_certificate_is_refused(certified, check, tamper, fault):
    body = json.loads(run("certificate", "test"))
    tamper(body)
    with pytest.raises(CommandError, match=fault):
        check(json.dumps(body), run("export", "test"))


def test_a_correction_outdates_the_certificate_until_the_owner_renews_it(certified, owner, client, check):
    submit(certified, owner, certified.sentences.filter(origin="model")[0], [B], replace=True)
    certifying.issue_if_due(certified, silent)
    with pytest.raises(CommandError, match="1 more answer"):
        run("certificate", "test")
    client.force_login(owner)
    assert "does not describe today" in client.get("/p/test/certificate/").text
    certifying.issue(certified.pk, silent)
    assert "holds" in check(run("certificate", "test"), run("export", "test"))


def test_an_answer_that_was_on_screen_when_the_audit_passed_renews_the_certificate(project, owner):
    audit = start_audit(project)
    while audit.state == "running":
        current, ahead = lease(project, owner, 2)
        submit(project, owner, current.sentence, [A])
        audit.refresh_from_db()
    accept(audit, silent)
    certifying.issue_if_due(project, silent)
    submit(project, owner, ahead.sentence, [B])
    certifying.issue_if_due(project, silent)
    assert Status(project).as_json()["certified"]


def test_new_documents_do_not_inherit_the_certificate(certified, make_project):
    project = make_project(["a newcomer"])
    assert not Status(project).as_json()["certified"]
    assert exported(project)[-1]["label"] is None
    with pytest.raises(Refusal, match="a label on everything"):
        certifying.issue(project.pk, silent)


def test_a_withdrawn_correction_brings_no_earlier_audits_labels_into_a_certificate(
    certified, make_project, owner
):
    corrected = certified.sentences.filter(origin="model").earliest("pk")
    submit(certified, owner, corrected, [B], replace=True)
    project = make_project(["a newcomer"])
    start_audit(project)
    accept(work(project, owner), silent)
    withdraw_answers(project, corrected.answers.all())
    with pytest.raises(Refusal, match="not in the latest audit"):
        certifying.issue(project.pk, silent)
    submit(project, owner, lease(project, owner)[0].sentence, [B])
    certifying.issue_if_due(project, silent)
    assert Status(project).as_json()["certified"]


def test_withdrawing_someone_who_only_corrected_leaves_the_audit_standing(certified, make_member):
    unreached = certified.sentences.filter(origin="model", draws__isnull=False).earliest("pk")
    submit(certified, make_member(certified, "late"), unreached, [B], replace=True)
    withdraw_answers(certified, unreached.answers.all())
    certifying.issue(certified.pk, silent)
    assert Status(certified).as_json()["certified"]


def test_accepted_labels_that_a_rule_takes_out_of_the_promise_count_against_it(certified, owner):
    accepted = certified.sentences.filter(origin="model").values_list("pk", flat=True)
    record_many(certified, owner, {pk: [B] for pk in accepted[:300]}, "rule")
    with pytest.raises(Refusal, match="no longer proves"):
        certifying.issue(certified.pk, silent)


def test_home_and_export_say_that_peoples_labels_need_no_certificate(certified, owner, client):
    changes.set_promise(certified, alpha=0.01)
    certified.sentences.update(origin="human", labels=[A])
    client.force_login(owner)
    for page in ("", "export/", "certificate/"):
        text = client.get(f"/p/test/{page}").text
        assert "No certificate is needed" in text and "an audit" not in text and "A new one" not in text


def test_earlier_model_labels_are_hidden_while_a_new_audit_runs(certified, make_project):
    project = make_project(["a newcomer"])
    start_audit(project)
    assert {tuple(row.codes) for row in Browser(project).find(Filters(source="model"))} == {()}


@pytest.mark.parametrize(
    "change",
    [
        lambda project: changes.set_promise(project, alpha=0.01),
        lambda project: changes.add_labels(project, ["c"], False),
    ],
)
def test_a_new_promise_or_label_takes_the_models_labels_out(certified, change):
    change(certified)
    assert {row["source"] for row in exported(certified)} == {"human", None}
    assert not Status(certified).as_json()["certified"]
