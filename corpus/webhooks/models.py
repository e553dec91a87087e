from uuid import uuid4

from django.db import models
from django.utils import timezone

from corpus.models import Project

LONGEST_URL = 500


class AllowedHost(models.Model):
    """One that an administrator has allowed on the page, besides those in LEADLINE_WEBHOOK_HOSTS."""

    origin = models.CharField(max_length=LONGEST_URL, unique=True)


class Webhook(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="webhooks", db_index=False)
    url = models.CharField(max_length=LONGEST_URL)
    events = models.JSONField(help_text="The types that it is sent.")
    sealed_secret = models.TextField()
    is_gone = models.BooleanField(default=False, help_text="It answered 410, and no test has worked since.")
    timed_out_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "url"], name="one_webhook_an_address")]


class Delivery(models.Model):
    """One event for one webhook. Every try sends the same id and body."""

    class State(models.TextChoices):
        PENDING = "pending"
        DELIVERED = "delivered"
        FAILED = "failed"

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries")
    message_id = models.UUIDField(default=uuid4)
    type = models.CharField(max_length=40)
    body = models.TextField()
    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    tries = models.PositiveIntegerField(default=0)
    outcome = models.CharField(max_length=300, blank=True, help_text="Of the last try, in words.")
    created_at = models.DateTimeField(default=timezone.now)
    tried_at = models.DateTimeField(null=True)
    next_try_at = models.DateTimeField(null=True)

    @property
    def header_id(self) -> str:
        return f"msg_{self.message_id.hex}"
