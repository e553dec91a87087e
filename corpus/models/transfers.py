"""What lets a program send an import again, and pull only what has changed."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from corpus.models.projects import Project


class Receipt(models.Model):
    """The answer to an import that came with an idempotency key. See corpus.receipts."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, db_index=False)
    key = models.CharField(max_length=200)
    digest = models.CharField(max_length=64, help_text="Of the request.")
    project = models.ForeignKey(Project, models.CASCADE, null=True)
    answer = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "key"], name="one_receipt_a_key")]


class Pull(models.Model):
    """A reading of the changes that reached its end. See corpus.change_feed."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="pulls")
    cursor = models.CharField(max_length=24, unique=True)
    newest_sighting = models.BigIntegerField(help_text="When it began.")


class Sighting(models.Model):
    """A document's row, as a pull last found it. It outlives the document, to tell of its removal."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="sightings", db_index=False)
    document = models.BigIntegerField()
    key = models.TextField()
    digest = models.CharField(max_length=32, blank=True, help_text="Blank once it has been removed.")
    cursor = models.CharField(max_length=24, help_text="Of the pull that found it so.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "document", "key"], name="one_sighting")]
