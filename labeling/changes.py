"""The owner's changes to labels and the promise, with what each one queues again."""

from typing import Any

from django.db import transaction

from corpus import labels
from corpus.models import Label, Origin, Project
from jobs.errors import Refusal
from labeling.auditing import withdraw
from labeling.models import Promise


@transaction.atomic
def add_labels(project: Project, names: list[str], ask_again: bool) -> int:
    """Returns how many labelled sentences go back to the queue, with their labels kept meanwhile."""
    if not labels.add_labels(project, names):
        raise Refusal("The project already has those labels.")
    withdraw(project)
    earlier = project.sentences.filter(origin__in=[Origin.HUMAN, Origin.IMPORTED], size__gt=0)
    return earlier.update(needs_person=True) if ask_again else 0


@transaction.atomic
def remove_label(project: Project, label: Label, into: Label | None) -> None:
    withdraw(project)
    labels.remove_label(project, label, into)


@transaction.atomic
def set_promise(project: Project, **terms: Any) -> None:
    """An audit speaks only for the promise that was fixed before it."""
    promise = Promise.of(project)
    changed = {name for name, value in terms.items() if getattr(promise, name) != value}
    Promise.objects.update_or_create(project=project, defaults=terms)
    if changed - {"strategy"}:
        withdraw(project)
