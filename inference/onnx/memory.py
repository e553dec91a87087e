"""The memory kind's `Predictor`, from vectors to a guess and its probability, as a graph.

Each function follows the one in inference/kinds that it names, and tests compare the two. Sets are left out.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import expit

from inference.arrays import FARTHEST, OPENING, K, LabelSpace
from inference.calibration.methods import METHODS, Grouped, Temperature, Uncalibrated
from inference.kinds import peers, ridge
from inference.kinds.memory import support
from inference.kinds.memory.bio import FLOOR
from inference.kinds.memory.kind import load_predictor
from inference.kinds.memory.layer import CONTEXT_WIDTH, SCHEDULES, Layer
from inference.kinds.memory.predictor import COPY_RADIUS, COPY_TRUST, Predictor
from inference.kinds.memory.recalibrated import DROPOUT_PASSES, Recalibrated
from inference.kinds.search import LARGEST_UNCODED, Index
from inference.models import Model
from inference.onnx.graph import FLOAT, INTEGER, ML_DOMAIN, Graph, Head, Value

# A hash can be matched by guessing, so the rarest terms stay behind. At 5, over 1% of some guesses change.
FEWEST_HOLDERS = 3
FORBIDDEN = -1e9
LOG_ODDS_LIMIT, LOG_ODDS_STEP = 16.0, 0.005
LAST = 2**62


def head_of(model: Model) -> Head:
    return head(load_predictor(model))


def head(predictor: Predictor) -> Head:
    """For words, the rows are one sentence's."""
    graph, task = Graph(), predictor.task
    vectors = graph.input("vectors", FLOAT, ["rows", predictor.layer.width])
    memory, chances = _read(predictor.layer, vectors)
    if predictor.ridge:
        log_chances = _ridge(predictor.ridge, vectors, graph.input("terms", INTEGER, ["rows", "terms"]))
    else:
        log_chances = (_smoothed(predictor.peers, chances, vectors) + FLOOR).op("Log")
    guess = _matched if len(predictor.support.labels) else _unmatched
    probabilities, label, depth, distance = guess(predictor, log_chances, memory)
    chosen = _one_hot(task, label)
    if isinstance(predictor, Recalibrated):
        probability = _recalibrated(predictor, vectors, chances, chosen)
    else:
        probability = _confidence(predictor, probabilities, chosen, depth, distance)
    outputs = {
        "label": (label, INTEGER, ["rows"]),
        "probability": (probability.sum(keep=False), FLOAT, ["rows"]),
    }
    terms = {"terms": {"word": peers.WORD.pattern, "characters": OPENING}} if predictor.ridge else {}
    return Head(graph.finished(**outputs), terms, holds_vectors=True)


def _read(layer: Layer, vectors: Value, dropout_seed: int | None = None) -> tuple[Value, Value]:
    """`Layer.forward` and `bio.marginals`: each row's h, and its chances."""
    arrays, rng = layer.arrays(""), np.random.default_rng(dropout_seed)

    def linear(name: str, values: Value) -> Value:
        weight = arrays[f"{name}.weight"]
        if dropout_seed is not None:
            rate = SCHEDULES[layer.task.kind].dropout
            values *= (rng.random(weight.shape[1]) >= rate) / (1 - rate)
        return values @ weight.T + arrays[f"{name}.bias"]

    features = (vectors - arrays["centre"]) / arrays["scale"]
    if layer.context:
        words, edge = linear("context.reduce", features).op("Relu"), np.zeros((1, CONTEXT_WIDTH))
        padded = vectors.graph.op("Concat", edge, words, edge, axis=0)
        around = padded.part(0, -2, axis=0), padded.part(2, LAST, axis=0)
        features = words.op("Concat", *around, words.max(axis=0).op("Expand", words.op("Shape")), axis=1)
    memory = linear("memory", features)
    return memory, _marginals(layer.task, linear("output", memory.op("Relu")).op("Softmax") + FLOOR)


