"""The promise, and the rounds that work towards it."""

from django.db import models
from django.utils import timezone

from corpus.models import Project
from corpus.tasks import Scheme
from inference.models import Model


class Phase(models.TextChoices):
    SUPPORT = "support", "Teaching the model"
    REVIEW = "review", "Reviewing the doubtful"
    AUDIT = "audit", "Auditing"
    FINISHING = "finishing", "Settling the last ones"
    DONE = "done", "Finished"


class Promise(models.Model):
    """The quality that the finished dataset must have, and how to get there."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True)
    alpha = models.FloatField(default=0.05, help_text="The error allowed.")
    delta = models.FloatField(default=0.05, help_text="The chance of certifying a dataset that has more.")
    exact_spans = models.BooleanField(default=False)
    recall_only = models.BooleanField(default=False, help_text="Nothing is promised of precision.")
    labels = models.JSONField(default=list, blank=True, help_text="Numbers of labels to test at any cost.")
    let_go = models.JSONField(
        default=list, blank=True, help_text="Numbers of labels that may be rare or weak."
    )
    is_wanted = models.BooleanField(default=False, help_text="Someone has asked for a certificate.")
    strategy = models.CharField(max_length=20, default="depth")

    @classmethod
    def of(cls, project: Project) -> "Promise":
        return cls.objects.filter(project=project).first() or cls(project=project)

    def judged(self, scheme: Scheme) -> set[int]:
        """The labels that may not be left weak, or unfound if they are rare."""
        return {label.number for label in scheme.every_label if not label.is_background} - set(self.let_go)

    @property
    def level(self) -> float:
        return 1 - self.alpha

    @property
    def confidence(self) -> float:
        return 1 - self.delta


class Round(models.Model):
    """The plan at one moment. The latest one is in force, and the rest are the project's history."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="rounds")
    model = models.ForeignKey(Model, models.SET_NULL, null=True)
    revision = models.PositiveIntegerField(help_text="The project's revision that it was planned for.")
    last_answer_id = models.BigIntegerField()
    phase = models.CharField(max_length=10, choices=Phase, default=Phase.SUPPORT)
    reason = models.TextField(blank=True)
    size = models.PositiveIntegerField(default=0, help_text="Answers until the next round.")
    labelled = models.PositiveIntegerField(help_text="Sentences that people had labelled.")
    calibration_left = models.PositiveIntegerField(default=0)
    review = models.PositiveIntegerField(null=True, help_text="Projected.")
    draws = models.PositiveIntegerField(null=True, help_text="Projected.")
    work_by_level = models.JSONField(default=list, help_text="[level, projected sentences] pairs.")
    depths = models.JSONField(default=list, help_text="How many undecided words have each depth.")
    disagreement = models.FloatField(null=True, help_text="Between blind repeats and first answers.")
    rare_labels = models.JSONField(default=list, help_text="Numbers of those that the promise is to find.")
    weak_labels = models.JSONField(default=list, help_text="Numbers of those that keep the queue going.")
    estimate = models.FloatField(null=True, help_text="The export's quality, if the model labelled the rest.")
    awaits_request = models.BooleanField(default=False, help_text="An audit starts if someone asks for it.")
    created_at = models.DateTimeField(default=timezone.now)


class Tally(models.Model):
    """The counts that are too large to take on every look. Whatever changes them deletes the row."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True)
    revision = models.PositiveIntegerField()
    total = models.PositiveIntegerField()
    imported = models.PositiveIntegerField()
    model = models.PositiveIntegerField()


def latest_round(project: Project) -> Round | None:
    return project.rounds.order_by("-pk").first()
