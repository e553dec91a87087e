import pytest
from django.core.management.base import CommandError
from scipy.stats import binomtest

from discovery import claims, hunters, steps
from discovery.cases import case_of
from discovery.core.comparison import Difference
from tests.discovery import people, spam
from tests.shortcuts import json_lines, run


@pytest.mark.parametrize(
    ("fixed", "broken", "verdict"),
    [(5, 0, "unclear"), (6, 0, "better"), (3, 3, "unclear"), (900, 1300, "worse")],
)
def test_the_chance_of_a_difference_agrees_with_scipy(fixed, broken, verdict):
    difference = Difference(fixed, broken, 7, 11)
    assert difference.p_value == pytest.approx(binomtest(fixed, fixed + broken).pvalue)
    assert difference.verdict == verdict


def test_a_new_version_fixes_some_and_breaks_one(make_hunt, owner, client, monkeypatch, jsonl):
    hunt = make_hunt(strategy="least-confident", max_steps=16)
    hunter, passed = hunters.team_hunter(hunt, owner), []
    while step := steps.next_step(hunter):
        text = case_of(hunt, step.candidate).text
        steps.answer(step, "identify" if text in spam.BLIND_SPOT else "reject")
        claims.decide(step, "confirmed") if text in spam.BLIND_SPOT else passed.append(text)
    old = jsonl(spam.rows(predicted=True))
    hams = {*spam.BLIND_SPOT[2:], passed[0]}
    monkeypatch.setattr(
        spam, "verdict", lambda text: {"label": "ham" if text in hams else "spam", "confidence": 0.8}
    )

    client.force_login(owner)
    address = people.page(hunt, "hunt-compare")
    page = client.post(
        address, {"before-target": "hunted", "after-target": "endpoint:filter"}, follow=True
    ).text
    assert "better on these cases, by more than chance (p = 0.012)" in page
    assert passed[0] in page and passed[1] not in page
    route = people.page(hunt, "api-hunt-comparison")
    after = {"target": "endpoint", "target_name": "filter"}
    shown = client.get(route).json()["comparison"]
    assert [shown[name] for name in Difference._fields] == [10, 1, 2, 3]
    assert client.post(route, {"before": after, "after": after}, "application/json").status_code == 202
    assert client.get(route).json()["comparison"]["summary"] == "The two models get the same cases right."
    assert client.post(route, {"after": {"target": "imported"}}, "application/json").status_code == 400

    suite = jsonl(json_lines(client.get(people.page(hunt, "hunt-suite")).getvalue().decode()))
    lines = json_lines(run("compare_models", suite, f"predictions:{old}", "endpoint:filter"))
    assert [line["text"] for line in lines if line["change"] == "broken"] == passed[:1]
    for arguments, message, status in [
        (["endpoint:filter", f"predictions:{old}"], "Fixed: 1. Broken: 10.* worse", 3),
        ([f"predictions:{old}", "endpoint:filter", "--strict"], "Broken: 1.", 3),
        (["filter", "endpoint:filter"], "names no model", 1),
    ]:
        with pytest.raises(CommandError, match=message) as raised:
            run("compare_models", suite, *arguments)
        assert raised.value.returncode == status
