"""Every route, by role. A new route fails here until it has a row."""

import re

import pytest
from django.contrib.auth.models import User
from django.urls import URLResolver, get_resolver, reverse

from corpus.models import Role

ANYONE, SIGNED_IN, CREATOR, UPLOADER, MEMBER, OWNER = (
    "anyone",
    "signed in",
    "creator",
    "uploader",
    "member",
    "owner",
)
ROUTES = {
    ANYONE: "login logout join visit",
    SIGNED_IN: "projects account",
    CREATOR: "new-project",
    UPLOADER: "preview",
    MEMBER: """home annotate browse edit api-next api-submit api-skip api-unskip api-status
        hunts hunt-work hunt-vote""",
    OWNER: """add-documents team settings delete-project job labels remove-label promise export download
        certificate simulate-sample api-import api-predict api-export
        hunt hunt-end findings hunt-decide hunt-download hunt-scores hunt-fix hunt-workers hunt-payout
        new-hunt model finetune""",
}
RULES = {name: rule for rule, names in ROUTES.items() for name in names.split()}


def routes(patterns=None, prefix=""):
    """Each route's name and the names of its arguments."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        path = prefix + str(pattern.pattern)
        if not isinstance(pattern, URLResolver):
            yield pattern.name, re.findall(r"<(\w+):(\w+)>", path)
        elif pattern.app_name != "admin":
            yield from routes(pattern.url_patterns, path)


def statuses(client, name):
    """Of a GET and a POST, leaving out a method that the route does not take."""
    samples = {"int": 1, "uuid": "0" * 8 + "-0000" * 3 + "-" + "0" * 12}
    url = reverse(
        name, kwargs={argument: samples.get(kind, "test") for kind, argument in dict(routes())[name]}
    )
    responses = [client.get(url), client.post(url)]
    return {
        "sign in" if response.get("Location", "").startswith("/sign-in/?next=") else response.status_code
        for response in responses
    } - {405}


def test_every_route_has_a_row():
    assert set(dict(routes())) == set(RULES)


@pytest.mark.parametrize("name", [name for name, rule in RULES.items() if rule != ANYONE])
def test_a_route_turns_away_those_it_is_not_for(name, client, make_project, make_member):
    project, rule = make_project(["Ada sings"], ["PER"]), RULES[name]
    assert statuses(client, name) <= {"sign in", 401}
    if rule in (MEMBER, OWNER, UPLOADER):
        client.force_login(make_member(make_project(["other"], name="other"), "stranger", Role.OWNER))
        assert statuses(client, name) == {404}
    client.force_login(make_member(project, "annotator"))
    if rule in (OWNER, CREATOR):
        assert statuses(client, name) == {403}
    elif rule != UPLOADER:
        assert not statuses(client, name) & {"sign in", 401, 403, 500}


def test_the_admin_is_for_the_operator(client, db):
    client.force_login(User.objects.create_user("owner"))
    assert client.get("/admin/").url.startswith("/admin/login/")


def test_the_content_policy_is_enforced(client, db):
    assert "default-src 'self'" in client.get("/sign-in/").headers["Content-Security-Policy"]
