"""The errors of a candidate on the folds."""

import numpy as np

from solisom.gasom import evaluation
from solisom.gasom.genes import Genes


def test_projection_onto_row_span_preserves_errors(monkeypatch):
    X = np.random.default_rng(0).normal(size=(40, 300)) * np.geomspace(10, 0.1, 300) + 50
    genes = Genes(3, 4, 1.0, "rectangular")
    projected = evaluation.make_problem(X, cross_validate=True, paper_protocol=False, seed=0)
    monkeypatch.setattr(evaluation, "_project_onto_row_span", lambda X: X)
    unprojected = evaluation.make_problem(X, cross_validate=True, paper_protocol=False, seed=0)
    assert projected.X.shape == (40, 40)
    assert unprojected.X.shape == (40, 300)
    actual = evaluation.compute_fold_errors(projected, genes, 10, single_threaded=True)
    expected = evaluation.compute_fold_errors(unprojected, genes, 10, single_threaded=True)
    np.testing.assert_allclose(actual, expected, rtol=1e-6)
