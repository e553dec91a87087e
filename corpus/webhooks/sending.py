"""The job that signs and sends one delivery, as standardwebhooks.com describes, and tries again later."""

import asyncio
import random
from datetime import timedelta
from http import HTTPStatus

import httpx2
import standardwebhooks
from django.utils import timezone

from corpus.webhooks import hosts
from corpus.webhooks.events import Trial
from corpus.webhooks.models import Delivery, Webhook
from corpus.webhooks.subscribing import secret_of
from jobs.errors import Postponed, Refusal
from jobs.progress import Progress, silent

TIMEOUT_SECONDS = 10
WAITS = [timedelta(minutes=minutes) for minutes in (0.1, 1, 5, 30, 120, 300, 600, 840)]
# Imports share this worker, so a receiver that hangs may hold it only once in this time.
REST = timedelta(minutes=1)


class _Undelivered(Exception):
    """Why, in words for the log. A later try may work, which after a `Refusal` it would not."""


def deliver(delivery_id: int, progress: Progress = silent) -> None:
    pending = Delivery.objects.filter(pk=delivery_id, state=Delivery.State.PENDING)
    if (delivery := pending.select_related("webhook").first()) is None:
        return
    wait = None
    try:
        state, outcome = Delivery.State.DELIVERED, _try(delivery)
    except Refusal as refusal:
        state, outcome = Delivery.State.FAILED, str(refusal)
    except _Undelivered as failure:
        if delivery.type != Trial.type and delivery.tries < len(WAITS):
            wait = WAITS[delivery.tries] * random.uniform(1, 1.2)
        state, outcome = Delivery.State.PENDING if wait else Delivery.State.FAILED, str(failure)
    now = timezone.now()
    pending.update(
        state=state, outcome=outcome, tries=delivery.tries + 1, tried_at=now, next_try_at=wait and now + wait
    )
    if wait:
        raise Postponed(wait)


def _try(delivery: Delivery) -> str:
    webhook, row = delivery.webhook, Webhook.objects.filter(pk=delivery.webhook_id)
    hosts.require_allowed(webhook.url)  # it may have been withdrawn since
    if delivery.type != Trial.type:
        if webhook.is_gone:
            raise Refusal("Not sent, because the receiver has answered 410 Gone.")
        if webhook.timed_out_at and timezone.now() < webhook.timed_out_at + REST:
            raise _Undelivered("Not sent, because the receiver had just failed to answer.")
    try:
        status = asyncio.run(_post(webhook.url, _headers(delivery), delivery.body))
    except TimeoutError:
        row.update(timed_out_at=timezone.now())
        raise _Undelivered(f"No answer came in {TIMEOUT_SECONDS} seconds.") from None
    except (httpx2.ConnectError, httpx2.InvalidURL, UnicodeError):
        raise _Undelivered("No connection could be made. Check the host, port and certificate.") from None
    except (httpx2.HTTPError, OSError):
        raise _Undelivered("The connection broke, or the answer was not HTTP.") from None
    if 200 <= status < 300:
        row.update(is_gone=False, timed_out_at=None)
        return f"It answered {status}."
    if status == HTTPStatus.GONE:
        row.update(is_gone=True)
        raise Refusal("It answered 410 Gone.")
    raise _Undelivered(
        f"It answered {status}" + (", and redirects are not followed." if status // 100 == 3 else ".")
    )


def _headers(delivery: Delivery) -> dict[str, str]:
    now, signer = timezone.now(), standardwebhooks.Webhook(secret_of(delivery.webhook))
    return {
        "content-type": "application/json",
        "user-agent": "Leadline",
        "webhook-id": delivery.header_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signer.sign(delivery.header_id, now, delivery.body),
    }


async def _post(url: str, headers: dict[str, str], body: str) -> int:
    """One time limit covers it all, as the library's would start again with each byte. No body is read."""
    async with (
        asyncio.timeout(TIMEOUT_SECONDS),
        httpx2.AsyncClient(follow_redirects=False, trust_env=False, timeout=None) as client,
        client.stream("POST", url, headers=headers, content=body) as response,
    ):
        return response.status_code
