"""The queue's tickets, and what people do with them."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from corpus.models import Member, Project, Sentence


class Purpose(models.TextChoices):
    SUPPORT = "support"
    REVIEW = "review"
    RECHECK = "recheck"
    CORRECTION = "correction"
    CALIBRATION = "calibration"
    REPEAT = "repeat"
    AUDIT = "audit"
    SECOND = "second"
    ASSIGNED = "assigned"
    BULK = "bulk"
    GOLD = "gold"
    ADJUDICATION = "adjudication"
    COMBINED = "combined"  # by nobody: votes weighed by reliability


# The person sees no prediction, marks, set, neighbours or earlier answer.
BLIND = (Purpose.CALIBRATION, Purpose.REPEAT, Purpose.AUDIT, Purpose.SECOND, Purpose.GOLD)
# These measure the person, and leave the sentence's labels alone.
MEASURING = (Purpose.REPEAT, Purpose.GOLD)
# Tickets that someone is waiting for go before the planned ones, whose positions start at 0.
FRONT_OF_QUEUE = -1


# Answers that came with a file, from the annotators of another tool.
IMPORTED_BATCH = "imported"
# It holds a space, which no real account's name can.
SIMULATED_NAME = "simulated annotator"


class Ticket(models.Model):
    """A sentence in the queue. Holding it is a lease on its next answer, and it ends when that settles."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="tickets")
    sentence = models.OneToOneField(Sentence, models.CASCADE)
    purpose = models.CharField(max_length=12, choices=Purpose)
    position = models.IntegerField()
    holder = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    expires_at = models.DateTimeField(null=True)
    not_for = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    assignee = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")
    membership = models.ForeignKey(
        Member, models.CASCADE, null=True, related_name="+", help_text="An assignment ends with it."
    )
    slot = models.PositiveSmallIntegerField(default=0, help_text="How many people have answered it so far.")
    is_disputed = models.BooleanField(default=False, help_text="They disagree, so it waits for a reviewer.")
    suggestion = models.JSONField(null=True, help_text="Their votes, combined by reliability.")
    sureness = models.FloatField(null=True, help_text="The chance of the suggestion's least sure label.")
    deciding = models.JSONField(default=list, help_text="Words that decided a document's prediction.")

    class Meta:
        indexes = [models.Index(fields=["project", "position"])]


class Skip(models.Model):
    sentence = models.ForeignKey(Sentence, models.CASCADE, related_name="skips")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "sentence"], name="one_skip")]


class Answer(models.Model):
    """One person's labels for one sentence. Answers are never changed or deleted, only withdrawn."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="answers")
    sentence = models.ForeignKey(Sentence, models.CASCADE, related_name="answers")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    labels = models.JSONField()
    purpose = models.CharField(max_length=12, choices=Purpose)
    prediction_shown = models.BooleanField()
    seconds = models.FloatField(null=True, help_text="Active time on the screen.")
    is_vote = models.BooleanField(default=False, help_text="One of several independent answers.")
    is_open = models.BooleanField(default=False, help_text="A vote on a sentence that is not settled yet.")
    batch = models.CharField(max_length=50, blank=True, help_text="Answers that were made at one stroke.")
    before = models.JSONField(null=True, help_text="The imported or accepted labels that it replaced.")
    withdrawn_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["project", "user"]), models.Index(fields=["project", "id"])]


def simulated_answers(project: Project) -> models.QuerySet[Answer]:
    return project.answers.filter(user__username__startswith=SIMULATED_NAME)


def last_answer_id(project: Project) -> int:
    return project.answers.order_by("-pk").values_list("pk", flat=True).first() or 0


def undecided(project: Project) -> models.QuerySet[Sentence]:
    return project.sentences.filter(origin="")


def is_settled(project: Project) -> bool:
    """Whether everything has labels, and none of them waits for a vote, a reviewer or a second look."""
    return not (undecided(project).exists() or project.sentences.filter(needs_person=True).exists())
