"""An export for Label Studio, which shows predictions to the people who label there."""

from collections.abc import Iterator

from corpus.exporting import documents, export_bytes
from corpus.formats import Record
from corpus.models import Project, Task
from corpus.multilabel import slot_of
from corpus.scheme import Scheme
from corpus.schemes import scheme_of
from inference.models import current_model
from inference.scores import Scores, scores_of
from labeling.models import is_auditing


def export_file(project: Project, format: str) -> Iterator[bytes]:
    """What the page, the API and the command give."""
    return export_bytes(project, format, records_with_guesses(project) if format == "label-studio" else None)


def records_with_guesses(project: Project) -> Iterator[Record]:
    """Undecided documents carry the model's guess as a prediction, unless they must be labelled blind.

    That is all of them during an audit, and those in the calibration sample at any time.
    """
    scheme, scores, auditing = scheme_of(project), scores_of(current_model(project)), is_auditing(project)
    blind = set(project.sentences.filter(origin="", held_out=True).values_list("pk", flat=True))
    for record, sentence_ids in documents(project):
        if _is_undecided(project, record) and (scores or auditing):
            if auditing or not blind.isdisjoint(sentence_ids):
                record.prediction = record.confidence = record.outside = None
            elif scores:
                _add_guess(project, scheme, scores, record, sentence_ids)
        yield record


def _is_undecided(project: Project, record: Record) -> bool:
    if project.task == Task.WORDS:
        return None in (record.labels or ())
    return record.document_label is None or bool(record.undecided)


def _add_guess(project: Project, scheme: Scheme, scores: Scores, record: Record, ids: list[int]) -> None:
    runs = [scores.rows(sentence_id) for sentence_id in ids]
    if None in runs:  # it is newer than the model
        return
    rows = [row for run in runs for row in run or ()]
    codes, chances = scores.code[rows].tolist(), [round(p, 4) for p in scores.probability[rows].tolist()]
    record.prediction = record.confidence = record.outside = None
    if project.task == Task.WORDS:
        record.outside = {"predictions": scheme.tags(codes), "confidences": chances}
    elif project.multilabel:
        yes = [chance if code else 1 - chance for code, chance in zip(codes, chances, strict=True)]
        known = [label for label in scheme.labels if label.number <= len(yes)]
        record.outside = {"scores": {label.name: yes[slot_of(label)] for label in known}}
    else:
        record.prediction, record.confidence = scheme.tag(codes[0]), chances[0]
