"""Audits in which two people answer each draw."""

import pytest

from corpus.schemes import scheme_of
from jobs.errors import Refusal
from jobs.progress import silent
from labeling import changes
from labeling.answers.saving import submit
from labeling.answers.withdrawing import withdraw_person
from labeling.audits import certifying
from labeling.audits.freezing import accept
from labeling.queue.items import Items
from labeling.queue.leasing import lease
from labeling.status import Status
from labeling.teams.disputes import adjudicate, disputes, named_votes
from labeling.teams.terms import set_teamwork
from tests.labeling.test_auditing import A, B, start_audit
from tests.shortcuts import exported


@pytest.fixture
def project(make_project):
    project = make_project([f"document {n}" for n in range(200)], ["a", "b"], task="documents")
    changes.set_promise(project, alpha=0.2)
    set_teamwork(project, overlap=2)
    return project


@pytest.fixture
def pair(project, make_member):
    return [make_member(project, name) for name in ("ann", "ben")]


def pass_audit(project, pair):
    """Returns the sentence that the last voter had on screen, unanswered, when it passed."""
    audit = start_audit(project)
    while audit.state == "running":
        submit(project, pair[0], lease(project, pair[0])[0].sentence, [A])
        project.tickets.update(holder=None)
        current, ahead = lease(project, pair[1], 2)
        submit(project, pair[1], current.sentence, [A])
        audit.refresh_from_db()
        project.tickets.update(holder=None)
    accept(audit, silent)
    certifying.issue_if_due(project, silent)
    return ahead.sentence


def test_a_draw_counts_only_once_it_is_settled(project, pair, owner):
    first = start_audit(project).draws.get(number=0)
    for user, code in zip(pair, (A, B), strict=True):
        submit(project, user, lease(project, user)[0].sentence, [code])
        first.refresh_from_db()
        assert first.values == []
    adjudicate(project, owner, first.sentence_id, [B])
    first.refresh_from_db()
    assert first.values == [1.0]


def test_a_draw_stays_blind_after_a_vote_from_someone_whose_lease_ran_out(project, pair):
    first = start_audit(project).draws.get(number=0)
    submit(project, pair[0], first.sentence, [A])
    item = Items(project).queued(lease(project, pair[1]))[0]
    assert (item["sentence"], item["blind"]) == (first.sentence_id, True)


def test_a_late_answer_is_one_vote_and_its_dispute_hides_the_accepted_label(project, pair):
    late = pass_audit(project, pair)
    before = exported(project)
    submit(project, pair[1], late, [B])
    submit(project, pair[0], late, [A])
    assert exported(project) == before
    assert Status(project).as_json()["certified"]
    votes = named_votes(scheme_of(project), disputes(project).get().sentence)
    assert [name for name, _ in votes] == ["ben", "ann"]


def test_accepted_labels_under_a_vote_do_not_outlive_an_audit_that_leaves_them_out(
    project, pair, make_project
):
    pass_audit(project, pair)
    voted_on = project.sentences.filter(origin="model", ticket=None).earliest("pk")
    submit(project, pair[0], voted_on, [B], replace=True)
    start_audit(make_project(["a newcomer"]))
    voted_on.refresh_from_db()
    assert (voted_on.origin, voted_on.labels, voted_on.ticket.slot) == ("", [], 1)


def test_no_certificate_is_issued_while_an_objection_waits(project, pair, owner):
    pass_audit(project, pair)
    settled = project.sentences.filter(origin="human").earliest("pk")
    submit(project, pair[0], settled, [B], replace=True)
    with pytest.raises(Refusal, match="no open dispute"):
        certifying.issue(project.pk, silent)
    adjudicate(project, owner, settled.pk, [A])
    certifying.issue(project.pk, silent)
    assert Status(project).as_json()["certified"]


def test_withdrawing_an_auditor_withdraws_the_audit(project, pair, client, owner):
    pass_audit(project, pair)
    client.force_login(owner)
    assert "took part in the audit" in client.get(f"/p/test/review/people/{pair[0].pk}/withdraw/").text
    withdraw_person(project.pk, pair[0].pk, silent)
    assert {row["source"] for row in exported(project)} == {None}
    assert not Status(project).as_json()["certified"]
