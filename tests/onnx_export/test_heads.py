"""Each graph against the code that `predict` runs, on made-up vectors."""

from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest

from inference.arrays import Labelled, LabelSpace, Texts
from inference.calibration.methods import METHODS
from inference.kinds import search
from inference.kinds.memory import layer, predictor
from inference.kinds.memory.recalibrated import Recalibrated, opinion_of
from inference.onnx import memory
from inference.onnx.script.predict import terms_of
from tests.inference_core.synthetic import as_outside_text, clusters, fit, flags_of

DOCUMENTS = LabelSpace("documents", 4, None)
SPANS = LabelSpace("words", 5, 0, (-1, -1, 1, -1, 3))


@pytest.fixture(scope="module", autouse=True)
def brief_training():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(layer, "MOST_STEPS", 60)
        patch.setattr(layer, "fast_dtype", lambda: None)  # half precision would blur the comparison
        yield


@pytest.fixture(scope="module")
def tagger():
    return fit(SPANS, clusters(SPANS, 40, 1, noise=2), clusters(SPANS, 40, 2, noise=2))


def assert_alike(model, encoded):
    head, encoded = memory.head(model), as_outside_text(encoded) if not encoded.texts else encoded
    onnx.checker.check_model(head.graph, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, found = onnxruntime.InferenceSession(head.graph.SerializeToString(), options), []
    for one in (encoded.take([index]) for index in range(len(encoded.ids))):
        inputs = {"vectors": one.vectors[:].astype(np.float32)}
        if model.ridge:
            inputs["terms"] = np.array([[*terms_of(one.texts.read()[0], **head.settings["terms"]), -1]])
        found.append(session.run(None, inputs))
    wanted, (label, probability) = model.predict(encoded), map(np.concatenate, zip(*found, strict=True))
    assert label.tolist() == wanted.label.tolist() and len(set(label)) > 1
    # A step in a calibrator, or a near tie among neighbours, may fall on the other side for a row or two.
    assert np.quantile(np.abs(probability - wanted.probability), 0.97) < 0.003


def with_texts(labelled, seed, ids=None):
    rng = np.random.default_rng(seed)
    texts = [f"Topic{label} 語{rng.integers(3)}, w{rng.integers(4)}" for label in labelled.labels]
    ids = labelled.encoded.ids if ids is None else np.full(len(texts), ids)
    return Labelled(replace(labelled.encoded, texts=Texts.of(texts), ids=ids), labelled.labels)


def test_spans_in_new_sentences_copies_and_single_words(tagger):
    for sample in (clusters(SPANS, 30, 3, noise=2, length=12), clusters(SPANS, 40, 1, noise=2)):
        assert_alike(tagger, sample.encoded)
    words = sample.encoded.vectors
    assert_alike(tagger, replace(sample.encoded, starts=np.arange(len(words) + 1), ids=np.arange(len(words))))


@pytest.mark.parametrize("method", [name for name in METHODS if name != "built-in"])
def test_every_other_way_to_state_confidence(tagger, method):
    sample = clusters(SPANS, 40, 2, noise=2)
    members = [layer.Layer(SPANS, tagger.layer.width)] if method == "ensemble" else []
    opinion = opinion_of(tagger.layer, members, sample.encoded, tagger.guess(sample.encoded).label, [method])
    model = Recalibrated.of(tagger, method, METHODS[method].fit(opinion, sample.labels), members)
    assert_alike(model, clusters(SPANS, 25, 3, noise=2).encoded)


def test_a_model_that_learnt_from_flags_alone():
    task = LabelSpace("words", 3, 0)
    sample = clusters(task, 60, 1)
    assert_alike(fit(task, sample.take([]), flagged=flags_of(task, sample)), clusters(task, 30, 3).encoded)


def test_fewer_examples_than_neighbours():
    assert_alike(fit(DOCUMENTS, clusters(DOCUMENTS, 6, 1)), clusters(DOCUMENTS, 30, 3).encoded)


@pytest.mark.parametrize("learner", ["ridge", "peers"])
def test_documents_among_the_projects_others(learner, monkeypatch):
    monkeypatch.setattr(search, "LARGEST_EXACT", 100)
    monkeypatch.setattr(predictor, "suits", lambda *_: learner == "ridge")
    everything, rng = with_texts(clusters(DOCUMENTS, 300, 1, noise=2), 1), np.random.default_rng(0)
    support, held_out = everything.take(np.arange(200)), everything.take(np.arange(200, 260))
    trained = layer.train_layer(DOCUMENTS, support, None, rng)
    model = predictor.Predictor.build(DOCUMENTS, trained, support, held_out, rng, None, everything.encoded)
    assert len((model.ridge.atlas if learner == "ridge" else model.peers).centroids)
    assert_alike(model, with_texts(clusters(DOCUMENTS, 60, 3, noise=2), 3, ids=-1).encoded)


def test_stored_words_do_not_keep_their_sentences_order(tagger):
    keys = tagger.support.keys
    arrays = map(onnx.numpy_helper.to_array, memory.head(tagger).graph.graph.initializer)
    (stored,) = (array.T for array in arrays if array.shape == keys.T.shape)
    assert (np.diff((stored @ keys.T).argmax(axis=1)) == 1).mean() < 0.1
