from contextvars import Context
from dataclasses import replace

import numpy as np
import pytest
from django.core.management import CommandError

from corpus.labels import rename_labels
from discovery import checking, claims, editing, fixing, hunters, hunts, steps
from discovery.cases import original_of, typed_case
from discovery.core.rules import NO_RULE
from discovery.findings import ClaimedError, findings_of
from discovery.models import Hunt, Step
from inference.examples import gather
from inference.kinds.memory import kind
from inference.kinds.memory.kind import fit, score_by_file, train_layer
from inference.models import Model, current_model
from inference.sources.base import Case, Verdict
from jobs.errors import Refusal
from jobs.models import Job
from jobs.progress import silent
from leadline import sample_hunt
from tests.discovery import people
from tests.shortcuts import exported, json_lines, run
from tests.texts import TOPICS, tagged_rows, topic_rows

NOT_FOOD = [
    "The striker had the defence on toast",
    "Their keeper was the bread and butter of the team",
    "That tennis serve was spicy",
    "The rally ended in a salty volley",
    "He served a bagel and a breadstick",
]


def own_hunt(project, owner, critical):
    fit(project)
    hunt = hunts.create_hunt(project, "own", critical=critical, threshold=0.5)
    hunts.start(hunt, {"variants": ["no-rule"]}, {})
    return hunt, hunters.team_hunter(hunt, owner)


def test_findings_mend_the_projects_model_and_touch_neither_export_nor_calibration(
    make_project, owner, tmp_path
):
    project = make_project(topic_rows(160))
    hunt, hunter = own_hunt(project, owner, "food")
    for text in NOT_FOOD + [f"We baked fresh bread for the {game} final" for game in ("rugby", "chess")]:
        step = steps.next_step(hunter)
        if hunt.is_sure(editing.verdict_on(step, Case(text))):
            steps.answer(step, "modify", Case(text))
            claims.decide(step, "confirmed")
    # Every candidate here is a calibration sentence, and so must never become support.
    steps.answer(calibrating := steps.next_step(hunter), "identify")
    claims.decide(calibrating, "confirmed")
    rename_labels(project, {0: ("first", ""), 1: ("second", "")})
    before, examples = exported(project), gather(project, silent)
    hunts.request_fix(hunt, use_all=True)
    fix, after = hunt.fixes.get(), gather(project, silent)
    added = fix.report["added"]
    assert added["count"] == added["before"] == len(findings_of(hunt)) - 1 > added["after"]
    (tried,) = fix.report["tried"]
    assert fix.report["held"]["count"] == 1 and tried["size"] == fix.model.calibration
    assert tried["trained"] and tried["made"] <= tried["mended"]
    assert len(after.support.labels) == len(examples.support.labels) + added["count"]
    assert fix.model.trained_on == hunt.model.trained_on + added["count"]
    assert np.array_equal(after.calibration.encoded.ids, examples.calibration.encoded.ids)
    assert exported(project) == before

    (suite := tmp_path / "suite.jsonl").write_text(run("export_findings", "test"))
    hunts.request_check(hunt, "own", "")
    hunt.refresh_from_db()
    lines = json_lines(run("check_findings", suite, "--project", "test", "--allow", 99))
    assert checking.summary([line["outcome"] for line in lines]) == hunt.last_check["summary"]
    assert "right" in {line["outcome"] for line in lines}
    suite.write_text(suite.read_text().replace('"id": "', '"id": "elsewhere'))
    with pytest.raises(CommandError, match="which test does not have"):
        run("check_findings", suite, "--project", "test")

    hunts.request_fix(hunt)
    again = hunt.fixes.latest("pk").report["added"]
    assert again["mended"] <= again["before"] == added["after"]  # no credit for what the first fix did
    assert Model.objects.get(pk=hunt.model_id).has_files
    hunts.delete_hunt(hunt)
    assert not project.support_examples.exists() and not project.models.filter(is_pinned=True).exists()


