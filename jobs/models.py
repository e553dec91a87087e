from datetime import timedelta

from django.db import models
from django.db.models import Q
from django.utils import timezone

LONGEST_TITLE = 300


class Lane(models.TextChoices):
    """Each lane has its own worker, so that a long job cannot block a short one."""

    MODELS = "models"
    FILES = "files"
    LIVE = "live"


class Job(models.Model):
    """Background work. This table is the truth; the broker only wakes a worker."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    ACTIVE = (State.QUEUED, State.RUNNING)

    title = models.CharField(max_length=LONGEST_TITLE)
    name = models.CharField(max_length=200)
    arguments = models.JSONField(default=dict)
    lane = models.CharField(max_length=10, choices=Lane)
    subject = models.CharField(max_length=50, blank=True, db_index=True)
    key = models.CharField(max_length=100, blank=True, db_index=True)
    parent = models.ForeignKey(
        "self", models.CASCADE, null=True, blank=True, related_name="parts", help_text="See jobs.parts."
    )
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED, db_index=True)
    attempts = models.PositiveIntegerField(default=0)
    worker = models.CharField(max_length=300, blank=True, help_text="Who claimed it last.")
    cancel_requested = models.BooleanField(default=False)
    stage = models.CharField(max_length=LONGEST_TITLE, blank=True)
    done = models.BigIntegerField(default=0)
    total = models.BigIntegerField(default=0)
    result = models.JSONField(null=True, blank=True)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    not_before = models.DateTimeField(null=True, blank=True, help_text="Set when it has been postponed.")
    stage_started_at = models.DateTimeField(default=timezone.now)
    touched_at = models.DateTimeField(default=timezone.now, help_text="Last send, heartbeat or ending.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["key"],
                condition=Q(state__in=["queued", "running"]) & ~Q(key=""),
                name="one_active_job",
            )
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def is_active(self) -> bool:
        return self.state in self.ACTIVE

    @property
    def time_left(self) -> timedelta | None:
        """For the current stage, at its pace so far."""
        if self.state != self.State.RUNNING or not 0 < self.done < self.total:
            return None
        return (timezone.now() - self.stage_started_at) * (self.total - self.done) / self.done


class Pulse(models.Model):
    """When a worker was last heard from, once for each of its lanes."""

    worker = models.CharField(max_length=300)
    lane = models.CharField(max_length=10, choices=Lane)
    seen_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["worker", "lane"], name="one_pulse")]
