"""Putting events on their way. Nothing here touches the network."""

import json
from dataclasses import asdict
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from corpus.models import Project
from corpus.webhooks.events import Event, Trial
from corpus.webhooks.models import Delivery, Webhook
from jobs.models import Lane
from jobs.queue import leave_for_a_worker

LOGGED_FOR = timedelta(days=30)


def announce(project: Project, event: Event) -> None:
    """Call it in the transaction that makes the event true. It is then sent if, and only if, that commits."""
    for webhook in project.webhooks.filter(is_gone=False):
        if event.type in webhook.events:
            _deliver(webhook, event)


@transaction.atomic
def send_test(webhook: Webhook) -> Delivery:
    """A test that is still waiting stands for this one too."""
    webhook.project.lock()
    waiting = webhook.deliveries.filter(type=Trial.type, state=Delivery.State.PENDING).first()
    return waiting or _deliver(webhook, Trial())


@transaction.atomic
def send_again(delivery: Delivery) -> None:
    """For one that has failed for good. It starts its tries afresh."""
    failed = Delivery.objects.filter(pk=delivery.pk, state=Delivery.State.FAILED)
    if failed.update(state=Delivery.State.PENDING, tries=0, outcome=""):
        _queue(delivery)
    delivery.refresh_from_db()


def log_of(project: Project) -> QuerySet[Delivery]:
    return Delivery.objects.filter(webhook__project=project).select_related("webhook").order_by("-pk")


@transaction.atomic
def _deliver(webhook: Webhook, event: Event) -> Delivery:
    now, project = timezone.now(), webhook.project
    webhook.deliveries.filter(created_at__lt=now - LOGGED_FOR).exclude(state=Delivery.State.PENDING).delete()
    data = {"project": project.name, "project_id": project.pk} | asdict(event)
    body = json.dumps({"type": event.type, "timestamp": now.isoformat(), "data": data})
    delivery = webhook.deliveries.create(type=event.type, body=body)
    _queue(delivery)
    return delivery


def _queue(delivery: Delivery) -> None:
    """The job has no subject, because planning waits for a project's jobs and this one may take a day."""
    arguments = {"delivery_id": delivery.pk}
    leave_for_a_worker("deliver_webhook", arguments, title=f"Sending {delivery.type}", lane=Lane.FILES)
