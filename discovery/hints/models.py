"""What the machine has prepared for a hunt's desk, and what each person was shown of it."""

from django.db import models

from discovery.models import Candidate, Hunt, Step


class Assistance(models.Model):
    """A hunt's terms for hints. Until they are first saved, `terms.terms_of` gives the defaults."""

    hunt = models.OneToOneField(Hunt, models.CASCADE, related_name="assistance")
    is_on = models.BooleanField()
    language_model = models.CharField(max_length=200, blank=True, help_text="A chat endpoint's name.")
    token_budget = models.BigIntegerField(default=0)
    tokens = models.BigIntegerField(default=0, help_text="Used so far at that endpoint.")
    problem = models.TextField(blank=True, help_text="Why a model last failed to answer.")
    failed_at = models.DateTimeField(null=True, blank=True)


class Advice(models.Model):
    """The hints for one candidate."""

    candidate = models.OneToOneField(Candidate, models.CASCADE, related_name="advice")
    leaned_on = models.JSONField(null=True, blank=True, help_text="Each stretch's start and end.")
    ignored = models.JSONField(null=True, blank=True)
    proposals = models.JSONField(null=True, blank=True, help_text="Texts. Null until they are prepared.")

    class Meta:
        verbose_name_plural = "advice"


class Offer(models.Model):
    """A person has said that the model is right about this step's original, and has asked for hints."""

    step = models.OneToOneField(Step, models.CASCADE, related_name="offer")
    proposals = models.JSONField(
        null=True, blank=True, help_text="As shown. Pay rests on them, so they stay."
    )
