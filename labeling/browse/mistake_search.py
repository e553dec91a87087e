"""The job that scores people's and imported labels. It imports torch, so pages only name it."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from corpus.models import Project, Role
from inference.core.data import Labelled, Task
from inference.examples import gather
from jobs.errors import Refusal
from jobs.progress import Progress, silent
from labeling.browse import mistakes
from labeling.browse.core import suspicion
from labeling.browse.core.second_opinion import Opinion, cross_fit
from labeling.browse.models import Check, Suspect
from labeling.browse.protection import is_protected
from labeling.locking import locked
from labeling.models import Answer, Purpose, last_answer_id

MOST_SUSPECTS = 5000


def search(project_id: int, progress: Progress = silent) -> None:
    project = Project.objects.get(pk=project_id)
    mistakes.require_searchable(project)
    answer_id, examples = last_answer_id(project), gather(project, progress)
    # Nothing held out is trained on or judged, so the calibration sample has no part in any correction.
    held_out = project.sentences.filter(held_out=True).values_list("pk", flat=True)
    ids = examples.support.encoded.ids
    labelled = examples.support.take((ids >= 0) & ~np.isin(ids, list(held_out)))
    count = len(labelled.encoded.ids)
    if count < mistakes.FEWEST_SENTENCES or examples.task.n_labels < 2:
        raise Refusal(
            f"Looking for mistakes takes two labels and {mistakes.FEWEST_SENTENCES} labelled {project.unit}s "
            f"outside the calibration sample, and there are {count}."
        )
    opinion = cross_fit(examples.task, labelled, np.random.default_rng(project.seed), progress)
    found = _suspects(examples.task, labelled, opinion, np.array(examples.codes))
    _store(project, found, answer_id, count)


def _suspects(task: Task, labelled: Labelled, opinion: Opinion, codes: np.ndarray) -> Iterator[Suspect]:
    """The sentences with another suggestion than their labels, likeliest first."""
    starts = labelled.encoded.starts
    believed = suspicion.beliefs(task, opinion.probabilities, opinion.votes)
    suggested = suspicion.suggestions(task, believed, starts)
    doubts = suspicion.doubts(believed, labelled.labels) * (suggested != labelled.labels)
    scores = np.maximum.reduceat(doubts, starts[:-1])
    for index in suspicion.worth_reading(task, scores):
        rows = slice(starts[index], starts[index + 1])
        word = int(doubts[rows].argmax())
        nearest = opinion.neighbour_sentence[rows][word], opinion.neighbour_word[rows][word]
        yield Suspect(
            sentence_id=int(labelled.encoded.ids[index]),
            labels=codes[labelled.labels[rows]].tolist(),
            suggestion=codes[suggested[rows]].tolist(),
            score=float(scores[index]),
            word=word,
            neighbours=np.column_stack(nearest).tolist(),
        )


def _store(project: Project, found: Iterator[Suspect], answer_id: int, count: int) -> None:
    _remember_edits(project)
    started = timezone.now()
    chosen = {one.sentence_id: mistakes.chosen_labels(one) for one in project.suspects.exclude(choice="")}
    protected = set(project.sentences.filter(is_protected()).values_list("pk", flat=True))
    unseen = (
        one for one in found if one.sentence_id not in protected and chosen.get(one.sentence_id) != one.labels
    )
    new = {one.sentence_id: one for one in islice(unseen, MOST_SUSPECTS)}
    for suspect in new.values():
        suspect.project, suspect.last_answer_id = project, answer_id
    with locked(project):
        just_chosen = project.suspects.filter(chosen_at__gte=started).values("sentence")
        ids = list(
            project.sentences.filter(pk__in=new).exclude(pk__in=just_chosen).values_list("pk", flat=True)
        )
        project.suspects.filter(Q(choice="") | Q(sentence__in=ids)).delete()
        Suspect.objects.bulk_create(new[pk] for pk in ids)
        Check.objects.create(project=project, sentences=count)


def _remember_edits(project: Project) -> None:
    """A reviewer who corrected a suspect in the editor has chosen too."""
    annotators = project.members.filter(role=Role.ANNOTATOR).values("user")
    edits = Answer.objects.exclude(user__in=annotators).filter(
        sentence=OuterRef("sentence"),
        pk__gt=OuterRef("last_answer_id"),
        purpose=Purpose.CORRECTION,
        withdrawn_at=None,
    )
    for suspect in project.suspects.filter(Exists(edits), choice="").select_related("sentence"):
        suspect.choice, suspect.labels = Suspect.Choice.EDIT, suspect.sentence.labels
        suspect.save(update_fields=["choice", "labels"])
