"""Which words decided a document's label."""

from collections.abc import Sequence

import numpy as np
import torch

from inference.core.data import Encoded, Sentence, ranges
from inference.core.encoder import Tokens, load_encoder
from inference.core.layer import Layer
from inference.core.predictor import Predictor

TEXTS_AT_ONCE = 64


def deciding_words(
    encoder_name: str, predictor: Predictor, sentences: Sequence[Sentence]
) -> list[np.ndarray]:
    """For each document, what each word of its `offsets` adds to the layer's logit for its prediction."""
    if predictor.task.kind != "documents":
        raise ValueError("Only a documents model has deciding words.")
    contributions = []
    for first in range(0, len(sentences), TEXTS_AT_ONCE):
        batch = sentences[first : first + TEXTS_AT_ONCE]
        read = load_encoder(encoder_name).read("documents", [sentence.text for sentence in batch])
        vectors = torch.cat([tokens.document_vector() for tokens in read]).half().numpy()
        labels = predictor.predict(Encoded(vectors, np.arange(len(batch) + 1), np.full(len(batch), -1))).label
        for sentence, tokens, vector, label in zip(batch, read, vectors, labels, strict=True):
            contributions.append(_contributions(predictor.layer, tokens, sentence, vector, int(label)))
    return contributions


@torch.no_grad()
def _contributions(
    layer: Layer, tokens: Tokens, sentence: Sentence, vector: np.ndarray, label: int
) -> np.ndarray:
    """Given which filters are active, the logit is linear in the mean token, and so a sum over tokens.

    The biases and the tokens outside every word are shared evenly, so the words add up to the logit.
    """
    if not len(sentence.offsets):
        return np.zeros(0)
    memory = layer.memory(layer.standardise(vector))
    logit = float(layer.output(memory.relu())[label])
    direction = (layer.output.weight[label] * (memory > 0)) @ layer.memory.weight
    by_token = (layer.standardise(tokens.vectors.float().numpy()) @ direction).numpy() / len(tokens.vectors)

    first, counts = tokens.of_words(sentence.offsets)
    members = ranges(first, counts)
    shares = by_token[members] / np.bincount(members)[members]  # one token can span two words
    by_word = np.bincount(np.repeat(np.arange(len(counts)), counts), shares)
    return by_word + (logit - by_word.sum()) / len(by_word)
