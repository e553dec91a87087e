"""Whether a hunt gives hints, and what they may cost."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from crowd import ledger
from discovery.editing import is_free_to_ask
from discovery.hints.models import Advice, Assistance
from discovery.models import Hunt
from inference.sources.language.endpoints import endpoint_names
from jobs.errors import Refusal

REST_AFTER_FAILING = timedelta(minutes=5)


def can_assist(hunt: Hunt) -> bool:
    return hunt.is_live and not hunt.columns and not hunt.is_simulated


def terms_of(hunt: Hunt) -> Assistance:
    """Hints take dozens of questions for each candidate, so a model that may charge gets none unasked."""
    stored = Assistance.objects.filter(hunt=hunt).first()
    return stored or Assistance(hunt_id=hunt.pk, is_on=is_free_to_ask(hunt))


def stored_terms(hunt: Hunt) -> Assistance:
    return Assistance.objects.get_or_create(hunt_id=hunt.pk, defaults={"is_on": is_free_to_ask(hunt)})[0]


def gives_hints(hunt: Hunt) -> bool:
    return can_assist(hunt) and terms_of(hunt).is_on


def is_resting(terms: Assistance) -> bool:
    """After a failure, the second opinion is left alone for a while."""
    return terms.failed_at is not None and timezone.now() < terms.failed_at + REST_AFTER_FAILING


@transaction.atomic
def set_terms(hunt: Hunt, **changes: object) -> None:
    ledger.lock(hunt.study_id)
    terms = stored_terms(hunt)
    earlier_model = terms.language_model
    changes |= {"problem": "", "failed_at": None}
    for name, value in changes.items():
        setattr(terms, name, value)
    if changes.get("is_on") and not can_assist(hunt):
        raise Refusal("Hints need a hunt on text, and a model that can be asked from here.")
    if terms.language_model not in ("", earlier_model, *endpoint_names()):
        raise Refusal(f"There is no language model called {terms.language_model[:80]!r} here.")
    if terms.language_model and not terms.token_budget:
        raise Refusal("Give the language model a budget of tokens.")
    terms.save(update_fields=list(changes))
    if terms.language_model != earlier_model:
        Advice.objects.filter(candidate__hunt=hunt).update(proposals=None)
