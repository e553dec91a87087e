"""The labelled words that predictions are matched against, their weighted vote, and a document's peers."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from scipy.special import softmax

from inference.arrays import FARTHEST, Encoded, K, Labelled, ranges
from inference.kinds.memory import bio
from inference.kinds.memory.layer import CHUNK_ROWS, Layer
from inference.kinds.search import NARROW_WIDTH, Index, fit_centroids

KEY_WIDTH = 64
FLAGS_FLOOR = 1e-4  # weaker directions than this are mostly rounding
TWO_LABELS_FLOOR = 1e-2  # a lower one separates words no better, and makes the search slower
OWN_ROWS = 3  # asked for beyond K, since a support word finds itself and seldom more of its sentence
TEMPERATURE = 0.2  # τ, as a share of the distance to the nearest neighbour
LABEL_WEIGHT = 2.0  # γ. Above 1, a neighbour's true label outweighs the layer's opinion of that neighbour

PEERS = 10
PEER_KEY_WIDTH = 128
MOST_DOCUMENTS = 50_000
MOST_BELIEFS = 2**24
BASIS_SAMPLE = 4000
WEIGHTS = (0.0, 0.2, 0.4, 0.6)


@dataclass(frozen=True)
class Neighbours:
    """[queries, K], nearest first. Where the support runs out, the row is -1."""

    distances: np.ndarray
    rows: np.ndarray

    @cached_property
    def weights(self) -> np.ndarray:
        """w = softmax(−distance / τ). τ shrinks with the nearest distance, so a copy takes all the weight."""
        temperature = TEMPERATURE * self.distances[:, :1] + 1e-3
        found = self.rows >= 0
        return softmax(np.where(found, -self.distances / temperature, -1e9), axis=1) * found


@dataclass(frozen=True)
class Support:
    basis: np.ndarray  # [filters, width] the leading directions of h
    keys: np.ndarray  # [rows, width] h in that basis, at unit length
    centroids: np.ndarray
    opinions: np.ndarray  # [rows, labels] tanh of the layer's log-odds, float16
    labels: np.ndarray
    predicted: np.ndarray  # by the layer
    sentence: np.ndarray
    word: np.ndarray

    @classmethod
    def build(cls, layer: Layer, labelled: Labelled, rng: np.random.Generator) -> "Support":
        encoded, task = labelled.encoded, layer.task
        sample = layer.read(encoded.take(np.sort(rng.permutation(len(encoded.ids))[:1000])))[0]
        basis = _basis_for(sample, layer)
        keys = np.zeros((len(encoded.vectors), basis.shape[1]), dtype=np.float32)
        opinions = np.zeros((len(keys), task.n_labels), dtype=np.float16)
        predicted = np.zeros(len(keys), dtype=np.int64)
        first = 0
        for chunk in encoded.chunks(CHUNK_ROWS):
            rows = slice(first, first := first + len(chunk.vectors))
            memory, logits = layer.read(chunk)
            chances = bio.marginals(task, logits, chunk.starts)
            keys[rows], predicted[rows] = keys_in(memory, basis), chances.argmax(axis=1)
            opinions[rows] = (2 * chances - 1) / (chances**2 + (1 - chances) ** 2)  # tanh(log(p / (1 − p)))
        return cls(
            basis=basis,
            keys=keys,
            centroids=fit_centroids(keys, rng),
            opinions=opinions,
            labels=labelled.labels.astype(np.int64),
            predicted=predicted,
            sentence=np.repeat(encoded.ids, encoded.lengths).astype(np.int64),
            word=ranges(np.zeros_like(encoded.lengths), encoded.lengths),
        )

    @cached_property
    def index(self) -> Index:
        return Index(self.keys, self.centroids)

    def keys_of(self, memory: np.ndarray) -> np.ndarray:
        return keys_in(memory, self.basis)

    def nearest(self, memory: np.ndarray, sentence: np.ndarray) -> Neighbours:
        return nearest_elsewhere(self.index, self.sentence, self.keys_of(memory), sentence)

    def votes(self, neighbours: Neighbours) -> np.ndarray:
        """[queries, labels] the weight of the neighbours that truly have each label."""
        count, n_labels = len(neighbours.rows), self.opinions.shape[1]
        cells = np.arange(count)[:, None] * n_labels + look_up(self.labels, neighbours.rows).clip(min=0)
        totals = np.bincount(cells.ravel(), neighbours.weights.ravel(), count * n_labels)
        return totals.reshape(count, n_labels)

    def scores(self, neighbours: Neighbours, votes: np.ndarray) -> np.ndarray:
        """f_c = Σ_k w_k · (tanh(s_kc) + γ · y_kc), with y = ±1 (Schmaltz 2021). `Blend` adds the bias."""
        if not len(self.keys):
            return np.zeros_like(votes)
        opinions = torch.nn.functional.embedding_bag(
            torch.from_numpy(neighbours.rows.clip(min=0)),
            torch.from_numpy(self.opinions),
            per_sample_weights=torch.from_numpy(neighbours.weights).half(),
            mode="sum",
        )
        return opinions.float().numpy() + LABEL_WEIGHT * (2 * votes - 1)

    def depth(self, neighbours: Neighbours, labels: np.ndarray) -> np.ndarray:
        """How many nearest words in a row the layer predicts correctly, and with the query's label."""
        agrees = (look_up(self.labels, neighbours.rows) == labels[:, None]) & (
            look_up(self.predicted, neighbours.rows) == labels[:, None]
        )
        return np.logical_and.accumulate(agrees, axis=1).sum(axis=1)


