"""Every set method, on one model's probabilities."""

from dataclasses import dataclass, fields, replace

import numpy as np

from benchmarks.paper import baselines
from benchmarks.paper.data import CORRECT, ERROR
from inference.arrays import Labelled
from inference.calibration.outcomes import Outcomes, quartiles
from inference.kinds.memory.predictor import Predictor

OURS = "Venn-ADMIT"


@dataclass(frozen=True)
class Trial:
    """One model on one test set."""

    model: str
    test: str
    methods: dict[str, Outcomes]
    distance_edges: np.ndarray  # the calibration sample's quartiles

    def on_sentences(self, test: str, chosen: np.ndarray) -> "Trial":
        """Venn-ADMIT's outcomes on a part of the test set."""
        ours = self.methods[OURS]
        part = {field.name: getattr(ours, field.name)[chosen[ours.sentence]] for field in fields(ours)}
        return replace(self, test=test, methods={OURS: Outcomes(**part)})

    def groups(self, method: str) -> dict[str, np.ndarray]:
        outcomes = self.methods[method]
        strata = outcomes.strata(self.distance_edges)
        return (
            {"Correct words": outcomes.truth == CORRECT, "Errors": outcomes.truth == ERROR}
            | {f"Depth {name}": members for name, members in strata["depth"].items()}
            | strata["distance"]
            | {f"Sets of {size}": outcomes.size == size for size in (1, 2)}
        )


def compare(
    predictor: Predictor, calibration: Labelled, test: Labelled, rng: np.random.Generator
) -> tuple[dict[str, Outcomes], np.ndarray]:
    """The last two fields of a `Trial`."""
    known, guesses = predictor.guess(calibration.encoded), predictor.guess(test.encoded)
    given = known.probabilities, calibration.labels, guesses.probabilities
    known_keys, keys = (
        predictor.support.keys_of(predictor.layer.read(part.encoded)[0]) for part in (calibration, test)
    )
    sets = {
        OURS: predictor.on_basis(predictor.basis_for(test.encoded)).predict(test.encoded).sets,
        "ADMIT": predictor.sets.admit.sets(guesses),
        "Split conformal": baselines.split_conformal(*given),
        "APS": baselines.aps(*given, rng),
        "RAPS, size": baselines.raps(*given, rng, baselines.mean_size),
        "RAPS, adaptive": baselines.raps(*given, rng, baselines.size_violation),
        "KNN-localised": baselines.localised_conformal(*given, known_keys, keys, rng),
    }
    probability = predictor.confidence.chances(predictor.task, guesses)[0]
    sentence = np.repeat(np.arange(len(test.encoded.ids)), test.encoded.lengths)
    ours = Outcomes(
        test.labels, guesses.label, probability, sets[OURS], guesses.depth, guesses.distance, sentence
    )
    edges = quartiles(known.distance)
    return {name: replace(ours, sets=members) for name, members in sets.items()}, edges
