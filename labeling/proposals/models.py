from django.conf import settings
from django.db import models

from corpus.models import Project, Sentence


class Proposal(models.Model):
    """A label that people have asked for while annotating."""

    class State(models.TextChoices):
        OPEN = "open"
        ACCEPTED = "accepted"
        DECLINED = "declined"

    project = models.ForeignKey(Project, models.CASCADE, related_name="label_proposals")
    name = models.CharField(max_length=200)
    folded = models.TextField(help_text="Names that differ only by case are one proposal.")
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    accepted_as = models.CharField(max_length=200, blank=True, help_text="The label's name at that time.")
    reply = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "folded"], name="one_proposal_a_name")]


class Occasion(models.Model):
    """One person's asking for it, at one sentence."""

    proposal = models.ForeignKey(Proposal, models.CASCADE, related_name="occasions")
    sentence = models.ForeignKey(Sentence, models.CASCADE, related_name="+")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    note = models.TextField(blank=True)
    has_news = models.BooleanField(default=False, help_text="Its author has not seen the decision.")

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["proposal", "sentence", "author"], name="one_occasion")
        ]
