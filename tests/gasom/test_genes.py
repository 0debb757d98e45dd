"""The genetic operators."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from solisom.gasom.genes import (
    Genes,
    SearchSpace,
    cross_genes,
    cross_sides,
    mutate_genes,
    sample_genes,
    sample_uniform_shape,
    select_by_roulette,
    swap_sides,
)


def test_paper_operators_apply_at_their_rates():
    rng = np.random.default_rng(0)
    parents = (Genes(1, 2), Genes(3, 4))
    children = [cross_sides(*parents, 0.8, rng) for _ in range(4000)]
    assert set(children) == {parents, (Genes(1, 4), Genes(3, 2))}
    assert children.count(parents) / 4000 == pytest.approx(0.2, abs=0.02)
    is_swapped = [swap_sides(Genes(1, 2), 0.02, rng) == Genes(2, 1) for _ in range(4000)]
    assert np.mean(is_swapped) == pytest.approx(0.02, abs=0.007)
    indices = select_by_roulette(np.array([1.0, 2.0, 5.0]), 10_000, rng)
    assert np.bincount(indices) / 10_000 == pytest.approx([0.5, 0.4, 0.1], abs=0.02)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.integers(1, 60), st.integers(1, 4000), st.integers(0, 10**6))
def test_operators_stay_within_search_space(max_side, max_neurons, seed):
    space = SearchSpace(max_side, max_neurons)
    rng = np.random.default_rng(seed)
    first = sample_genes(space, rng)
    second = sample_uniform_shape(space, rng)
    child = mutate_genes(cross_genes(first, second, 1, rng), space, 0.6, rng)
    for rows, cols, *_ in (first, second, child):
        assert 1 <= min(rows, cols) <= max(rows, cols) <= max_side
        assert rows * cols <= max_neurons