def _transitions(task: LabelSpace) -> tuple[np.ndarray, np.ndarray] | None:
    """Which labels may come first, and which may follow which. None if any may."""
    labels, opener = np.arange(task.n_labels), np.array(task.continues)
    if not (opener >= 0).any():
        return None
    return opener < 0, (opener < 0) | (labels[:, None] == opener) | (labels[:, None] == labels)


def _marginals(task: LabelSpace, emission: Value) -> Value:
    if not (transitions := _transitions(task)):
        return emission
    first, follows = transitions

    def forward(allowed: Value, row: Value) -> tuple[Value, Value]:
        here = _normalised(allowed * row)
        return here @ follows, here

    def backward(after: Value, row: Value) -> tuple[Value, Value]:
        return _normalised(after * row) @ follows.T, after

    scan = partial(emission.graph.scan, rows=emission)
    return _normalised(scan(forward, first) * scan(backward, np.ones(task.n_labels), backwards=True))


def _best_labels(task: LabelSpace, scores: Value) -> Value:
    if transitions := _transitions(task):
        first, follows = (np.where(allowed, 0.0, FORBIDDEN) for allowed in transitions)

        def forward(before: Value, row: Value) -> tuple[Value, Value]:
            best = before + row
            return ((best - best.max()).with_axis() + follows).max(axis=0, keep=False), best

        def backward(leads_on: Value, best: Value) -> tuple[Value, Value]:
            allowed = best + leads_on
            return allowed.op("ArgMax", keepdims=0).rows_of(follows.T), allowed

        scan = scores.graph.scan
        scores = scan(backward, np.zeros(task.n_labels), scan(forward, first, scores), backwards=True)
    return scores.op("ArgMax", axis=1, keepdims=0)


def _nearest(queries: Value, keys: np.ndarray, centroids: np.ndarray, count: int) -> tuple[Value, Value]:
    """`Index.search`: similarities, and rows of `keys`. It looks only in the cells that the index probes."""
    similarity = ranked = queries @ keys.T
    probes = getattr(Index(keys[:0], centroids).inverted, "nprobe", 0) if len(keys) <= LARGEST_UNCODED else 0
    if probes:
        closeness = queries @ centroids.T
        is_left_out = closeness.op("Less", closeness.top(probes)[0].part(-1, LAST, axis=1)).op(
            "Cast", to=FLOAT
        )
        ranked = similarity - (2 * FARTHEST * is_left_out).op(
            "Gather", (keys @ centroids.T).argmax(1), axis=1
        )
    rows = ranked.top(min(count, len(keys)))[1]
    return similarity.op("GatherElements", rows, axis=1), rows


def _unordered(keys: np.ndarray) -> np.ndarray:
    """An order for stored rows that does not say which came from one sentence, or one file."""
    return np.argsort(keys[:, -1], kind="stable")


def _blend(predictor: Predictor, log_chances: Value, knn: Value | float) -> Value:
    of_layer, of_knn, bias = predictor.blend.weights.tolist()
    return (of_layer * log_chances + of_knn * knn + bias * _is_background(predictor.task)).op("Softmax")


def _matched(predictor: Predictor, log_chances: Value, memory: Value) -> tuple[Value, Value, Value, Value]:
    """`Support`, `Blend.probabilities` and `_guess`."""
    task, stored = predictor.task, predictor.support
    order = _unordered(stored.keys)
    similarity, rows = _nearest((memory @ stored.basis).unit(), stored.keys[order], stored.centroids, K)
    distances = (2 - 2 * similarity).op("Clip", 0, FARTHEST**2).op("Sqrt")
    nearest = distances.part(0, 1, axis=1)
    weights = (-1 * distances / (support.TEMPERATURE * nearest + 1e-3)).op("Softmax").with_axis()
    votes = (weights * _one_hot(task, rows.rows_of(stored.labels[order]))).sum(axis=1, keep=False)
    opinions = (weights * rows.rows_of(stored.opinions[order])).sum(axis=1, keep=False)
    blended = _blend(predictor, log_chances, opinions + support.LABEL_WEIGHT * (2 * votes - 1))
    copy = COPY_TRUST * (nearest * nearest / -(COPY_RADIUS**2)).op("Exp")
    probabilities = (1 - copy) * blended + copy * votes + FLOOR
    label = _best_labels(task, probabilities)
    backs = rows.rows_of(np.where(stored.labels == stored.predicted, stored.labels, -1)[order])
    depth = (1 - backs.equals(label.with_axis())).op("CumSum", np.array(1)).equals(0).sum()
    return probabilities, label, depth, nearest


