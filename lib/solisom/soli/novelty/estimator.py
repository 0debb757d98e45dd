"""Novelty detection with a SOLI network."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils import Tags

from solisom._kernels.threads import configure_scikit_learn
from solisom._utils.checks import check_number
from solisom._utils.inputs import Matrix, Seed, check_matrix, check_weights, make_random_generator
from solisom.soli.batch_rule import find_neighborhoods, train_batch
from solisom.soli.measures import places
from solisom.soli.novelty.distances import compute_patch_distances, compute_sparse_distances
from solisom.soli.novelty.metric import Metric, apply_metric, learn_metric
from solisom.soli.novelty.outliers import compute_copy_factors, estimate_outlier_count
from solisom.soli.preprocessing import (
    MAX_ROWS,
    apply_scaling,
    fit_scaling,
    is_zero_row,
    iterate_blocks,
    normalize_for_metric,
)
from solisom.soli.repetition import (
    compute_weighted_quantile,
    merge_duplicate_rows,
    sample_weighted_rows,
)
from solisom.soli.validation import check_shared_parameters

DEFAULT_NEURON_COUNT = 4000
# A neuron's σ, as a fraction of the distance to its k-th nearest row. With a larger one, a row
# moves other rows' neurons so far that its leave-one-out distance cannot be recovered.
SIGMA_FACTOR = 0.1


class SOLINoveltyDetector(OutlierMixin, BaseEstimator):
    """Novelty detection by the distance from a SOLI network.

    A row's novelty is its distance from the affine patch that its nearest neurons span, in a
    metric learnt from the training rows. A training row is scored as if it and its duplicates had
    been left out, so ``fit_predict`` finds the outliers in the training data too. Its distance then
    shrinks with its share of the data, to 0 at a tenth; a smaller share far from the rest is novel.
    For sparse rows the neurons are not trained and no metric is learnt, since either would make
    them dense, and the distance is that to the nearest neuron.

    Parameters
    ----------
    contamination : float, default=0.05
        The fraction of new, normal rows to flag, at most 0.5. Clear outliers among the training
        rows do not count towards it.
    n_neurons : int, optional
        The number of neurons to start with, at most 20,000 and one for each row. By default
        4,000. Fewer score faster and less exactly.
    metric : {"euclidean", "cosine"}, default="euclidean"
        "cosine" compares only the rows' directions, as suits word counts and text embeddings.
        A row of zeros is then novel.
    lam : float, default=2
        The width of the inhibition in units of σ, above 1.
    inhibition : {"balanced", "none"}, default="balanced"
    random_state : int, RandomState or Generator, optional
    progress : bool, default=True
        Show a progress bar if training takes long.

    Attributes
    ----------
    offset_ : float
        Rows that score below it are flagged.
    outlier_share_ : float
        The weighted fraction of the training rows that were excluded as outliers.
    neurons_ : ndarray or sparse array of shape (n_neurons, n_features)
    seeds_ : ndarray or sparse array of shape (n_seeds, n_features)
        The distinct training rows that the neurons started from.
    seed_neurons_ : ndarray of shape (n_seeds,)
        The index of the neuron that each seed converged to.
    seed_factors_ : ndarray of shape (n_seeds,)
        A factor on each seed's distance. It corrects the bias from learning the metric on that
        row, and falls with the row's share of the data.
    metric_ : tuple
        The learnt metric, as the factors ``(A, B, c)`` of the matrix ``A @ B + c * I``. For sparse
        rows that is the identity.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(500, 2))
    >>> SOLINoveltyDetector(random_state=0).fit(X).predict([[0, 0], [6, 6]])
    array([ 1, -1])
    """

    def __init__(
        self,
        contamination: float = 0.05,
        *,
        n_neurons: int | None = None,
        metric: str = "euclidean",
        lam: float = 2.0,
        inhibition: str = "balanced",
        random_state: Seed = None,
        progress: bool = True,
    ) -> None:
        self.contamination = contamination
        self.n_neurons = n_neurons
        self.metric = metric
        self.lam = lam
        self.inhibition = inhibition
        self.random_state = random_state
        self.progress = progress

    @configure_scikit_learn()
    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Learn what is normal from ``X``, dense or sparse and of shape (n_samples, n_features).

        A ``sample_weight`` of 3 counts as three copies of the row, and one of 0 as none.
        """
        check_number("contamination", self.contamination, at_most=0.5)
        check_shared_parameters(self, is_online=False)
        X = check_matrix(self, X, reset=True)
        rows, shares = self._sample_rows(X, check_weights(sample_weight, X.shape[0]))
        seed_indices = self._fit_network(rows[: self.n_neurons or DEFAULT_NEURON_COUNT])
        distances = self._compute_distances(rows, self.metric_)
        factors, is_far = compute_copy_factors(distances, shares)
        self.seed_factors_ *= factors[seed_indices]
        distances[seed_indices] *= factors[seed_indices]
        ranks = np.argsort(np.argsort(-distances))
        is_inlier = ~is_far & (ranks >= estimate_outlier_count(distances))
        if not is_inlier.all():
            self._remove_outlier_neurons(is_inlier[seed_indices])
            distances = self._compute_distances(rows, self.metric_)
        self.outlier_share_ = float(shares[~is_inlier].sum())
        level = 1 - self.contamination
        threshold = compute_weighted_quantile(distances[is_inlier], shares[is_inlier], level)
        # The margin keeps rounding errors from flagging a row that lies on the threshold.
        self.offset_ = -threshold * (1 + 1e-9)
        return self

    @configure_scikit_learn()
    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """Minus each row's distance from the network: higher is more normal."""
        X = check_matrix(self, X)
        scores = -self._compute_distances(normalize_for_metric(X, self.metric), self.metric_)
        if self.metric == "cosine":  # A zero row is orthogonal to all rows, and always novel.
            scores[is_zero_row(X)] = min(-np.sqrt(2) / self.unit_, self.offset_ * (1 + 1e-9))
        return scores

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """The score minus ``offset_``: negative for novel rows."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> np.ndarray:
        """+1 for normal rows and -1 for novel ones."""
        return np.where(self.decision_function(X) >= 0, 1, -1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _scale_rows(self, rows: Matrix) -> Matrix:
        return apply_scaling(rows, self.origin_, self.unit_)

    def _sample_rows(self, X: Matrix, weights: np.ndarray) -> tuple[Matrix, np.ndarray]:
        """Set the scaling, and return distinct rows in random order, with their shares of ``X``."""
        if self.metric == "cosine":
            weights = weights * ~is_zero_row(X)  # A zero row has no direction to learn.
        if (row_count := np.count_nonzero(weights)) < 2 and weights.sum() < 2:
            raise ValueError(
                f"X has {row_count} sample(s), but a threshold needs at least 2. Rows of weight 0 "
                "do not count, nor do rows of zeros with metric='cosine'."
            )
        distinct_indices, weights, _ = merge_duplicate_rows(X, weights)
        rng = make_random_generator(self.random_state)
        indices, shares = sample_weighted_rows(weights, max(MAX_ROWS, self.n_neurons or 0), rng)
        rows = normalize_for_metric(X[distinct_indices[indices]].astype(float), self.metric)
        no_scaling: tuple[np.ndarray, float] = (np.zeros(X.shape[1]), 1.0)
        self.origin_, self.unit_ = no_scaling if self.metric == "cosine" else fit_scaling(rows)
        # In single precision, rows that differ only by rounding errors are duplicates.
        indices, shares, _ = merge_duplicate_rows(self._scale_rows(rows).astype(np.float32), shares)
        order = np.argsort(indices)  # The sample's order is random, and must stay so.
        return rows[indices[order]], shares[order]

    def _fit_network(self, seeds: Matrix) -> np.ndarray:
        """Set the neurons and the metric, and return the index in ``seeds`` of each ``seeds_``."""
        n_seeds, n_features = seeds.shape
        self.seed_factors_ = np.ones(n_seeds)
        if issparse(seeds):
            self.neurons_ = seeds
            self.seeds_ = seeds
            self.seed_neurons_ = np.arange(n_seeds)
            self.metric_ = (np.empty((n_features, 0)), np.empty((0, n_features)), 1.0)
            return self.seed_neurons_
        neurons, seed_neurons = self._train_neurons(self._scale_rows(seeds))
        # On a grid, a tiny shift keeps rounding errors from deciding between equidistant neurons.
        self.neurons_ = (neurons + 1e-7 * np.cos(np.arange(n_features))) * self.unit_ + self.origin_
        seed_indices = np.argsort(seed_neurons, kind="stable")
        self.seeds_ = seeds[seed_indices]
        self.seed_neurons_ = seed_neurons[seed_indices]

        # A metric underestimates the distances of its training rows. So it is learnt from half of
        # the seeds, whose own distances are taken under a metric from the other half.
        training_mask = seed_indices % 2 == 0
        training_seeds = self.seeds_[training_mask]
        self.metric_ = learn_metric(self._scale_rows(training_seeds))
        if n_seeds > 1:
            held_out_metric = learn_metric(self._scale_rows(self.seeds_[~training_mask]))
            held_out_distances = self._compute_distances(training_seeds, held_out_metric)
            in_sample_distances = self._compute_distances(training_seeds, self.metric_)
            factors = held_out_distances / np.maximum(in_sample_distances, 1e-300)
            self.seed_factors_[training_mask] = factors
        return seed_indices

    def _train_neurons(self, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the merged neurons, and the index of the one that each seed converged to."""
        neighbor_indices, sigma = find_neighborhoods(seeds, seeds, SIGMA_FACTOR)
        inhibit = self.inhibition != "none"
        network = train_batch(
            seeds, seeds, neighbor_indices, sigma, self.lam, inhibit, progress=self.progress
        )
        seed_neurons = places(network.neurons, sigma)
        return network.neurons[np.unique(seed_neurons, return_index=True)[1]], seed_neurons

    def _remove_outlier_neurons(self, is_inlier: np.ndarray) -> None:
        """Remove the neurons without an inlier seed, unless that would leave none."""
        kept_neurons = np.unique(self.seed_neurons_[is_inlier | ~is_inlier.any()])
        is_kept = np.isin(self.seed_neurons_, kept_neurons)
        self.neurons_ = self.neurons_[kept_neurons]
        self.seeds_ = self.seeds_[is_kept]
        self.seed_factors_ = self.seed_factors_[is_kept]
        self.seed_neurons_ = np.searchsorted(kept_neurons, self.seed_neurons_[is_kept])

    def _compute_distances(self, X: Matrix, metric: Metric) -> np.ndarray:
        """Return each row's scaled distance from the network, leave-one-out if it is a seed."""
        neurons = self._scale_rows(self.neurons_)
        seeds = self._scale_rows(self.seeds_)
        if not issparse(neurons):
            neurons = apply_metric(neurons, metric)
            seeds = apply_metric(seeds, metric)
        factors = np.append(self.seed_factors_, 1)  # Index -1 is for rows that match no seed.
        block_distances = []
        for block in iterate_blocks(X, issparse(neurons)):
            rows = self._scale_rows(block)
            if issparse(neurons):
                distances, matching_seeds = compute_sparse_distances(rows, neurons)
            else:
                rows = apply_metric(rows, metric)
                distances, matching_seeds = compute_patch_distances(
                    rows, neurons, seeds, self.seed_neurons_
                )
            block_distances.append(distances * factors[matching_seeds])
        return np.concatenate(block_distances)
