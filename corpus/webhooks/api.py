"""The owner's routes for webhooks and their log."""

import json
from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from corpus.access import project_view
from corpus.api import PAGING, paged, validated
from corpus.models import Member, Role
from corpus.webhooks import announcing, subscribing
from corpus.webhooks.events import TITLES
from corpus.webhooks.models import LONGEST_URL, Delivery, Webhook

TAGS = ["webhooks"]


class WebhookSerializer(s.Serializer):
    url = s.CharField(max_length=LONGEST_URL, help_text="On a host that the operator allows.")
    events = s.ListField(child=s.ChoiceField(list(TITLES)), default=list(TITLES), allow_empty=False)


def _webhook(webhook: Webhook) -> dict[str, Any]:
    problem = subscribing.hindrance(webhook) or None
    return {"id": webhook.pk, "url": webhook.url, "events": webhook.events, "problem": problem}


def _delivery(delivery: Delivery) -> dict[str, Any]:
    fields = ("type", "state", "tries", "outcome", "created_at", "tried_at", "next_try_at")
    return {
        "id": delivery.pk,
        "webhook": delivery.webhook_id,
        "message_id": delivery.header_id,
        **{name: getattr(delivery, name) for name in fields},
        "body": json.loads(delivery.body),
    }


@extend_schema(methods=["GET"], parameters=PAGING, responses={200: dict}, tags=TAGS)
@extend_schema(methods=["POST"], request=WebhookSerializer, responses={201: dict}, tags=TAGS)
@api_view(["GET", "POST"])
@project_view(Role.OWNER)
def webhooks(request: Request, member: Member) -> Response:
    """List the webhooks, or add one. Only the answer to that has its `secret`."""
    if request.method == "GET":
        return paged(request, member.project.webhooks.all(), _webhook)
    added = subscribing.subscribe(member.project, **validated(WebhookSerializer, request))
    return Response(_webhook(added) | {"secret": subscribing.secret_of(added)}, 201)


@extend_schema(responses={204: None}, tags=TAGS)
@api_view(["DELETE"])
@project_view(Role.OWNER)
def remove(request: Request, member: Member, webhook_id: int) -> Response:
    """Remove a webhook, its log, and whatever it has yet to be sent."""
    get_object_or_404(member.project.webhooks, pk=webhook_id).delete()
    return Response(status=204)


@extend_schema(request=None, responses={202: dict}, tags=TAGS)
@api_view(["POST"])
@project_view(Role.OWNER)
def send_test(request: Request, member: Member, webhook_id: int) -> Response:
    """Send it a `webhook.test` event, once."""
    found = get_object_or_404(member.project.webhooks, pk=webhook_id)
    return Response(_delivery(announcing.send_test(found)), 202)


@extend_schema(parameters=PAGING, responses={200: dict}, tags=TAGS)
@api_view(["GET"])
@project_view(Role.OWNER)
def deliveries(request: Request, member: Member) -> Response:
    """What was sent to the project's webhooks, oldest first, and how it went."""
    return paged(request, announcing.log_of(member.project), _delivery)


@extend_schema(request=None, responses={202: dict}, tags=TAGS)
@api_view(["POST"])
@project_view(Role.OWNER)
def send_again(request: Request, member: Member, delivery_id: int) -> Response:
    """Start again with a delivery that has failed."""
    found = get_object_or_404(announcing.log_of(member.project), pk=delivery_id)
    announcing.send_again(found)
    return Response(_delivery(found), 202)