def _unmatched(predictor: Predictor, log_chances: Value, memory: Value) -> tuple[Value, Value, Value, Value]:
    """The same for a model that learnt from flags alone, with `_against_background`."""
    probabilities = _blend(predictor, log_chances, 0.0) + FLOOR
    background = probabilities * _is_background(predictor.task)
    shares = probabilities - background
    label = _best_labels(predictor.task, background + shares * (shares.sum() / shares.max()))
    nothing = 0 * probabilities.sum()
    return probabilities, label, nothing, nothing + FARTHEST


def _smoothed(stored: support.Peers, chances: Value, vectors: Value) -> Value:
    """`Peers.smooth`."""
    if not stored.weight:
        return chances
    order, keys = _unordered(stored.keys), ((vectors - stored.centre) @ stored.basis).unit()
    rows = _nearest(keys, stored.keys[order], stored.centroids, support.PEERS)[1]
    opinion = rows.rows_of(stored.beliefs[order]).sum(axis=1, keep=False) / support.PEERS
    return (1 - float(stored.weight)) * chances + float(stored.weight) * opinion


def _ridge(stored: ridge.Ridge, vectors: Value, terms: Value) -> Value:
    """`Ridge.log_chances`. `terms` holds each document's distinct hashes, padded with -1."""
    atlas, regression, beliefs = stored.atlas, stored.regression, stored.beliefs
    order, n_labels = _unordered(atlas.keys), len(regression.names)
    keys, known = ((vectors.unit() - atlas.centre) @ atlas.basis).unit(), atlas.keys[order].astype(np.float32)
    rows = _nearest(keys, known, atlas.centroids, peers.PEERS)[1]
    around = rows.rows_of(atlas.keys[order]).sum(axis=1, keep=False) / peers.PEERS
    points = ((1 - peers.PEERS_SHARE) * keys + peers.PEERS_SHARE * around).unit()

    examples = _unordered(regression.points)
    by_kernel = (points @ regression.points[examples].T - 1).op("Exp") @ regression.coefficients[examples]
    by_name = (ridge.NAME_SHARPNESS * (points @ regression.names.T)).op("Softmax") - 1 / n_labels

    table = np.zeros((len(order), n_labels), np.float32)
    np.put_along_axis(table, beliefs.labels, beliefs.shares, axis=1)
    believed = rows.rows_of(table[order]).sum(axis=1, keep=False) / peers.PEERS

    is_common = atlas.holders >= FEWEST_HOLDERS
    evidence = np.log((beliefs.counts[is_common] + peers.TERM_FLOOR) / (table.sum(0) + 50 * peers.TERM_FLOOR))
    hashes = [-1, *atlas.terms[is_common].tolist()]
    lookup = {"keys_int64s": hashes, "values_int64s": list(range(len(hashes))), "default_int64": 0}
    places = terms.op("LabelEncoder", domain=ML_DOMAIN, **lookup)
    count = (1 - places.equals(np.array(0))).sum()
    by_terms = places.rows_of(np.vstack([np.zeros(n_labels), evidence])).sum(axis=1, keep=False)

    of_regression, of_peers, of_terms = regression.weights.tolist()
    scores = (
        of_regression * (by_kernel + regression.name_weight * by_name)
        + of_peers * (believed + peers.PEER_FLOOR).op("Log")
        + of_terms * by_terms / count.op("Max", 1).op("Sqrt")
    )
    return (-ridge.TAIL * (1 + (scores.max() - scores) / ridge.TAIL).op("Log")).op("LogSoftmax")


