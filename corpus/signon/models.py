from django.conf import settings
from django.db import models
from django.utils import timezone


class Identity(models.Model):
    """Who a provider says someone is. Names and addresses change hands, so neither ever finds an account."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="identities")
    issuer = models.CharField(max_length=500)
    subject = models.CharField(max_length=255)
    known_as = models.CharField(max_length=255, blank=True, help_text="Only for showing.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "identities"
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_user_an_identity")]

    def __str__(self) -> str:
        return self.known_as or self.subject
