"""Audits, their draws, and the certificates that they earn."""

from pathlib import Path
from uuid import uuid4

from django.db import models
from django.utils import timezone

from corpus.models import Project, Sentence
from labeling.core.betting import threshold
from labeling.core.claims import Claim, Test
from labeling.models.work import Answer


class Audit(models.Model):
    """One attempt to certify. Everything but its state is fixed before the first draw."""

    class State(models.TextChoices):
        RUNNING = "running"
        PASSED = "passed"  # its labels are still to be written
        ACCEPTED = "accepted"
        FAILED = "failed"
        WITHDRAWN = "withdrawn"

    project = models.ForeignKey(Project, models.CASCADE, related_name="audits")
    attempt = models.PositiveIntegerField()
    state = models.CharField(max_length=10, choices=State, default=State.RUNNING)
    model = models.JSONField(help_text="The frozen model's version and encoder.")
    file_name = models.UUIDField(default=uuid4, help_text="Of the frozen sentences and labels.")
    seed = models.CharField(max_length=64)
    alpha = models.FloatField()
    delta = models.FloatField()
    trust_imports = models.BooleanField()
    background = models.IntegerField(null=True)
    codes = models.JSONField(help_text="The labels that people and the model could choose from.")
    frozen_tests = models.JSONField()
    tallies = models.JSONField(help_text="[unit, label, people's marks, accepted marks] rows.")
    run = models.PositiveIntegerField(default=0, help_text="Draws answered with no gap.")
    evidence = models.FloatField(default=0, help_text="The slowest test's progress; it passes at 1.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "attempt"], name="one_audit_attempt")]

    @property
    def path(self) -> Path:
        return self.project.folder / "audits" / f"{self.file_name.hex}.npz"

    @property
    def needed(self) -> float:
        return threshold(self.attempt, self.delta)

    @property
    def checked(self) -> int:
        """How many sentences the run's draws fell on. One that is drawn twice is labelled once."""
        return self.draws.filter(number__lt=self.run).values("sentence").distinct().count()

    @property
    def tests(self) -> list[Test]:
        return [Test(Claim(*claim), *numbers) for claim, *numbers in self.frozen_tests]


class Draw(models.Model):
    audit = models.ForeignKey(Audit, models.CASCADE, related_name="draws")
    number = models.PositiveIntegerField()
    sentence = models.ForeignKey(Sentence, models.CASCADE, related_name="draws")
    predicted = models.JSONField()
    first = models.ForeignKey(Answer, models.CASCADE, null=True, related_name="+")
    truth = models.JSONField(null=True, help_text="Null until it is answered, and while it is skipped.")
    values = models.JSONField(default=list, help_text="Its x for each test.")
    awaits_second = models.BooleanField(default=False)
    was_on_screen = models.BooleanField(default=False, help_text="When the audit ended.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["audit", "number"], name="one_draw_number")]


class Certificate(models.Model):
    """A passed audit, tied to one exact export."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="certificates")
    audit = models.ForeignKey(Audit, models.CASCADE)
    revision = models.PositiveIntegerField()
    last_answer_id = models.BigIntegerField()
    body = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)


def latest_audit(project: Project) -> Audit | None:
    return project.audits.order_by("-attempt").first()


def is_auditing(project: Project) -> bool:
    return project.audits.filter(state__in=[Audit.State.RUNNING, Audit.State.PASSED]).exists()
