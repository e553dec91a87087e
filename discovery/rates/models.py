"""The order in which a hunt first handed its candidates out, and the themes that it measures."""

from django.db import models
from django.utils import timezone

from discovery.models import Hunt


class Theme(models.Model):
    """A slice of the candidates. It never changes, so that later draws are a fair test of it."""

    hunt = models.ForeignKey(Hunt, models.CASCADE, related_name="themes")
    name = models.CharField(max_length=300)
    members = models.JSONField(help_text="Candidates' numbers, the most typical first.")
    turns_before = models.PositiveIntegerField(help_text="How many turns the hunt had when it was fixed.")
    created_at = models.DateTimeField(default=timezone.now)


class Turn(models.Model):
    """A candidate's first time out. It outlasts a step that is undone or given up, and a removed document."""

    hunt = models.ForeignKey(Hunt, models.CASCADE, related_name="turns")
    number = models.PositiveIntegerField(help_text="The candidate's row in the hunt's pool.")
    is_drawn = models.BooleanField(default=False, help_text="At random, from all that had had no turn.")
    theme = models.ForeignKey(
        Theme, models.SET_NULL, null=True, related_name="turns", help_text="If drawn at random from it alone."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["hunt", "number"], name="one_turn_for_a_candidate")]
