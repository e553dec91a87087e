"""What people marked in another labelling tool, and how it becomes a record's labels."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from corpus.formats import extras, values
from corpus.formats.json_words import checked_offsets
from corpus.formats.reading import Oddities
from corpus.formats.records import Malformed, Record
from corpus.formats.spans import Span, cut_words, flatten, tags_for

# The field in which our exports say what the other tool's format cannot. That tool ignores it.
OWN_FIELD = "leadline"
MOST_TAGS_A_DOCUMENT = 5_000_000


class Relation(NamedTuple):
    source: Span
    target: Span
    label: str


@dataclass
class Marks:
    """One person's annotation of one document."""

    annotator: str = ""
    spans: list[Span] = field(default_factory=list)
    relations: list[Relation] = field(default_factory=list)
    choices: list[str] | None = None  # an output is the only choice
    is_final: bool = False  # a reviewer's, which outranks the others
    is_partial: bool = False  # it says nothing of the words outside its spans
    scores: dict[Span, float] = field(default_factory=dict)
    score: float | None = None


def apply_marks(
    record: Record, task: str | None, people: Sequence[Marks], oddities: Oddities, guess: Marks | None = None
) -> None:
    """Label the record if everyone agrees, and keep whatever its labels cannot hold."""
    if task == "words":
        annotations = _word_annotations(record, people, guess, oddities)
    elif task is not None:
        people = [marks for marks in people if marks.choices is not None]
        annotations = [{"label": marks.choices} for marks in people]
        _guess_document(record, guess)
    else:
        return
    if task == "outputs":
        for annotation in annotations:
            annotation["label"] = annotation["label"][0]
    final = [annotation for marks, annotation in zip(people, annotations, strict=True) if marks.is_final]
    # Label Studio calls every annotation that it imports ground truth, so those can differ too.
    if len(set(map(extras.verdict, final))) > 1:
        final = []
    named = [
        {"annotator": marks.annotator or "unknown"} | annotation
        for marks, annotation in zip(people, annotations, strict=True)
        if not (final and marks.is_final)
    ]
    extras.settle(record, final or named)
    if len(people) > 1 and named:
        record.kept = (record.kept or {}) | {"annotations": named}


def _word_annotations(
    record: Record, people: Sequence[Marks], guess: Marks | None, oddities: Oddities
) -> list[dict[str, Any]]:
    layers = []
    for marks in (*people, guess or Marks()):
        spans = [span for span in marks.spans if span.start < span.end]
        if len(spans) < len(marks.spans):
            oddities.add(record.place, "had a span of only spaces, which was left out")
        layers.append(flatten(spans))
    record.offsets = offsets = cut_words(record.word_offsets(), [span for flat, _ in layers for span in flat])
    if len(offsets) * len(people) > MOST_TAGS_A_DOCUMENT:
        raise Malformed(f"its annotations come to more than {MOST_TAGS_A_DOCUMENT:,} tags, the limit")
    guessed, _ = layers.pop()
    if guess:
        scored = [span._replace(label=str(guess.scores.get(span, guess.score))) for span in guessed]
        chances = [
            guess.score if tag is None or tag[2:] == "None" else float(tag[2:])
            for tag in tags_for(offsets, scored, None)
        ]
        has_any = any(chance is not None for chance in chances)
        record.outside = {
            "predictions": tags_for(offsets, guessed),
            "confidences": chances if has_any else None,
        }
    nested = sorted({span for _, overlapping in layers for span in overlapping})
    relations = dict.fromkeys(relation for marks in people for relation in marks.relations)
    kept = {
        "spans": [{"id": f"s{number}"} | span._asdict() for number, span in enumerate(nested, 1)],
        "relations": [
            {"from": source._asdict(), "to": target._asdict(), "label": label}
            for source, target, label in relations
            if source.start < source.end and target.start < target.end
        ],
    }
    record.kept = {name: entries for name, entries in kept.items() if entries} or None
    return [
        {"labels": tags_for(offsets, flat, None if marks.is_partial else "O")}
        for marks, (flat, _) in zip(people, layers, strict=True)
    ]


def _guess_document(record: Record, guess: Marks | None) -> None:
    if guess and guess.choices and len(guess.choices) == 1:
        record.prediction, record.confidence = guess.choices[0], guess.score
    elif guess and guess.choices:
        record.outside = {"scores": dict.fromkeys(guess.choices, 1.0 if guess.score is None else guess.score)}


def restore_words(record: Record, own: Any) -> None:
    """Before spans become tags, take back the words that a file once gave. An edited text keeps none."""
    if isinstance(own, dict) and isinstance(offsets := own.get("offsets"), list):
        with suppress(Malformed, TypeError, ValueError):
            words = [record.text[start:end] for start, end in offsets]
            if "".join("".join(words).split()) == "".join(record.text.split()):
                record.offsets = checked_offsets(record.text, words, offsets)


def restore_own(record: Record, own: Any) -> None:
    """Take back what `corpus.formats.marked.own_field` wrote. Labels made in the other tool come first."""
    if not isinstance(own, dict):
        return
    if record.has_labels:
        source = values.as_source(own.get("source"))
        record.source = None if record.document_label is None else source
        record.sources = [tag and source for tag in record.labels] if record.labels and source else None
        return
    if isinstance(own.get("words"), list) and isinstance(own.get("offsets"), list):
        if len(own["words"]) != len(own["offsets"]):
            raise Malformed(f'"{OWN_FIELD}" has other words than offsets')
        record.offsets = checked_offsets(record.text, own["words"], own["offsets"])
        record.labels = extras.word_tags(own.get("labels"), len(record.offsets), "labels")
        sources = extras.word_tags(own.get("sources"), len(record.offsets), "sources")
        record.sources, record.outside = [values.checked_source(source) for source in sources], None
    elif "label" in own:
        record.choices, record.source = extras.label_list(own["label"]), values.as_source(own.get("source"))
    elif "kept" not in own:
        return
    if "scores" in own:  # the tool's prediction was only a summary of them
        record.prediction = record.confidence = None
    extras.take_extras(record, own)


def own_task(row: dict[str, Any]) -> tuple[str | None, bool]:
    """The task that one of our exports states, and whether a document can have several labels."""
    own = row.get(OWN_FIELD)
    if isinstance(own, dict) and own.get("task") in ("words", "documents", "outputs"):
        return own["task"], own.get("multilabel") is True
    return None, False
