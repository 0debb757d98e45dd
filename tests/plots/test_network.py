"""The figures of a SOLI network."""

import numpy as np

from solisom import SOLI, plots


def test_activation_levels_mark_every_neuron_once():
    model = SOLI(5, sigma=1, solver="online", max_epochs=1, random_state=0).fit(np.eye(3))
    model.activation_ = np.array([0.5, 10, 50, 70, 100.00000000000001])
    level_markers = plots.activation_levels(model, np.eye(3)).collections[1:]
    assert [len(markers.get_offsets()) for markers in level_markers] == [1, 1, 1, 2]
