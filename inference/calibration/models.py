from copy import copy
from pathlib import Path
from uuid import uuid4

from django.db import models
from django.utils import timezone

from corpus.models import Project
from inference.models import Model


class Calibration(models.Model):
    """How a project's models state their confidence. With no row, each uses its usual method."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    insisted = models.CharField(max_length=20, blank=True, help_text="The owner's method, whatever is best.")
    # Other kinds are compared whenever they are made. A memory model takes longer, so its result is kept.
    comparison = models.JSONField(null=True, help_text="See inference.calibration.core.comparison.compare.")
    compared = models.ForeignKey(Model, models.SET_NULL, null=True, related_name="+")

    @property
    def own_method(self) -> str:
        """The method for the project's memory models."""
        return self.insisted or (self.comparison["best"] if self.comparison else "built-in")


class Cascade(models.Model):
    """Quick models in front of one version of the project's model, with thresholds that bound the harm."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    model = models.ForeignKey(Model, models.CASCADE, related_name="+")
    folder_name = models.UUIDField(default=uuid4)
    stages = models.JSONField(help_text="The quick models' names, in the order that they are asked.")
    thresholds = models.JSONField(help_text="One for each quick model; null if it never answers.")
    xi = models.FloatField()
    delta = models.FloatField()
    report = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def last_stage(self) -> Model:
        """The model with the cascade's own copy of its files, since the bound is about that version alone."""
        kept = copy(self.model)
        kept.folder_name = self.folder_name
        return kept

    @property
    def folder(self) -> Path:
        return self.last_stage.folder

    @property
    def saves_work(self) -> bool:
        return any(threshold is not None for threshold in self.thresholds)


class Guard(models.Model):
    """When to switch to a safe fallback, worked out from one file of logged episodes."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    file_name = models.CharField(max_length=255)
    report = models.JSONField(help_text="See inference.calibration.guarding.find_guard.")
    created_at = models.DateTimeField(default=timezone.now)


def calibration_of(project: Project) -> Calibration:
    return Calibration.objects.filter(project=project).first() or Calibration(project=project)
