"""Fit the models, and run them on the test sets."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.paper import charts, shift, tables
from benchmarks.paper.data import DEV, ERROR, MIXED, Corpora, joined
from benchmarks.paper.methods import OURS, Trial, compare
from benchmarks.paper.second_task import from_sentence_labels, lazily_labelled
from benchmarks.paper.shift import UNSEEN
from inference.arrays import K, Labelled
from inference.kinds.memory.layer import train_layer
from inference.kinds.memory.predictor import Predictor
from inference.kinds.memory.support import Support

SUPERVISED, FLAGS_ONLY, SECOND_TASK = "Supervised", "Sentence labels alone", "Second task"


class Experiment:
    def __init__(self, corpora: Corpora, seed: int) -> None:
        self.corpora, self.tests = corpora, corpora.tests()
        task, support, calibration = corpora.task, corpora.support, corpora.calibration
        self.rng = rng = np.random.default_rng([seed, len(support.labels)])  # as `fit` seeds it
        self.supervised = Predictor.build(
            task, train_layer(task, support, None, rng), support, calibration, rng
        )
        self.frozen = from_sentence_labels(corpora, rng)
        pool = Support.build(self.frozen.layer, support, rng)
        self.second = {
            name: lazily_labelled(self.frozen, pool, calibration, test, rng)
            for name, test in self.tests.items()
        }
        self.trials = {
            model: [
                Trial(model, name, *compare(predictors[name], calibration, test, rng))
                for name, test in self.tests.items()
            ]
            for model, predictors in {
                SUPERVISED: dict.fromkeys(self.tests, self.supervised),
                SECOND_TASK: self.second,
            }.items()
        }

    def report(self, chart_folder: Path) -> None:
        everything = [trial for trials in self.trials.values() for trial in trials]
        columns = ["Model", "Test", "Sentences", "Words", "Errors", "Precision", "Recall", "F0.5"]
        tables.table("Best guesses", columns, self.best_guesses())
        unseen = [
            trial.on_sentences(UNSEEN, ~self.corpora.repeated) for trial in everything if trial.test == DEV
        ]
        tables.singletons(everything + unseen)
        shift.report(self.corpora, self.supervised, self.rng)
        for trials in self.trials.values():
            tables.methods(trials)
        columns = [
            "Test",
            "Calibration",
            "Support",
            "In all",
            "Words in the training file",
            "The paper's bound",
        ]
        tables.table("Word labels that the second task needed", columns, self.label_counts())
        columns = ["Model", "Support", "News words called errors", "As singletons", "Set size on news"]
        tables.table("Updating without retraining", [*columns, f"F0.5 on {DEV}"], self.updates())
        for trial in everything:
            tables.strata(trial)
        for model, trials in self.trials.items():
            charts.draw(trials, chart_folder / f"sets-{model.lower().replace(' ', '-')}.svg")

    def best_guesses(self) -> Iterator[list[str]]:
        guesses = {
            model: [trial.methods[OURS].label for trial in trials] for model, trials in self.trials.items()
        }
        guesses[FLAGS_ONLY] = [self.frozen.guess(test.encoded).label for test in self.tests.values()]
        unseen = ~self.corpora.repeated

        def row(test: Labelled, guess: np.ndarray) -> list[str]:
            counts = len(test.encoded.ids), len(test.labels), (test.labels == ERROR).sum()
            return [*(f"{count:,}" for count in counts), *tables.scores(test.labels, guess)]

        for model in SUPERVISED, FLAGS_ONLY, SECOND_TASK:
            for (name, test), guess in zip(self.tests.items(), guesses[model], strict=True):
                yield [model, name, *row(test, guess)]
                if name == DEV:
                    yield [
                        model,
                        UNSEEN,
                        *row(test.take(unseen), guess[test.encoded.rows_of(unseen)]),
                    ]

    def label_counts(self) -> Iterator[list[str]]:
        calibration, pool = len(self.corpora.calibration.labels), len(self.corpora.support.labels)
        for name, test in self.tests.items():
            support, bound = (
                len(self.second[name].support.labels),
                (K + 1) * calibration + K * len(test.labels),
            )
            counts = calibration, support, calibration + support, calibration + pool, bound
            yield [name, *(f"{count:,}" for count in counts)]

    def updates(self) -> Iterator[list[str]]:
        """The news file keeps each article's lines together, so its two halves are other articles."""
        corpora, rng = self.corpora, self.rng
        added, others = map(corpora.news.take, np.array_split(np.arange(len(corpora.news.encoded.ids)), 2))
        support, calibration = joined(corpora.support, added), corpora.calibration
        supervised = Predictor.build(corpora.task, self.supervised.layer, support, calibration, rng)
        pool = Support.build(self.frozen.layer, support, rng)
        second = lazily_labelled(self.frozen, pool, calibration, joined(corpora.dev, others), rng)
        larger = f"FCE + {len(added.encoded.ids):,} news sentences"
        for model, name, predictor in [
            (SUPERVISED, "FCE", self.supervised),
            (SUPERVISED, larger, supervised),
            (SECOND_TASK, "FCE", self.second[MIXED]),
            (SECOND_TASK, larger, second),
        ]:
            news = predictor.predict(others.encoded)
            alarms, size = news.label == ERROR, news.sets.sum(axis=1)
            yield [
                *(model, name, f"{alarms.sum():,} of {len(alarms):,}", f"{(alarms & (size == 1)).sum():,}"),
                f"{size.mean():.2f}",
                tables.scores(corpora.dev.labels, predictor.guess(corpora.dev.encoded).label)[-1],
            ]
