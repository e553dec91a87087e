"""What the first release stored still opens. README.md describes the installation."""

import json
import os
import subprocess
import tarfile
from pathlib import Path

import pytest

from tests.installation import MANAGE, SERVER_SETTINGS
from tests.shortcuts import json_lines, run

PROJECTS = ("certified", "mid-audit", "team", "several", "hunted")
# Several commands in one process, because starting it takes longer than they do.
IN_TURN = """
import json, sys
from django.core.management import call_command
for path, *command in json.loads({!r}):
    with open(path, "w", encoding="utf-8", newline="") as output:
        call_command(*command, stdout=output)
"""


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format1")
    with tarfile.open(Path(__file__).with_name("installation.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


def outputs_of(home, commands):
    """Run the named commands in order on that data folder, and give the file of what each printed."""
    paths = {name: home.with_name(f"{home.name}-{name}.out") for name in commands}
    plan = json.dumps([[str(paths[name]), *map(str, command)] for name, command in commands.items()])
    environment = os.environ | dict.fromkeys(SERVER_SETTINGS, "") | {"LEADLINE_HOME": str(home)}
    subprocess.run(
        [*MANAGE, "shell", "--no-imports", "-c", IN_TURN.format(plan)], env=environment, check=True
    )
    return paths


@pytest.fixture(scope="module", params=["migrated", "restored"])
def opened(request, stored):
    home, opening = {
        "migrated": (stored / "home", ["migrate"]),
        "restored": (stored / "restored", ["restore", stored / "backup.zip"]),
    }[request.param]
    commands = {"opening": opening} | {name: ["export", name] for name in PROJECTS}
    commands |= {"certificate": ["certificate", "certified"], "suite": ["export_findings", "hunted"]}
    return outputs_of(home, commands)


@pytest.mark.parametrize("project", PROJECTS)
def test_an_export_is_byte_for_byte_the_same(opened, stored, project):
    assert opened[project].read_bytes() == (stored / "exports" / f"{project}.jsonl").read_bytes()


def test_the_certificate_is_still_given_and_checks(opened, stored):
    issued = stored / "certified.certificate.json"
    assert json.loads(opened["certificate"].read_bytes()) == json.loads(issued.read_bytes())
    assert "The certificate holds" in run("check_certificate", issued, opened["certified"])


def test_the_findings_are_the_same(opened, stored):
    now, then = (json_lines(path.read_text("utf-8")) for path in (opened["suite"], stored / "suite.jsonl"))
    assert then and [{name: line[name] for name in then[0]} for line in now] == then


def test_the_model_folder_predicts_as_it_did(stored):
    now = json_lines(run("predict", stored / "model", stored / "texts.txt"))
    then = json_lines((stored / "predictions.jsonl").read_text(encoding="utf-8"))
    assert [line["labels"] for line in now] == [line["labels"] for line in then]


def test_the_suite_is_read(stored, jsonl):
    findings = json_lines((stored / "suite.jsonl").read_text(encoding="utf-8"))
    mended = jsonl({"text": one["text"], "prediction": "negative", "confidence": 0.99} for one in findings)
    outcomes = json_lines(run("check_findings", stored / "suite.jsonl", "--predictions", mended))
    assert findings
    assert [line["outcome"] for line in outcomes] == ["right"] * len(findings)


GO_ON = """
import json
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client
from corpus import state
from corpus.models import Project, Sentence
from corpus.tasks import scheme_of
from inference.models import current_model
from inference.store import scores_of
from jobs.queue import inline
from labeling.audits.certifying import releases
from labeling.simulation import Annotators, simulate

call_command("migrate", verbosity=0)
found = {{"differing": [], "certified": {{}}}}
for sentence in Sentence.objects.prefetch_related("answers"):
    derived = state.derive(scheme_of(sentence.project), sentence, state.opinions_in(sentence.answers.all()))
    if derived[:2] + derived[3:4] != state.stored(sentence)[:2] + (sentence.needs_person,):
        found["differing"].append([sentence.project.name, sentence.origin, derived.origin])
client = Client(headers={{"Host": "localhost"}})
client.force_login(User.objects.get(username="owner"), backend="django.contrib.auth.backends.ModelBackend")
found["page"] = client.get("/p/certified/certificate/").text
found["export"] = b"".join(client.get("/p/certified/releases/1/export/").streaming_content).decode()
for project in Project.objects.filter(name__in=["certified", "mid-audit"]):
    with inline():
        client.post(f"/p/{{project.name}}/certificate/")
    guesses = scores_of(current_model(project))
    sentences = project.sentences.all()
    gold = {{one.pk: one.labels or guesses.code[guesses.rows(one.pk)].tolist() for one in sentences}}
    simulate(project, Annotators(gold))
    found["certified"][project.name] = [release.summary["format"][-1] for release in releases(project)]
open({!r}, "w").write(json.dumps(found))
"""


def test_stored_projects_go_on_to_the_rolling_audit(tmp_path):
    with tarfile.open(Path(__file__).with_name("installation.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    environment = os.environ | dict.fromkeys(SERVER_SETTINGS, "") | {"LEADLINE_HOME": str(tmp_path / "home")}
    script = GO_ON.format(str(tmp_path / "found.json"))
    subprocess.run([*MANAGE, "shell", "--no-imports", "-c", script], env=environment, check=True)
    found = json.loads((tmp_path / "found.json").read_text())
    # Format 1 left the source of a person's label as it was under a rule, until something touches it.
    assert found["differing"] == [["team", "human", "imported"]]
    assert "with the model's guess on screen" in found["page"] and "Audit every label" in found["page"]
    assert found["export"] == (tmp_path / "exports" / "certified.jsonl").read_text(encoding="utf-8")
    assert found["certified"] == {"certified": ["2", "1"], "mid-audit": ["2"]}
