"""The paper's experiment, on made-up vectors."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.paper.data import Corpora
from benchmarks.paper.experiment import Experiment
from benchmarks.paper.second_task import lazily_labelled
from inference.arrays import Labelled, LabelSpace
from inference.kinds.memory.support import Support
from tests.inference_core.synthetic import clusters

TASK = LabelSpace("words", 2, 0)


@pytest.fixture(scope="module")
def experiment():
    support, calibration, dev, realec, news = (clusters(TASK, 150, seed, noise=1.5) for seed in range(1, 6))
    news = Labelled(news.encoded, np.zeros_like(news.labels))
    return Experiment(Corpora(TASK, support, calibration, dev, np.arange(150) < 50, news, realec), seed=0)


def test_it_reports_every_table_and_chart(experiment, tmp_path, capsys):
    experiment.report(tmp_path)
    output = capsys.readouterr().out
    assert output.count("###") == 13 and "nan" not in output
    assert "| Supervised | FCE dev, not in train | 100 |" in output
    assert {path.name for path in tmp_path.iterdir()} == {"sets-supervised.svg", "sets-second-task.svg"}


def test_the_second_task_reads_only_the_labels_that_it_counts(experiment):
    corpora, frozen = experiment.corpora, experiment.frozen
    pool = Support.build(frozen.layer, corpora.support, np.random.default_rng(0))

    def model(pool):
        queries = corpora.calibration.take(range(5)), corpora.dev.take(range(5))
        return lazily_labelled(frozen, pool, *queries, np.random.default_rng(0))

    honest = model(pool)
    asked = np.isin(pool.sentence * 10 + pool.word, honest.support.sentence * 10 + honest.support.word)
    spoilt = model(replace(pool, labels=np.where(asked, pool.labels, 1 - pool.labels)))
    assert 0 < asked.sum() < len(asked)
    before, after = (each.guess(corpora.dev.encoded).probabilities for each in (honest, spoilt))
    assert (before == after).all()
