"""The several-label `Tagger` as a graph. Its support gives only depths, so it stays behind."""

from inference.kinds.tagger import Tagger
from inference.models import Model
from inference.onnx.graph import FLOAT, Graph, Head
from inference.store import reading_files


def head_of(model: Model) -> Head:
    with reading_files(model) as folder:
        return head(Tagger.load(folder))


def head(tagger: Tagger) -> Head:
    graph, calibration, (width, labels) = Graph(), tagger.calibration, tagger.model.weights.shape
    keys = (graph.input("vectors", FLOAT, ["rows", width]) - tagger.support.centre).unit()
    logits = keys @ tagger.model.weights + tagger.model.bias
    chances = (calibration.slope * logits + calibration.shift).op("Sigmoid")
    chances = (1 - calibration.doubt) * chances + calibration.doubt / 2
    return Head(graph.finished(probabilities=(chances, FLOAT, ["rows", labels])), {}, holds_vectors=False)
