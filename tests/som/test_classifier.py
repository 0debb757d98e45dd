import numpy as np
import pytest
from sklearn.datasets import load_digits, load_wine
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

import solisom
from solisom import SOMClassifier


@parametrize_with_checks([SOMClassifier()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("load_dataset", "preprocess"), [(load_digits, np.asarray), (load_wine, scale)]
)
def test_accuracy_is_within_2_points_of_5_nearest_neighbors(load_dataset, preprocess):
    X, y = load_dataset(return_X_y=True)
    folds = StratifiedKFold(shuffle=True, random_state=0)
    som_accuracy, knn_accuracy = (
        cross_val_score(model, preprocess(X), y, cv=folds).mean()
        for model in (SOMClassifier(random_state=0), KNeighborsClassifier())
    )
    assert som_accuracy > knn_accuracy - 0.02


def test_saved_model_classifies_outliers_and_rows_with_nan(tmp_path):
    X = np.repeat([[0.0, 0.0], [9, 9]], 20, axis=0)
    y = np.repeat(["low", "high"], 20)
    X[0, 0] = np.nan
    solisom.save(SOMClassifier().fit(X, y), tmp_path / "model.npz")
    model = solisom.load(tmp_path / "model.npz")
    rows = [[1e6, 1e6], [np.nan, 1], [1, 2]]
    assert model.predict(rows).tolist() == ["high", "low", "low"]
    assert model.predict_proba(rows).sum(axis=1) == pytest.approx(1)
