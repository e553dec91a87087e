import socket
import subprocess
import sys
from unittest.mock import patch
from urllib.parse import parse_qs, urlsplit

import pytest
import requests
from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.core.exceptions import ImproperlyConfigured
from django.test import Client

from corpus import team
from corpus.signon import provider as flow
from corpus.signon.models import Identity
from leadline.backends import sign_on

pytestmark = [pytest.mark.django_db, pytest.mark.one_machine]


def answer(address, **form):
    """What a person does at the provider. Returns where it sends them."""
    return requests.post(address, data=form, allow_redirects=False, timeout=10).headers["Location"]


def sign_in(client, subject, after="/"):
    return client.get(answer(client.get("/sign-on/", {"next": after}).url, sub=subject), follow=True)


def link_address(client, subject):
    return answer(client.post("/account/sign-on/").context["address"], sub=subject)


def describe(provider, subject, **claims):
    requests.put(f"{provider}/users/{subject}", json=claims, timeout=10).raise_for_status()


def test_a_stranger_gets_no_project_and_an_address_opens_no_account(provider, make_project, owner, client):
    make_project(["Ada sings"], ["PER"])
    User.objects.update(email="owner@example.org")
    describe(provider, "1", email="owner@example.org", email_verified=True, preferred_username="Owner")
    assert "Your new account" in sign_in(client, "1").text
    stranger = get_user(client)
    assert stranger != owner and stranger.username.startswith("Owner-")
    assert not (stranger.is_staff or stranger.has_usable_password())
    assert client.get("/p/test/").status_code == 404
    assert client.post("/api/projects", {"name": "mine"}).status_code in (403, 405)
    assert "Change my password" not in client.get("/account/").text

    describe(provider, "1", email="moved@example.org")
    sign_in(again := Client(), "1")
    assert get_user(again) == stranger
    Identity.objects.update(issuer="https://another.example.org")
    sign_in(again := Client(), "1")
    assert get_user(again).pk not in (None, stranger.pk)


def test_an_invitation_is_kept_through_the_provider(provider, make_project, client):
    path = f"/join/{team.invite(make_project(['Ada sings'], ['PER']), 'reviewer')}/"
    assert f"/sign-on/?next={path}" in client.get(path).text
    describe(provider, "2", name="simulated annotator")
    assert "Join as simulated-annotator" in sign_in(client, "2", after=path).text
    client.post(path)
    assert get_user(client).memberships.get().role == "reviewer"


@pytest.mark.parametrize(
    "after", ["https://example.org/", "//example.org", "/\\example.org", "logout", "/\n"]
)
def test_it_leads_only_to_this_site(provider, client, after):
    assert client.get(answer(client.get("/sign-on/", {"next": after}).url, sub="3")).url == "/"


def test_two_tabs_a_replay_and_another_browser(provider, client):
    first, second = (client.get("/sign-on/", {"next": after}).url for after in ("/account/", "/"))
    assert parse_qs(urlsplit(first).query)["code_challenge_method"] == ["S256"]
    back, other = answer(first, sub="4"), Client()
    assert "has expired" in other.get(back, follow=True).text and get_user(other).is_anonymous
    assert [client.get(address).url for address in (back, back, answer(second, sub="4"))] == [
        "/account/",
        "/",
        "/",
    ]
    assert User.objects.count() == 1


def test_linking_and_unlinking(provider, owner, client, make_project, make_member):
    owner.set_password("a long password")
    owner.save()
    sign_in(too_early := Client(), "5")
    client.force_login(owner)
    assert "You can now sign in with Acme" in client.get(link_address(client, "5"), follow=True).text
    assert get_user(too_early).is_anonymous
    sign_in(other := Client(), "5")
    assert get_user(other) == owner

    other.force_login(make_member(make_project(["Ada sings"], ["PER"]), "rita"))
    assert "already linked" in other.get(link_address(other, "5"), follow=True).text
    other.post("/account/sign-on/", {"unlink": Identity.objects.get().pk})
    back = link_address(other, "6")
    other.post("/sign-out/")
    other.get(back)
    assert get_user(other).is_anonymous and Identity.objects.get().user == owner
    client.post("/account/sign-on/", {"unlink": Identity.objects.get().pk})
    assert not Identity.objects.exists()


