"""Reaching the hunted model, whose verdict on each item of the project is asked for once and kept.

Only workers and commands call this. Pages go through `jobs.asking.ask`.
"""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from django.conf import settings
from django.db.models import QuerySet

from corpus import storage
from corpus.languages import is_foreign
from corpus.models import Sentence
from corpus.tasks import Scheme, fold, scheme_of
from discovery.cases import case_at
from discovery.hunts import with_predictions
from discovery.models import Hunt, Target
from inference.arrays import Text
from inference.encoder_names import SMALL_ENCODER, SMALL_MULTILINGUAL_ENCODER
from inference.encoding.cache import encode
from inference.encoding.reading import read_documents, unit_of
from inference.examples import is_trusted
from inference.kinds.own import OwnClassifier
from inference.sources import source_named
from inference.sources.base import Case, Coded, Source, Verdict, about_project, decoded
from inference.sources.imported import ImportedPredictions
from inference.sources.language.models import last_asked
from inference.sources.language.prompted import PromptedClassifier, answered
from inference.store import scores_of
from jobs.errors import Refusal
from jobs.files import replacing
from jobs.progress import Progress

# It reads a text's tone as well as its subject. The other small encoder finds fewer errors of sentiment.
DOCUMENT_ENCODER = "intfloat/e5-small-v2"
SUGGESTED_VALUES = 50
# Workers see the suggestions, and a rarer value may be somebody's name.
ROWS_TO_SUGGEST = 5
LEAST_CHANCE_KEPT = 0.01


def source_of(hunt: Hunt) -> Source:
    if hunt.target == Target.PROMPT:
        return _prompt_of(hunt)
    if hunt.model:
        return OwnClassifier(hunt.model, hunt.label_numbers)
    return source_named(hunt.target, hunt.target_name)


def _prompt_of(hunt: Hunt) -> PromptedClassifier:
    if hunt.run is None:
        raise Refusal("The prompt of this hunt has been removed, so it cannot be asked.")
    return PromptedClassifier(hunt.run, hunt.label_numbers)


def judge(hunt_id: int, case: dict[str, Any], progress: Progress) -> list[Any]:
    """The live lane's side of a worker's question."""
    hunt = Hunt.objects.get(pk=hunt_id)
    if hunt.target == Target.IMPORTED:
        raise Refusal("This hunt has only imported predictions, so there is no model to ask.")
    return list(source_of(hunt).verdicts([Case.from_json(case)], progress)[0].about(hunt.critical))


def encoder_for(hunt: Hunt) -> str:
    """A small encoder is enough, unless the project chose its own."""
    project = hunt.project
    english = SMALL_ENCODER if hunt.is_about_words else DOCUMENT_ENCODER
    return project.encoder or (SMALL_MULTILINGUAL_ENCODER if is_foreign(project.language) else english)


def embed(
    hunt: Hunt, encoder: str, cases: Sequence[Case], progress: Progress, is_own: bool = False
) -> np.ndarray:
    """A vector for each text or word. Only the project's own whole documents are cached."""
    spans: dict[str, dict[tuple[int, int] | None, None]] = {}
    for case in cases:
        spans.setdefault(case.text, {})[case.span] = None
    sentences = [Text(text, [span for span in of_text if span]) for text, of_text in spans.items()]
    reading = partial(progress, "Reading the text")
    if is_own and not hunt.is_about_words:
        encoded = read_documents(encoder, list(spans), reading)
    else:
        encoded = encode(encoder, unit_of(hunt.project), sentences, progress=reading)
    keys = ((text, span) for text, of_text in spans.items() for span in of_text)
    row_of = {key: row for row, key in enumerate(keys)}
    return encoded.vectors[[row_of[case.text, case.span] for case in cases]]


class Scanned(NamedTuple):
    sentence: Sentence
    word: int | None
    case: Case
    verdict: Verdict


def scan(hunt: Hunt, progress: Progress) -> list[Scanned]:
    scanned = _kept_or_asked(hunt, progress)
    if hunt.model or hunt.run:
        return scanned
    # The owner may have renamed labels to match the model's. Each gets one spelling: theirs, or its first.
    scheme = scheme_of(hunt.project)
    hunt.label_numbers = {label.name: label.number for label in scheme.labels}
    spelling = {folded: label.name for folded, label in scheme.by_name.items()}
    return [
        entry._replace(verdict=entry.verdict.renamed(lambda label: spelling.setdefault(fold(label), label)))
        for entry in scanned
    ]


def _kept_or_asked(hunt: Hunt, progress: Progress) -> list[Scanned]:
    path = storage.fetch(hunt.folder / "verdicts.json")
    if path.exists():
        sentences = {sentence.pk: sentence for sentence in _sentences(hunt)}
        return [
            Scanned(sentences[pk], word, case_at(hunt, sentences[pk], word), Verdict(*verdict))
            for pk, word, *verdict in json.loads(path.read_text())
            if pk in sentences
        ]
    scanned = _ask(hunt, progress)
    with replacing(path) as partial:
        partial.write_text(json.dumps([[entry.sentence.pk, entry.word, *entry.verdict] for entry in scanned]))
    storage.keep(path)
    return scanned


