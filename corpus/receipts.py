"""An import that is sent again under the same key is done once, and gets the first answer."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.utils import timezone

from corpus.models import Project, Receipt
from jobs.errors import Refusal

KEPT_FOR = timedelta(days=7)
LONGEST_KEY = 200
Answer = dict[str, Any]


@dataclass(frozen=True)
class Sending:
    user: User
    key: str  # empty if the sender gave none
    digest: str

    def __post_init__(self) -> None:
        if len(self.key) > LONGEST_KEY:
            raise Refusal(f"The limit for an Idempotency-Key is {LONGEST_KEY} characters.")

    def earlier_answer(self) -> Answer | None:
        receipt = Receipt.objects.filter(user=self.user, key=self.key).first() if self.key else None
        if receipt and receipt.digest != self.digest:
            raise Refusal("This Idempotency-Key was used for another import. Give each import its own.")
        return receipt.answer if receipt else None

    @transaction.atomic
    def once(self, project: Project, work: Callable[[], Answer]) -> Answer:
        """The receipt is stored with the work or not at all, and a twin of this request waits for it."""
        if not self.key:
            return work()
        Receipt.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()
        try:
            with transaction.atomic():
                receipt = Receipt.objects.create(user=self.user, key=self.key, digest=self.digest)
        except IntegrityError:
            if (answer := self.earlier_answer()) is None:
                raise
            return answer
        receipt.answer, receipt.project = work(), project
        receipt.save(update_fields=["answer", "project"])
        return receipt.answer
