"""A Hugging Face classifier of texts or of tokens."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, AutoModelForTokenClassification

from corpus.codes import split_tag
from inference.encoding.encoder import LONE_SURROGATE
from inference.encoding.hardware import best_device
from inference.encoding.hub import MissingWeights, load_pretrained
from inference.sources.base import Case, Source, Verdict
from jobs.errors import Refusal
from jobs.progress import Progress

BATCH = 16
LONGEST_INPUT = 512
# A tagger is shown this much before a word, so that a late word in a long text is not cut off.
CHARACTERS_BEFORE = 400


class HuggingFaceClassifier(Source):
    def ask(self, cases: Sequence[Case], progress: Progress) -> list[Verdict]:
        if not cases:
            return []
        progress("Loading the model", 0, 0)
        tokenizer, model = _load(self.name, tags_words=cases[0].span is not None)
        limit = min(tokenizer.model_max_length, LONGEST_INPUT)
        readers: dict[tuple[str, int], list[int]] = {}
        for index, case in enumerate(cases):
            skipped = case.span[0] - CHARACTERS_BEFORE if case.span else 0
            readers.setdefault((case.text, skipped if skipped > CHARACTERS_BEFORE else 0), []).append(index)
        inputs = sorted(readers, key=lambda key: len(key[0]))
        verdicts: dict[int, Verdict] = {}
        for first in range(0, len(inputs), BATCH):
            progress("Asking the model", first, len(inputs))
            batch = inputs[first : first + BATCH]
            texts = [LONE_SURROGATE.sub("\ufffd", text[skipped:]) for text, skipped in batch]
            tokens = tokenizer(texts, padding=True, truncation=True, max_length=limit, return_tensors="pt")
            with torch.no_grad():
                logits = model(**tokens.to(model.device)).logits.float().cpu()
            is_each_alone = model.config.problem_type == "multi_label_classification"
            chances = logits.sigmoid() if is_each_alone else logits.softmax(dim=-1)
            for row, key in enumerate(batch):
                for index in readers[key]:
                    span = cases[index].span
                    if span is None and is_each_alone:
                        verdicts[index] = _several(chances[row], model.config.id2label)
                    elif span is None:
                        verdicts[index] = _verdict(chances[row], model.config.id2label, tags=False)
                    else:
                        token = _first_token(tokens.encodings[row].offsets, span[0] - key[1])
                        verdicts[index] = _verdict(chances[row, token], model.config.id2label, tags=True)
        return [verdicts[index] for index in range(len(cases))]


def _first_token(offsets: list[tuple[int, int]], start: int) -> int:
    """Taggers are trained on a word's first piece."""
    return next((token for token, (_, end) in enumerate(offsets) if end > start), 0)


def _verdict(chances: torch.Tensor, names: dict[int, str], tags: bool) -> Verdict:
    """B-PER and I-PER are one label, so their chances add up."""
    totals: dict[str, float] = {}
    for index, chance in enumerate(chances.tolist()):
        name = split_tag(names[index])[1] if tags else names[index]
        totals[name] = totals.get(name, 0.0) + chance
    label = max(totals, key=totals.__getitem__)
    return Verdict(label, min(totals[label], 1.0))


def _several(chances: torch.Tensor, names: dict[int, str]) -> Verdict:
    return Verdict.of_several({names[index]: chance for index, chance in enumerate(chances.tolist())})


@lru_cache(maxsize=2)
def _load(name: str, tags_words: bool) -> tuple[Any, Any]:
    kind = AutoModelForTokenClassification if tags_words else AutoModelForSequenceClassification
    untrained = Refusal(f"{name!r} is not a model trained to classify {'words' if tags_words else 'texts'}.")
    try:
        tokenizer, model = load_pretrained(name, "classifier", kind.from_pretrained)
    except MissingWeights:  # such as a bare encoder, which has no head
        raise untrained from None
    other_head = "SequenceClassification" if tags_words else "TokenClassification"
    if any(other_head in given for given in model.config.architectures or []) or model.config.num_labels < 2:
        raise untrained
    return tokenizer, model.to(best_device()).eval()