def _sentences(hunt: Hunt) -> QuerySet[Sentence]:
    sentences = hunt.project.sentences.filter(size__gt=0, document__file__is_complete=True)
    if hunt.target == Target.IMPORTED:
        sentences = sentences.filter(document__in=with_predictions(hunt.project))
    if hunt.run:
        sentences = sentences.filter(pk__in=answered(hunt.run))
    # A random order, so that a pool cut at the limit is a fair sample.
    return sentences.select_related("document").order_by("lot")[: settings.MAX_HUNT_ITEMS]


def _ask(hunt: Hunt, progress: Progress) -> list[Scanned]:
    if hunt.target == Target.PROMPT and hunt.run != last_asked(hunt.project):
        raise Refusal("Another prompt has been started since this hunt was made. Make a new hunt.")
    if hunt.model and hunt.model.carried_rounds:
        from inference.kinds.memory.kind import complete_scores  # brings torch

        complete_scores(hunt.model, progress)
    scheme, chosen = scheme_of(hunt.project), sorted(_within_limit(hunt), key=lambda sentence: sentence.pk)
    if not chosen:
        raise Refusal(f"{hunt.project.name} has no text that the model has not been trained on.")
    hunt.label_numbers = {label.name: label.number for label in scheme.labels}
    hunt.columns = _columns(hunt, chosen)
    hunt.save(update_fields=["label_numbers", "columns"])
    by_word = hunt.is_about_words
    places = [(one, word) for one in chosen for word in (range(one.size) if by_word else [None])]
    cases = [case_at(hunt, *place) for place in places]
    verdicts: Sequence[Verdict | None]
    if hunt.model or hunt.run or (by_word and hunt.target == Target.IMPORTED):
        said = dict(_already_said(hunt, chosen, scheme, progress))
        verdicts = [said[one.pk][word or 0] if one.pk in said else None for one, word in places]
    else:
        asked = [replace(case, brought=row.document) for case, (row, _) in zip(cases, places, strict=True)]
        verdicts = source_of(hunt).verdicts(asked, progress)
    scanned = [
        Scanned(*place, case, _kept(verdict, scheme))
        for place, case, verdict in zip(places, cases, verdicts, strict=True)
        if verdict
    ]
    if not scanned:
        raise Refusal(f"There is no usable answer from {hunt.model_name}.")
    return scanned


def _kept(verdict: Verdict, scheme: Scheme) -> Verdict:
    """Most of a many-label model's chances are next to nothing, and would only fill the file.

    Where documents take several labels, any model is asked a yes or no about each.
    """
    chances = verdict.chances
    if chances is None and scheme.slots:
        chances = verdict.scores or verdict.given
    if chances is None:
        return Verdict(verdict.label, verdict.confidence)
    label, confidence, *_ = Verdict.of_several(chances)
    return Verdict(label, confidence, {name: p for name, p in chances.items() if p >= LEAST_CHANCE_KEPT})


def _within_limit(hunt: Hunt) -> Iterator[Sentence]:
    scores, room = scores_of(hunt.model), settings.MAX_HUNT_ITEMS
    by_word = hunt.is_about_words
    if hunt.model and scores is None:
        raise Refusal(f"The files of {hunt.model} cannot be read. Fit the project again.")
    for sentence in _sentences(hunt):
        was_learnt = is_trusted(sentence) and not sentence.held_out
        if scores and (was_learnt or scores.rows(sentence.pk) is None):
            continue
        if room <= 0:
            return
        room -= sentence.size if by_word else 1
        yield sentence


def _already_said(
    hunt: Hunt, sentences: list[Sentence], scheme: Scheme, progress: Progress
) -> Iterator[tuple[int, Sequence[Verdict | None]]]:
    if hunt.run:
        yield from _prompt_of(hunt).already_said()
    elif hunt.model:
        scores = scores_of(hunt.model)
        assert scores is not None
        for sentence in sentences:
            rows = list(scores.rows(sentence.pk) or ())
            yield sentence.pk, decoded(scheme, scores.code[rows].tolist(), scores.probability[rows].tolist())
    else:
        tagged = about_project(ImportedPredictions(), scheme, progress)
        yield from ((pk, tags_as_verdicts(hunt, scheme, said)) for pk, said in tagged if said)


def tags_as_verdicts(hunt: Hunt, scheme: Scheme, said: Coded) -> list[Verdict]:
    """Imported tags, without their B- and I-. One that came with no confidence counts as certain."""
    confidences = np.nan_to_num(said.confidences, nan=1.0).tolist()
    return [one for one in decoded(scheme, said.codes, confidences, hunt.label_numbers) if one]


def _columns(hunt: Hunt, sentences: list[Sentence]) -> dict[str, list[str]]:
    """Empty unless every file is a table."""
    listed = list(hunt.project.files.filter(is_complete=True).values_list("columns", flat=True))
    columns = {}
    for name in dict.fromkeys(name for names in listed for name in names) if all(listed) else ():
        counts = Counter(str(sentence.document.meta.get(name) or "") for sentence in sentences)
        common = sorted(value for value, rows in counts.items() if value and rows >= ROWS_TO_SUGGEST)
        columns[name] = common if len(counts) <= SUGGESTED_VALUES else []
    return columns
