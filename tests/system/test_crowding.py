"""Many people at once."""

import json
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from threading import Barrier, Event

import httpx

from crowd.questionnaires import DIFFICULTY, WORKLOAD
from inference.encoder_names import SMALL_ENCODER
from tests.discovery import spam
from tests.installation import PATIENCE, eventually
from tests.system.site import ANNOTATORS, notes

PLACES, APPLICANTS = 50, 55
THINKING_SECONDS = 15
LAST_ANSWERS = dict.fromkeys(WORKLOAD, "50") | dict.fromkeys(DIFFICULTY, "Easy") | {"stage": "workload"}


def large_import(site, project, documents):
    """Padded, so that a worker imports it. Returns the job."""
    padding = {"meta": {"padding": "x" * (2_100_000 // len(documents))}}
    file = "".join(json.dumps(row | padding) + "\n" for row in documents).encode()
    return site.ok(f"{project}/import", files={"file": ("more.jsonl", file)})["job"]


def paid_visit(url, together):
    """One worker's whole visit. Returns the steps and votes that were taken, or None if turned away."""
    taken = []
    with httpx.Client(timeout=PATIENCE, follow_redirects=True, trust_env=False, verify=False) as browser:

        def post(fields):
            token = {"csrfmiddlewaretoken": browser.cookies["leadline_csrf"]}
            return browser.post(url, data=fields | token)

        browser.get(url)
        together.wait()
        page = post({"consent": "on"})
        together.wait()
        if page.status_code == 409:
            return None
        while found := re.search(r'name="(step|vote)" value="(\d+)"', page.raise_for_status().text):
            kind, pk = found[1], int(found[2])
            field, answer = ("action", ["identify", "reject"][pk % 2]) if kind == "step" else ("label", "ham")
            page = post({kind: pk, field: answer})
            taken.append((kind, pk, answer))
        assert "completion code" in post(LAST_ANSWERS).raise_for_status().text.lower()
    return taken


def test_fifty_annotators_and_fifty_workers_during_an_import_and_a_refit(site):
    site.create("busy", notes(0, 40, labelled=True) + notes(40, 360))
    hunted = {"documents": spam.rows(predicted=True), "unlabeled": True, "encoder": SMALL_ENCODER}
    site.ok("hunted/import", hunted)
    hunt = site.backstage("create_hunt", "hunted")
    site.settle("hunted")
    link = f"{site.url}/work/{site.backstage('start_hunt', hunt, PLACES)}/"
    first_model, together, over = site.settle("busy")["model"], Barrier(APPLICANTS, timeout=PATIENCE), Event()

    def annotate(user):
        while True:
            site.save("busy", user)
            if over.wait(THINKING_SECONDS):
                return

    with ThreadPoolExecutor(len(ANNOTATORS) + APPLICANTS) as pool:
        try:
            visits = [pool.submit(paid_visit, link, together) for _ in range(APPLICANTS)]
            annotators = [pool.submit(annotate, user) for user in ANNOTATORS]
            job = large_import(site, "busy", notes(400, 100))
            eventually(lambda: site.backstage("job", job)["state"] == "done")
            eventually(lambda: site.ok("busy/status")["model"] > first_model)
            admitted = [taken for visit in visits if (taken := visit.result()) is not None]
        finally:
            over.set()
    for annotator in annotators:
        annotator.result()

    site.settle("busy")
    site.assert_nothing_is_lost("busy")
    assert [row["text"] for row in site.export("busy")] == [row["text"] for row in notes(0, 500)]
    answers = site.backstage("answers", "busy")
    assert {user for user, _, _ in answers} == set(ANNOTATORS)
    # Everything handed out was answered, and only a deliberate blind check goes to a second person.
    firsts = (key for _, key, purpose in answers if purpose not in ("repeat", "batch", "second"))
    assert set(Counter(firsts).values()) == {1}

    records = site.backstage("hunt_records", hunt)
    stored = [(kind, *row) for kind in ("step", "vote") for row in records[f"{kind}s"]]
    assert len(admitted) == PLACES
    assert sorted(stored) == sorted(one for taken in admitted for one in taken)
    assert records["votes"] and len(records["candidates"]) == len(set(records["candidates"])) > PLACES
    assert max(accumulate(records["ledger"])) == records["budget"]
    assert (sum(records["ledger"]), records["over_their_cap"]) == (records["committed"], 0)