def _confidence(predictor: Predictor, chances: Value, chosen: Value, depth: Value, distance: Value) -> Value:
    """`Confidence.chances`."""
    task, others = predictor.task, chances * (1 - chosen)
    features: list[Value | float] = [
        _log_ratio((chances * chosen).sum(), others.sum(), 40),
        1.0,
        depth / K,
        ((distance + 0.05) / 0.4).op("Log"),
        (chosen * _is_background(task)).sum(),
        _log_ratio(others.max() * (task.n_labels - 1), others.sum(), 40),
    ]
    weights = predictor.confidence.right_weights.tolist()
    first, *rest = (weight * feature for weight, feature in zip(weights, features, strict=False))
    return _doubted(task, sum(rest, first).op("Sigmoid"), float(predictor.confidence.sample_size))


def _recalibrated(predictor: Recalibrated, vectors: Value, chances: Value, chosen: Value) -> Value:
    """`Recalibrated.predict`."""
    task, method, fitted = predictor.task, METHODS[predictor.method], predictor.fitted
    is_background = (chosen * _is_background(task)).sum()
    if isinstance(method, Grouped) and isinstance(method.method, Temperature):
        spreads: dict[str, Callable[[], list[Value]]] = {
            "softmax": lambda: [chances],
            "dropout": lambda: [_read(predictor.layer, vectors, seed)[1] for seed in range(DROPOUT_PASSES)],
            "ensemble": lambda: [chances, *(_read(member, vectors)[1] for member in predictor.members)],
        }
        first, *rest = spreads[method.method.source]()
        temperature = (1 - is_background) * fitted[0] + is_background * fitted[-2]
        scaled = ((sum(rest, first) / (len(rest) + 1) + 1e-12).op("Log") / temperature).op("Softmax")
        return _doubted(task, (scaled * chosen).sum(), float(fitted[-1, 0]))

    # The other methods depend only on the guess's chance, and on whether it is background: a table.
    grid = expit(
        np.arange(-LOG_ODDS_LIMIT, LOG_ODDS_LIMIT + LOG_ODDS_STEP, LOG_ODDS_STEP) + LOG_ODDS_STEP / 2
    )
    log_odds = _log_ratio((chances * chosen).sum(), (chances * (1 - chosen)).sum(), LOG_ODDS_LIMIT)
    cell = ((log_odds + LOG_ODDS_LIMIT) / LOG_ODDS_STEP).op("Min", len(grid) - 1).op("Cast", to=INTEGER)

    def for_guesses_of(label: int) -> Value:
        opinion = Uncalibrated(np.full(len(grid), label), grid, task.n_labels, task.background)
        return cell.rows_of(method.apply(fitted, opinion))

    background = task.background or 0
    return is_background * for_guesses_of(background) + (1 - is_background) * for_guesses_of(background + 1)


def _doubted(task: LabelSpace, right: Value, sample_size: float) -> Value:
    doubt = 1 / (sample_size + 2)
    return (1 - doubt) * right + doubt / task.n_labels


def _log_ratio(top: Value, bottom: Value, limit: float) -> Value:
    return ((top + FLOOR).op("Log") - (bottom + FLOOR).op("Log")).op("Clip", -limit, limit)


def _normalised(values: Value) -> Value:
    return values / values.sum()


def _one_hot(task: LabelSpace, labels: Value) -> Value:
    return labels.with_axis().equals(np.arange(task.n_labels))


def _is_background(task: LabelSpace) -> np.ndarray:
    return np.equal(np.arange(task.n_labels), -1 if task.background is None else task.background)
