"""The code flow with PKCE. Authlib checks the state, and the token's signature, issuer, nonce and times."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.django_client import OAuth
from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from joserfc.errors import JoseError
from requests import RequestException

from corpus.pages import shareable_url
from corpus.signon.identities import Person
from jobs.errors import Refusal, Unavailable

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 5
LONGEST_CLAIM = 255


def begin(request: HttpRequest, purpose: dict[str, Any], ask_again: bool = False) -> str:
    """Where to send the browser. `purpose` is kept with this very attempt, so that tabs do not mix."""
    client, back = _client(**settings.SIGN_ON), shareable_url(request, reverse("sign-on-return"))
    with _explained():
        attempt = client.create_authorization_url(back, **({"prompt": "login"} if ask_again else {}))
    client.save_authorize_data(request, redirect_uri=back, purpose=purpose, **attempt)
    return attempt["url"]


def purpose_of(request: HttpRequest) -> dict[str, Any] | None:
    """None unless this browser began the attempt, within the hour, and has not finished it."""
    attempt = _client(**settings.SIGN_ON).framework.get_state_data(request.session, request.GET.get("state"))
    return attempt and attempt["purpose"]


def finish(request: HttpRequest) -> Person:
    client = _client(**settings.SIGN_ON)
    with _explained():
        methods = client.load_server_metadata().get("token_endpoint_auth_methods_supported", ())
        if "client_secret_post" in methods and "client_secret_basic" not in methods:
            client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
        issuer = settings.SIGN_ON["issuer"].rstrip("/")
        wanted = {"iss": [issuer, f"{issuer}/"], "aud": [client.client_id]}
        checks = {claim: {"essential": True, "values": values} for claim, values in wanted.items()}
        token = client.authorize_access_token(request, claims_options=checks)
        if "id_token" not in token:
            raise ValueError("the reply has no ID token")
        claims = token["userinfo"]
        subject = claims["sub"]
        if not (isinstance(subject, str) and 0 < len(subject) <= LONGEST_CLAIM and subject.isprintable()):
            raise ValueError("the ID token's subject cannot be stored")
    name = next(filter(None, map(claims.get, ("preferred_username", "email", "name"))), "")
    return Person(claims["iss"], subject, "".join(filter(str.isprintable, str(name)))[:LONGEST_CLAIM])


@cache
def _client(issuer: str, client_id: str, client_secret: str, name: str) -> Any:
    """It keeps the provider's addresses and keys, and fetches the keys again when they change."""
    return OAuth().register(
        "provider",
        client_id=client_id,
        client_secret=client_secret,
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": "openid profile email",
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT_SECONDS,
        },
    )


@contextmanager
def _explained() -> Iterator[None]:
    """The cause goes to the operator's log, and not to the page."""
    name = settings.SIGN_ON["name"]
    try:
        yield
    except RequestException as error:
        logger.warning("Single sign-on: the provider did not answer properly: %r", error)
        raise Unavailable(f"Leadline cannot reach {name} just now. Try again in a few minutes.") from error
    except (AuthlibBaseError, JoseError, ValueError, RuntimeError) as error:
        if getattr(error, "error", "") == "access_denied":
            raise Refusal(f"Signing in with {name} was cancelled or refused.") from error
        logger.warning("Single sign-on failed: %r", str(error))
        raise Refusal(
            f"Signing in with {name} failed. Whoever runs this site can see why in its log."
        ) from error
