"""What sources other than people say of the text."""

from django.db import models
from django.utils import timezone

from corpus.models.documents import Sentence
from corpus.models.projects import Project


class SourceKind(models.TextChoices):
    LABELS = "labels", "Labels to check"
    IMPORTED = "imported", "Imported"
    LANGUAGE_MODEL = "language-model", "Language model"
    MODEL = "model", "Hugging Face model"
    ENDPOINT = "endpoint", "Endpoint"
    TERMS = "terms", "Terms"
    PATTERN = "pattern", "Pattern"
    GROUPS = "groups", "Groups"


class StoredSource(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="sources")
    kind = models.CharField(max_length=20, choices=SourceKind)
    name = models.CharField(max_length=300)
    is_used = models.BooleanField(default=True, help_text="Its opinions are combined.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "kind", "name"], name="one_source_name")]

    def __str__(self) -> str:
        return self.name


class SourceOpinion(models.Model):
    """It steers the queue and may become the model's guess. It is never a label, and never evidence."""

    source = models.ForeignKey(StoredSource, models.CASCADE, related_name="opinions", db_index=False)
    sentence = models.ForeignKey(Sentence, models.CASCADE, related_name="opinions")
    codes = models.JSONField(help_text="One for each of the sentence's, or null where it says nothing.")
    confidences = models.JSONField(null=True, help_text="One for each code, or null.")
    chances = models.JSONField(null=True, help_text="A document's likeliest [code, chance] pairs.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "sentence"], name="one_opinion_a_source")]
