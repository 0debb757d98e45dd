import numpy as np
import pytest

from solisom.soli import (
    compute_centered_fraction,
    compute_peak_activations,
    compute_relative_changes,
)

CENTERS = np.array([[0.0], [10.0]])
NEURONS = np.array([[0.5], [-2.0], [3.0], [0.0], [10.0], [12.0]])


@pytest.mark.parametrize(
    ("active", "expected"),
    [
        ([1, 1, 1, 0, 1, 0], 1 / 3),
        ([1, 0, 0, 1, 1, 1], 1 / 2),
        ([1, 0, 0, 0, 1, 0], 1),
        ([1, 0, 0, 1, 0, 0], 0),
        ([0, 0, 0, 0, 0, 0], 0),
    ],
)
def test_centered_fraction_is_that_of_the_worst_center(active, expected):
    assert compute_centered_fraction(NEURONS, np.array(active, bool), CENTERS, 1) == expected


@pytest.mark.parametrize(
    ("activations", "expected"),
    [
        ([20, 30, 0, 10, 150, 40], [30, 150]),
        ([2, 3, 0, 1, 1000, 40], [np.nan, 1000]),
        ([0, 0, 0, 0, 0, 0], [np.nan, np.nan]),
    ],
)
def test_peak_activations_ignore_idle_neurons(activations, expected):
    peaks = compute_peak_activations(NEURONS, np.array(activations, float), CENTERS)
    np.testing.assert_array_equal(peaks, expected)


def test_relative_change_divides_by_the_weights_before_the_epoch():
    trajectory = np.array([[[3, 0], [0, 4]], [[6, 0], [0, 8]], [[6, 1], [0, 8]]], float)
    np.testing.assert_allclose(compute_relative_changes(trajectory), [1, 0.1])
