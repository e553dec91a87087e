import numpy as np
import pytest

from labeling.grouping.core import clustering
from labeling.grouping.core.clustering import cluster


def blobs(sizes, rng, width=48):
    truth = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return rng.normal(size=(len(sizes), width))[truth] + 0.5 * rng.normal(size=(len(truth), width)), truth


def subjects_in(clusters, truth):
    return sorted(tuple(np.unique(truth[rows])) for rows, _ in clusters)


@pytest.mark.parametrize("sizes", [(40, 25, 60), (30, 20, 25, 40, 20, 35, 30, 20)])
def test_the_number_of_groups_is_found(sizes):
    vectors, truth = blobs(sizes, rng := np.random.default_rng(0))
    assert subjects_in(cluster(vectors, None, rng), truth) == [(one,) for one in range(len(sizes))]


def test_texts_outside_the_graph_join_their_neighbours(monkeypatch):
    monkeypatch.setattr(clustering, "MOST_IN_GRAPH", 100)
    monkeypatch.setattr(clustering, "ROWS_AT_ONCE", 128)
    vectors, truth = blobs((200, 100, 150), rng := np.random.default_rng(1))
    assert subjects_in(cluster(vectors, 3, rng), truth) == [(0,), (1,), (2,)]


def test_many_copies_of_a_text_stay_with_its_subject():
    vectors, truth = blobs((30, 30, 30), rng := np.random.default_rng(2))
    rows = np.concatenate([np.arange(90), np.zeros(200, int)])
    assert subjects_in(cluster(vectors[rows], None, rng), truth[rows]) == [(0,), (1,), (2,)]


@pytest.mark.parametrize("seed", range(12))
def test_every_row_is_in_one_group_however_few_are_distinct(seed):
    rng = np.random.default_rng(seed)
    vectors = rng.normal(size=(1 + seed, 8))[rng.integers(1 + seed, size=2 + 2 * seed)].astype(np.float16)
    for count in (None, 1, 2, 50):
        clusters = cluster(vectors, count, rng)
        assert sorted(np.concatenate([rows for rows, _ in clusters])) == list(range(len(vectors)))
        assert len(clusters) <= (count or len(vectors))
        for _, fits in clusters:
            assert ((fits >= 0) & (fits <= 1)).all() and (np.diff(fits) <= 0).all()
