"""The examples of docs/client.md, as they are written."""

import pytest

from corpus.models import Project
from inference.encoder_names import SMALL_ENCODER
from jobs.models import Lane
from labeling.answers.saving import submit
from labeling.models import Promise
from labeling.queue.leasing import lease
from tests.loopback import examples_in
from tests.shortcuts import run


@pytest.mark.one_machine
def test_the_examples_run(live_server, token, owner, worker, monkeypatch, tmp_path):
    def simulated_checks():
        Project.objects.update(encoder=SMALL_ENCODER)
        for promise in Promise.objects.filter(is_wanted=True):
            for ticket in lease(promise.project, owner):
                submit(promise.project, owner, ticket.sentence, ticket.sentence.labels)

    monkeypatch.setenv("LEADLINE_URL", live_server.url)
    monkeypatch.setenv("LEADLINE_TOKEN", token)
    monkeypatch.chdir(tmp_path)
    names = {}
    with worker(*Lane.values, meanwhile=simulated_checks):
        for example in examples_in("client.md"):
            exec(example.replace("timeout=3600", "timeout=60"), names)
    assert list(names["frame"]["label"]) == ["delivery", "billing"]
    batches = names["project"].batches()
    names["client"].close()
    assert [(one["file"], one["release"]) for one in batches[:2]] == [("week 1", 1), ("week 2", 1)]
    assert names["training"]["id"] == ["2", "3"]
    run("check_certificate", names["certificate"], names["export"])