def test_the_only_way_in_stays_and_a_disabled_account_has_none(provider, owner, client):
    sign_in(client, "7")
    assert "no way to sign in" in client.post("/account/sign-on/", {"unlink": "1"}, follow=True).text
    User.objects.exclude(pk=owner.pk).update(is_active=False)
    client = Client()
    assert "has been disabled" in sign_in(client, "7").text and get_user(client).is_anonymous
    client.force_login(owner)
    assert "already linked" in client.get(link_address(client, "7"), follow=True).text


def test_wrong_passwords_do_not_lock_single_sign_on(provider, client, settings):
    settings.AXES_FAILURE_LIMIT = 1
    sign_in(client, "8")
    wrong = {"username": get_user(client).username, "password": "wrong"}
    client = Client()
    assert client.post("/sign-in/", wrong).status_code == 429
    sign_in(client, "8")
    assert get_user(client).is_authenticated


def test_a_provider_that_refuses_errs_or_is_down(provider, client, settings, caplog):
    def begin():
        return client.get("/sign-on/", {"next": "/account/"}).url

    assert "cancelled or refused" in client.get(answer(begin(), action="deny"), follow=True).text
    state = parse_qs(urlsplit(begin()).query)["state"]
    refused = client.get("/sign-on/return/", {"error": "access_denied", "state": state}, follow=True)
    assert "cancelled or refused" in refused.text and refused.context["next"] == "/account/"
    assert "failed" in client.get(answer(begin(), sub="9").replace("code=", "code=x"), follow=True).text
    assert "failed" in client.get(answer(begin().replace("nonce=", "nonce=x"), sub="9"), follow=True).text
    assert "invalid_grant" in caplog.text and "nonce" in caplog.text
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        settings.SIGN_ON = settings.SIGN_ON | {"issuer": f"http://127.0.0.1:{deaf.getsockname()[1]}"}
        assert "cannot reach Acme" in client.get("/sign-on/", follow=True).text
    assert not User.objects.exists()


def test_a_token_that_the_providers_keys_did_not_sign(provider, client, monkeypatch, settings):
    from joserfc.jwk import RSAKey

    back, own = answer(client.get("/sign-on/").url, sub="10"), flow._client(**settings.SIGN_ON)
    forged = RSAKey.generate_key(2048, {"kid": own.fetch_jwk_set()["keys"][0]["kid"]}).as_dict(private=False)
    monkeypatch.setitem(own.server_metadata, "jwks", {"keys": [forged]})
    assert "failed" in client.get(back, follow=True).text and not User.objects.exists()


def test_a_token_from_another_issuer(provider, client, settings):
    """The mock names itself by the host that it is asked at."""
    back = answer(client.get("/sign-on/").url, sub="11")
    metadata = flow._client(**settings.SIGN_ON).server_metadata
    with patch.dict(metadata, token_endpoint=metadata["token_endpoint"].replace("localhost", "127.0.0.1")):
        assert "failed" in client.get(back, follow=True).text and not User.objects.exists()


def test_it_is_off_and_not_imported_unless_configured(client, tmp_path):
    assert "sign-on" not in client.get("/sign-in/").text
    assert client.get("/sign-on/").status_code == client.get("/sign-on/return/").status_code == 404
    code = (
        "import sys, leadline.wsgi, leadline.urls; print({'authlib', 'onnx', 'onnxruntime'} & {*sys.modules})"
    )
    environment = {"LEADLINE_HOME": str(tmp_path), "DJANGO_SETTINGS_MODULE": "leadline.settings"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == "set()\n"


def test_settings(monkeypatch):
    monkeypatch.setenv("LEADLINE_OIDC_ISSUER", "http://id.example.org")
    with pytest.raises(ImproperlyConfigured, match="also needs LEADLINE_OIDC_CLIENT_ID and"):
        sign_on()
    monkeypatch.setenv("LEADLINE_OIDC_CLIENT_ID", "leadline")
    monkeypatch.setenv("LEADLINE_OIDC_CLIENT_SECRET", "$ecret")
    with pytest.raises(ImproperlyConfigured, match="must look like https"):
        sign_on()
    monkeypatch.setenv("LEADLINE_OIDC_ISSUER", "https://id.example.org/")
    assert (sign_on()["name"], sign_on()["client_secret"]) == ("id.example.org", "$ecret")
