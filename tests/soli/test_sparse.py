"""Sparse rows and the cosine metric, in the clusterer and the detector."""

import tracemalloc

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

import solisom
from solisom import SOLI, SOLINoveltyDetector
from solisom.plots import plot_network


def make_documents(n_rows, seed=0, topics=range(4), n_columns=600):
    """Return word counts of varying total, mostly from a topic's 30 words, and the topics."""
    rng = np.random.default_rng(seed)
    topic = rng.choice(topics, n_rows)
    rates = np.where(np.arange(600) // 30 == topic[:, None], 0.4, 0.005)
    counts = sparse.csr_array(rng.poisson(rates) * rng.integers(1, 30, (n_rows, 1)))
    counts.resize(n_rows, n_columns)
    return counts, topic


X, TOPICS = make_documents(600)


@pytest.mark.parametrize("convert", [sparse.csr_array, sparse.coo_matrix, sparse.csr_array.toarray])
def test_cosine_finds_topics_regardless_of_document_length(convert):
    model = SOLI(metric="cosine", random_state=0).fit(convert(X))
    assert adjusted_rand_score(TOPICS, model.labels_) > 0.97
    for rows in (X, X.toarray(), 1e-200 * X, 1e200 * X):
        assert np.array_equal(model.predict(rows), model.labels_)
    assert len(plot_network(model, convert(X)).collections[0].get_offsets()) == 600
    plt.close()


def test_euclidean_metric_is_sensitive_to_document_length():
    assert adjusted_rand_score(TOPICS, SOLI(random_state=0).fit_predict(X)) < 0.9


@pytest.mark.parametrize("convert", [sparse.csr_array, sparse.csr_array.toarray])
def test_detector_flags_new_topics_and_few_known_ones(convert):
    detector = SOLINoveltyDetector(metric="cosine", random_state=0).fit(convert(X))
    for rows, low, high in [(X, 0.03, 0.07), (make_documents(1000, 1)[0], 0.02, 0.09)]:
        assert low < np.mean(detector.predict(convert(rows)) < 0) < high
    assert np.mean(detector.predict(convert(make_documents(200, 2, [7])[0])) < 0) > 0.98
    assert detector.predict(np.zeros((1, 600))) == -1
    assert detector.score_samples(X.toarray()) == pytest.approx(detector.score_samples(X))


def test_sparse_novelty_is_the_distance_to_the_nearest_other_row():
    detector = SOLINoveltyDetector(metric="cosine").fit(sparse.vstack([X, 0 * X[:100]]))
    reference = NearestNeighbors(n_neighbors=1, metric="cosine").fit(X)
    new_rows = make_documents(100, 1)[0]
    for rows, expected in [(X, reference.kneighbors()), (new_rows, reference.kneighbors(new_rows))]:
        distances = -detector.score_samples(rows) * detector.unit_
        assert distances == pytest.approx(np.sqrt(2 * expected[0][:, 0]))
    assert detector.predict(0 * X[:1]) == -1


@pytest.mark.parametrize("estimator", [SOLI, SOLINoveltyDetector])
def test_wide_matrix_is_neither_densified_nor_modified(estimator, tmp_path):
    wide = make_documents(600, n_columns=200_000)[0].astype(float)
    original = wide.copy()
    model = estimator(metric="cosine", random_state=0).fit(X)
    tracemalloc.start()
    predictions = model.fit(wide).predict(wide)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 8 * 600 * 200_000 / 10
    assert (wide != original).nnz == 0
    solisom.save(model, tmp_path / "model.npz")
    assert np.array_equal(solisom.load(tmp_path / "model.npz").predict(wide), predictions)


@pytest.mark.parametrize("convert", [sparse.csr_array, sparse.csr_array.toarray])
def test_zero_rows_are_in_no_cluster_and_do_not_affect_others(convert):
    rows = convert(sparse.vstack([X, 0 * X[:40]], format="csr"))
    model = SOLI(metric="cosine", random_state=0).fit(rows)
    expected = SOLI(metric="cosine", random_state=0).fit_predict(convert(X))
    assert np.array_equal(model.labels_, np.r_[expected, np.full(40, -1)])
    assert np.array_equal(model.predict(rows), model.labels_)
    assert set(model.labels_at(2)[600:]) == {-1}
    with pytest.raises(ValueError, match="not all zeros"):
        model.fit(rows[600:])


def test_tied_row_gets_same_label_at_every_index():
    model = SOLI(metric="cosine", random_state=0).fit(make_documents(600, n_columns=601)[0])
    tied_rows = np.tile(np.eye(601)[-1], (300, 1))
    assert len(set(model.predict(tied_rows))) == 1


def test_online_solver_rejects_sparse_input():
    with pytest.raises(TypeError, match=r"Sparse.*solver='online'"):
        SOLI(solver="online").fit(X)


@pytest.mark.parametrize("estimator", [SOLI, SOLINoveltyDetector])
def test_sparse_nan_is_rejected(estimator):
    with pytest.raises(ValueError, match="NaN"):
        estimator().fit(sparse.csr_array([[1, np.nan], [2, 3]]))
