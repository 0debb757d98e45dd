"""Each ablation in the benchmarks changes the component that it names."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score

from benchmarks import constants, novelty
from solisom import SOLI, SOLINoveltyDetector, datasets

X = np.random.default_rng(0).normal(size=(600, 2))


def test_disabling_inhibition_lowers_topic_accuracy():
    corpus = datasets.corpus("clinc150")
    rows = TfidfVectorizer(min_df=2, stop_words="english").fit_transform(corpus.text)
    models = (
        SOLI(n_clusters=150, metric="cosine", inhibition=inhibition, random_state=0)
        for inhibition in ("balanced", "none")
    )
    balanced_score, uninhibited_score = (
        adjusted_rand_score(corpus.label, model.fit_predict(rows)) for model in models
    )
    assert balanced_score > uninhibited_score + 0.02


def test_kmeans_ablation_replaces_detector_neurons():
    neurons, centers = (
        detector_class(n_neurons=300, random_state=0).fit(X).neurons_
        for detector_class in (SOLINoveltyDetector, novelty.KMeansPrototypeDetector)
    )
    assert len(centers) == pytest.approx(len(neurons), rel=0.3)
    assert cdist(centers, neurons).min(axis=1).max() > 1e-3


@pytest.mark.parametrize("omitted", list(constants.ABLATIONS)[1:])
def test_ablation_affects_clusterer_and_is_restored(omitted):
    values = constants.ABLATIONS[omitted]
    rows = np.r_[np.c_[X[:, 0], X[:, 1].round()], np.full((9, 2), 30)]

    def fit_labels():
        model = SOLI(random_state=0).fit(rows)
        return model.labels_, model.labels_at(20)

    expected = fit_labels()
    with constants.patch_constants(values):
        assert not np.array_equal(fit_labels(), expected)
    assert np.array_equal(fit_labels(), expected)
