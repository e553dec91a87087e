"""Adding a webhook, and reading its secret."""

import secrets
from base64 import b64encode
from collections.abc import Collection

from django.db import transaction
from django.views.decorators.debug import sensitive_variables

from corpus.models import Project
from corpus.sealing import seal, unseal
from corpus.webhooks import hosts
from corpus.webhooks.events import TITLES
from corpus.webhooks.models import Webhook
from jobs.errors import Conflict, Refusal

MOST_WEBHOOKS = 10
UNREADABLE = (
    "Its secret was encrypted on another installation, and cannot be read. Remove it and add it again."
)


@sensitive_variables()
@transaction.atomic
def subscribe(project: Project, url: str, events: Collection[str]) -> Webhook:
    hosts.require_allowed(url)
    project.lock()
    if project.webhooks.filter(url=url).exists():
        raise Conflict("This project has a webhook at that address already.")
    if project.webhooks.count() >= MOST_WEBHOOKS:
        raise Refusal(f"The limit is {MOST_WEBHOOKS} webhooks a project.")
    secret = "whsec_" + b64encode(secrets.token_bytes(32)).decode()
    wanted = [name for name in TITLES if name in events]
    return project.webhooks.create(url=url, events=wanted, sealed_secret=seal(secret, url))


@sensitive_variables()
def secret_of(webhook: Webhook) -> str:
    if (secret := unseal(webhook.sealed_secret, webhook.url)) is None:
        raise Refusal(UNREADABLE)
    return secret


def hindrance(webhook: Webhook) -> str:
    """Why it gets nothing just now. Empty if all is well."""
    try:
        hosts.require_allowed(webhook.url)
        secret_of(webhook)
    except Refusal as refusal:
        return str(refusal)
    return "It answered 410 Gone, so it is sent nothing until a test works." if webhook.is_gone else ""