def test_a_word_is_hunted_in_its_sentence_and_its_neighbours_never_train(make_project, owner):
    project = make_project(tagged_rows(120))
    hunt, hunter = own_hunt(project, owner, "LOC")
    step = steps.next_step(hunter)
    original = original_of(hunt, step)
    with pytest.raises(Refusal, match="must be in the sentence"):
        steps.answer(step, "modify", typed_case(hunt, original, {"text": "nobody lives here"}), "PER")
    edit = typed_case(hunt, original, {"text": f"oh well {original.text}"})
    assert edit.span == (original.span[0] + 8, original.span[1] + 8)
    with pytest.raises(Refusal, match="Choose the label"):
        steps.answer(step, "modify", edit)
    steps.answer(step, "modify", edit, "PER")
    claims.decide(step, "confirmed")
    hunts.request_fix(hunt)
    example, examples = project.support_examples.get(), gather(project, silent)
    assert example.labels[example.offsets.index(list(edit.span))] // 2 == hunt.label_numbers["PER"]
    assert len(examples.matched.labels) == len(examples.support.labels) + len(example.labels)


def test_the_sample_hunt_is_made_once_and_leaves_the_download_to_a_worker(db, settings, tmp_path):
    settings.LEADLINE_HOME = tmp_path
    for _ in range(2):
        Context().run(sample_hunt.create_sample_hunt)  # an empty context, in which jobs are not inline
    assert (Job.objects.get().state, Job.objects.get().lane) == ("queued", "models")


@pytest.mark.one_machine
def test_a_refit_that_makes_more_errors_than_it_mends_is_never_published(
    make_project, owner, client, monkeypatch
):
    project = make_project([*topic_rows(60), *({"text": f"{text}!"} for text in TOPICS["food"])])
    fit(project)
    hunt = hunts.create_hunt(project, "own", all_labels=True, threshold=0.5)
    hunts.start(hunt, {"variants": ["no-rule"]}, {})
    hunter = hunters.team_hunter(hunt, owner)
    client.force_login(owner)
    harmful, trained = set(), []

    def find():
        while (step := steps.next_step(hunter)).candidate.sentence.held_out:
            steps.answer(step, "reject")
        steps.answer(step, "identify")
        claims.decide(step, "confirmed")

    def spoilt(*arguments, **options):
        """The new model's real scores, with every label swapped if it is one of the harmful."""
        scores = score_by_file(*arguments, **options)
        is_harmful = bool(trained and trained.pop()) in harmful
        return replace(scores, code=scores.codes.sum() - scores.code) if is_harmful else scores

    def fix():
        page = client.post(people.page(hunt, "hunt-fix"), follow=True).text
        outcomes = [(one["trained"], one["made"] > one["mended"]) for one in hunt.last_fix.report["tried"]]
        return page, outcomes, list(project.support_examples.values_list("pk", "text"))

    monkeypatch.setattr(kind, "train_layer", lambda *given: trained.append(True) or train_layer(*given))
    monkeypatch.setattr(kind, "score_by_file", spoilt)
    find()
    harmful.add(True)
    page, outcomes, examples = fix()
    matching = current_model(project)
    assert outcomes == [(True, True), (False, False)] and "only matches against them" in page
    assert (matching.version, matching.was_trained, len(examples)) == (2, False, 1)

    find()
    harmful.add(False)
    page, outcomes, after = fix()
    assert outcomes == [(True, True), (False, True)] and "the model is unchanged" in page
    assert (current_model(project), after) == (matching, examples)
    assert hunt.steps.filter(held_back=False).count() == 1


def test_in_a_hunt_of_all_labels_a_finding_that_is_now_surely_right_is_mended():
    hunt = Hunt(all_labels=True)
    finding = ClaimedError(hunt.aimed_at("food"), Step(label="sport"), Case("A spicy serve"), NO_RULE)
    added = fixing._report([finding], [Verdict("food", 0.95)], [Verdict("sport", 0.99)])["added"]
    assert (added["before"], added["after"], added["mended"]) == (1, 0, 1)
