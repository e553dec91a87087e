"""The owner's changes to labels and the promise, with what each one queues again."""

from collections.abc import Mapping
from typing import Any

from corpus import labels
from corpus.models import Label, Origin, Project, Task
from jobs.errors import Refusal
from labeling.answers.settling import count_again
from labeling.audits.auditing import withdraw
from labeling.locking import locked
from labeling.models import Promise


def add_labels(project: Project, names: list[str], ask_again: bool, absent: bool = False) -> int:
    """Returns how many labelled sentences go back to the queue, with their labels kept meanwhile.

    Documents with several labels always go back, unless the owner says that the new labels are `absent`.
    """
    if project.task == Task.OUTPUTS:
        raise Refusal("This project's answers are free text, so it has no list of labels.")
    with locked(project):
        if not labels.add_labels(project, names, absent=absent):
            raise Refusal("The project already has those labels.")
        withdraw(project)
        if project.multilabel:
            count = project.sentences.filter(needs_person=True).count()
        else:
            earlier = project.sentences.filter(origin__in=[Origin.HUMAN, Origin.IMPORTED], size__gt=0)
            count = earlier.update(needs_person=True) if ask_again else 0
        _forget_outdated_gold(project)
    return count


def rename_labels(project: Project, changes: Mapping[int, tuple[str, str]]) -> None:
    with locked(project):
        labels.rename_labels(project, changes)


def remove_label(project: Project, label: Label, into: Label | None) -> None:
    with locked(project):
        # Two merges at once could otherwise lead into each other.
        if project.labels.filter(pk__in=[label.pk, (into or label).pk], is_removed=True).exists():
            raise Refusal("One of these labels has just been removed.")
        withdraw(project)
        for sentence in labels.remove_label(project, label, into):
            # It waited only for the label that has gone, so the answer that it had stands again.
            if Origin.HUMAN in (sentence.sources or []) and sentence.answers.exists():
                project.sentences.filter(pk=sentence.pk).update(origin=Origin.HUMAN, sources=None)
        count_again(project)
        _forget_outdated_gold(project)


def _forget_outdated_gold(project: Project) -> None:
    """Anyone may be shown these and change them, so the reviewer's word for them no longer holds."""
    project.gold_checks.filter(sentence__needs_person=True).delete()


def set_promise(project: Project, **terms: Any) -> None:
    """An audit speaks only for the promise that was fixed before it."""
    with locked(project):
        promise = Promise.of(project)
        changed = {name for name, value in terms.items() if getattr(promise, name) != value}
        Promise.objects.update_or_create(project=project, defaults=terms)
        if changed - {"strategy"}:
            withdraw(project)
