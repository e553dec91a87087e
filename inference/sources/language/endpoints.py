"""The endpoints that owners can prompt: those in LEADLINE_CHAT_ENDPOINTS, and those added on the page.

A stored key is encrypted with ENCRYPTION_KEY, which is in no backup. SECRET_KEY is in every one.
"""

from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.views.decorators.debug import sensitive_variables

from corpus.sealing import seal, unseal
from inference.sources.language.models import StoredEndpoint
from inference.sources.language.recipe import LOCAL_MODELS, Endpoint
from jobs.errors import Refusal


def endpoint_names() -> list[str]:
    stored = StoredEndpoint.objects.order_by("name").values_list("name", flat=True)
    return [name for name in dict.fromkeys([*settings.CHAT_ENDPOINTS, *stored]) if name not in LOCAL_MODELS]


def require_endpoint(name: str) -> None:
    """This opens no key."""
    if name not in (names := endpoint_names()):
        known = ", ".join([*LOCAL_MODELS, *names])
        raise Refusal(f"There is no model called {name[:80]!r} here. Choose from {known}.")
    if name in settings.CHAT_ENDPOINTS:
        Endpoint.read(name, settings.CHAT_ENDPOINTS[name])


@sensitive_variables()
def endpoint_named(name: str) -> Endpoint:
    require_endpoint(name)
    if name in settings.CHAT_ENDPOINTS:
        return Endpoint.read(name, settings.CHAT_ENDPOINTS[name])
    stored = StoredEndpoint.objects.get(name=name)
    if (key := _opened(stored)) is None:
        raise Refusal(
            f"The key of the endpoint {name!r} cannot be read here. An administrator should enter it "
            "again, and check that every machine has the same LEADLINE_ENCRYPTION_KEY."
        )
    return Endpoint(name, **stored.options, key=key)


@sensitive_variables()
def save_endpoint(stored: StoredEndpoint, options: dict[str, Any], key: str | None) -> None:
    """A `key` of None keeps the stored one, but never for a new address: that would give the key away."""
    Endpoint.read(stored.name, options | {"key": key or ""}, "The endpoint")
    address = urlsplit(options["url"])
    if "@" in address.netloc or address.query or address.fragment:
        raise Refusal("The address is shown and is not encrypted, so it can have no password and no ? part.")
    if key is None and stored.sealed_key and options["url"] != stored.options["url"]:
        raise Refusal("A key is only ever sent to the address that it was entered for. Enter it again.")
    if key is not None:
        stored.sealed_key = key and seal(key, options["url"])
    stored.options = options
    stored.save()


def has_readable_key(stored: StoredEndpoint) -> bool:
    return bool(_opened(stored))


@sensitive_variables()
def _opened(stored: StoredEndpoint) -> str | None:
    """None if it was sealed with another key, or for another address."""
    return unseal(stored.sealed_key, stored.options["url"]) if stored.sealed_key else ""
