from django.db import models
from django.utils import timezone

from corpus.models import Label, Project, SourceFile


class Subject(models.TextChoices):
    """Whose accuracy is measured."""

    PREDICTIONS = "predictions", "Its imported predictions"
    LABELS = "labels", "Its imported labels"
    MODEL = "model", "Leadline’s model, before it learnt from this batch"


class FileBatch(models.Model):
    """The draws are fixed when it is opened. The figures follow from them and their checks."""

    file = models.OneToOneField(SourceFile, models.CASCADE, primary_key=True, related_name="batch")
    project = models.ForeignKey(Project, models.CASCADE, related_name="file_batches")
    task = models.CharField(max_length=10, help_text="The codes of its draws mean nothing in another.")
    subject = models.CharField(max_length=12, choices=Subject, blank=True)
    population = models.PositiveIntegerField(default=0, help_text="Sentences that the subject speaks of.")
    draws = models.JSONField(default=list, help_text="[sentence id, the subject's codes], in random order.")
    wanted = models.PositiveIntegerField(default=0, help_text="How many of them people are asked for.")
    is_searched = models.BooleanField(default=False, help_text="For new topics.")

    last_answer_id = models.BigIntegerField(null=True, help_text="When it was measured. Null asks for that.")
    measured_at = models.DateTimeField(default=timezone.now)
    labels_version = models.BigIntegerField(default=0)
    checked = models.PositiveIntegerField(default=0, help_text="Draws settled with no gap.")
    right = models.PositiveIntegerField(default=0)
    answered = models.PositiveIntegerField(default=0, help_text="Those draws, less any that were skipped.")
    low = models.FloatField(null=True)
    high = models.FloatField(null=True)
    floor = models.FloatField(null=True, help_text="The least accuracy that earlier text is likely to have.")
    alarmed_at = models.DateTimeField(null=True)
    is_dismissed = models.BooleanField(default=False, help_text="Home no longer shows its alarm.")
    created_at = models.DateTimeField(default=timezone.now)


class Topic(models.Model):
    """Documents of one batch that are like each other, and like almost nothing before them."""

    batch = models.ForeignKey(FileBatch, models.CASCADE, related_name="topics")
    name = models.CharField(max_length=200)
    documents = models.JSONField(help_text="Their ids, the most typical first. Some may have been removed.")
    label = models.ForeignKey(Label, models.SET_NULL, null=True, related_name="+", help_text="Made of it.")
    is_dismissed = models.BooleanField(default=False)