def nearest_elsewhere(
    index: Index, owners: np.ndarray, queries: np.ndarray, sentence: np.ndarray
) -> Neighbours:
    """The K nearest rows outside each query's own sentence. `owners` has the sentence of each row."""
    distances = np.full((len(queries), K), FARTHEST, dtype=np.float32)
    rows = np.full((len(queries), K), -1, dtype=np.int64)
    pending, count = np.arange(len(queries)), K + OWN_ROWS * bool((sentence >= 0).any())
    while len(pending):
        found_distances, found = index.search(queries[pending], count)
        own = (look_up(owners, found) == sentence[pending, None]) & (sentence[pending, None] >= 0)
        order = np.argsort(own, axis=1, kind="stable")[:, :K]
        distances[pending] = np.take_along_axis(found_distances, order, axis=1)
        rows[pending] = np.take_along_axis(found, order, axis=1)
        pending, count = pending[own.sum(axis=1) > count - K], 2 * count
    return Neighbours(distances, rows)


def look_up(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """values[rows], with -1 where there is no row."""
    return np.where(rows >= 0, values[rows], -1) if len(values) else np.full_like(rows, -1)


def _basis_for(memory: np.ndarray, layer: Layer) -> np.ndarray:
    """Flags, or two word labels, put nearly all of h along one score.

    Unwhitened, neighbours would only repeat that score, and unlike words would pass for copies.
    """
    task = layer.task
    if layer.knows_only_flags:
        return leading_directions(memory, FLAGS_FLOOR)
    if task.kind == "words" and task.n_labels - sum(opener >= 0 for opener in task.continues) <= 2:
        return leading_directions(memory, TWO_LABELS_FLOOR, NARROW_WIDTH)
    return leading_directions(memory)


def leading_directions(memory: np.ndarray, floor: float = 0, width: int = KEY_WIDTH) -> np.ndarray:
    """With a `floor`, they are whitened down to that share of the leading one's energy."""
    sample = torch.from_numpy(memory)
    energies, directions = torch.linalg.eigh((sample.T @ sample).double())
    if floor and energies[-1] > 0:
        directions = directions / (energies / energies[-1] + floor).sqrt()
    return directions[:, -width:].float().contiguous().numpy()


def keys_in(memory: np.ndarray, basis: np.ndarray) -> np.ndarray:
    return torch.nn.functional.normalize(torch.from_numpy(memory) @ torch.from_numpy(basis)).numpy()


@dataclass(frozen=True)
class Peers:
    """Ours: what a document's nearest peers, labelled or not, appear to be.

    Documents with one label tend to lie together, so a project's unlabelled text shows where a group ends
    before anyone has labelled its edges.
    """

    weight: np.ndarray  # of the peers against the layer; at 0 the other arrays are empty
    centre: np.ndarray
    basis: np.ndarray
    keys: np.ndarray
    centroids: np.ndarray
    beliefs: np.ndarray  # [documents, labels] a support document's label, else the layer's probabilities
    ids: np.ndarray

    @classmethod
    def none(cls) -> "Peers":
        return cls(np.array(0.0), *[np.zeros(0)] * 6)

    @classmethod
    def build(
        cls,
        layer: Layer,
        documents: Encoded,
        support: Labelled,
        calibration: Labelled,
        rng: np.random.Generator,
    ) -> "Peers":
        """Calibration labels only choose the weight, which is 0 where peers do not help."""
        if layer.task.kind != "documents" or len(documents.ids) <= 10 * PEERS or not len(calibration.labels):
            return cls.none()
        order = rng.permutation(len(documents.ids))[
            : min(MOST_DOCUMENTS, MOST_BELIEFS // layer.task.n_labels)
        ]
        documents = documents.take(order)
        sample = torch.from_numpy(documents.vectors[:BASIS_SAMPLE]).float()
        centre = sample.mean(dim=0)
        basis = torch.linalg.eigh((sample - centre).T @ (sample - centre))[1][
            :, -PEER_KEY_WIDTH:
        ].contiguous()
        keys = _peer_keys(documents.vectors[:], centre.numpy(), basis.numpy())
        beliefs = softmax(layer.read(documents)[1], axis=1).astype(np.float16)
        _, known, labelled = np.intersect1d(documents.ids, support.encoded.ids, return_indices=True)
        beliefs[known] = np.arange(layer.task.n_labels) == support.labels[labelled, None]
        peers = cls(
            np.array(0.0),
            centre.numpy(),
            basis.numpy(),
            keys,
            fit_centroids(keys, rng),
            beliefs,
            documents.ids,
        )

        truth = np.arange(len(calibration.labels)), calibration.labels
        alone = softmax(layer.read(calibration.encoded)[1], axis=1)[truth]
        together = peers._opinion(calibration.encoded)[truth]
        weight = max(WEIGHTS, key=lambda share: np.log((1 - share) * alone + share * together + 1e-9).sum())
        return replace(peers, weight=np.array(weight)) if weight else cls.none()

    def smooth(self, chances: np.ndarray, encoded: Encoded) -> np.ndarray:
        """(1 − w) · the layer's probabilities + w · the mean belief of the nearest other documents."""
        if not self.weight or not len(chances):
            return chances
        return (1 - self.weight) * chances + self.weight * self._opinion(encoded)

    @cached_property
    def _index(self) -> Index:
        return Index(self.keys, self.centroids)

    def _opinion(self, encoded: Encoded) -> np.ndarray:
        _, rows = self._index.search(_peer_keys(encoded.vectors[:], self.centre, self.basis), PEERS + 1)
        others_first = np.argsort(self.ids[rows] == encoded.ids[:, None], axis=1, kind="stable")[:, :PEERS]
        return self.beliefs[np.take_along_axis(rows, others_first, axis=1)].mean(axis=1, dtype=np.float32)


def _peer_keys(vectors: np.ndarray, centre: np.ndarray, basis: np.ndarray) -> np.ndarray:
    centred = torch.from_numpy(vectors.astype(np.float32) - centre)
    return torch.nn.functional.normalize(centred @ torch.from_numpy(basis)).numpy()
