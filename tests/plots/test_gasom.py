"""The figures of a search."""

import numpy as np
import pandas as pd
import pytest

from solisom import GASOM, plots


@pytest.mark.filterwarnings("error")
def test_gasom_figures_show_history_and_best_map():
    X = pd.DataFrame(np.random.default_rng(0).normal(100, 5, (60, 3)), columns=["a", "b", "c"])
    model = GASOM(generations=1, epochs=6, random_state=0).fit(X)
    assert plots.search_progress(model).lines[0].get_ydata()[-1] == model.best_fitness_
    assert list(plots.front(model).collections[1].get_array()) == list(model.front_.neurons)
    assert plots.hits(model, X).collections[0].get_array().sum() == len(X)
    assert [ax.get_title() for ax in plots.component_planes(model)] == list(X)
    errors = plots.convergence(model).lines[0].get_ydata()
    np.testing.assert_array_equal(errors, model.best_estimator_.history_)
