import numpy as np
from django.db import models

from corpus.models import Project

MEMBER = np.dtype([("document", "<i8"), ("fit", "<f2")])


class Grouping(models.Model):
    """What a project's groups have in common."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="grouping")
    namer = models.CharField(max_length=100, blank=True, help_text="A language model. Blank is key phrases.")
    last_document = models.BigIntegerField(default=0, help_text="Later ones are in no group.")
    removed = models.PositiveIntegerField(default=0, help_text="The project's count, when last looked at.")


class Group(models.Model):
    """Documents that are alike, suggested as one label."""

    class State(models.TextChoices):
        OPEN = "open"
        DROPPED = "dropped"
        ACCEPTED = "accepted"

    project = models.ForeignKey(Project, models.CASCADE, related_name="groups")
    name = models.CharField(max_length=200)
    phrases = models.JSONField(default=list)
    # Not a row each, so that all of a large project's groups are replaced in one short transaction.
    packed = models.BinaryField(help_text="Its documents' ids and fits, the most typical first.")
    position = models.IntegerField(default=0, help_text="Similar groups are adjacent.")
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    is_named = models.BooleanField(default=False, help_text="By the owner, so regrouping keeps it.")
    is_reshaped = models.BooleanField(default=False, help_text="Merged or split, so regrouping keeps it.")
    label = models.PositiveIntegerField(null=True, help_text="The number of the label that it became.")

    class Meta:
        ordering = ["position", "pk"]

    @property
    def members(self) -> np.ndarray:
        return np.frombuffer(self.packed, MEMBER)

    @property
    def documents(self) -> list[int]:
        return self.members["document"].tolist()

    @property
    def size(self) -> int:
        return len(self.members)

    def spread(self, count: int) -> list[int]:
        """Some of its documents, at even steps from the most typical to the least."""
        places = np.linspace(0, self.size - 1, min(count, self.size)).astype(int)
        return self.members["document"][places].tolist()


def pack(documents: np.ndarray, fits: np.ndarray) -> bytes:
    members = np.empty(len(documents), MEMBER)
    members["document"], members["fit"] = documents, fits
    return members[np.argsort(-fits, kind="stable")].tobytes()
