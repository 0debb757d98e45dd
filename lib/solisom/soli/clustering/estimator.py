"""The SOLI estimator: our clusterer by neighbor embedding, or the paper's online rule."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse, triu
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from solisom._kernels.threads import configure_scikit_learn
from solisom._utils.checks import check_choice, check_integer, check_number
from solisom._utils.inputs import Matrix, Seed, check_matrix, check_weights, make_random_generator
from solisom.soli.clustering import neuron_training
from solisom.soli.clustering.hierarchy import Clustering
from solisom.soli.clustering.neighbor_graph import MAX_NEIGHBORS
from solisom.soli.clustering.neuron_clusters import cluster_neurons
from solisom.soli.clustering.pipeline import cluster_rows
from solisom.soli.clustering.prototypes import find_winners, select_prototypes
from solisom.soli.measures import is_active
from solisom.soli.preprocessing import (
    MAX_ROWS,
    apply_scaling,
    fit_scaling,
    is_zero_row,
    normalize_for_metric,
    sample_indices,
)
from solisom.soli.repetition import merge_duplicate_rows
from solisom.soli.rule import hat, inhibition_gain
from solisom.soli.validation import check_shared_parameters

_PRIVATE_STATE = ("_winners", "_neuron_weights", "_leaf_order", "_boundary_ranks")


class SOLI(ClusterMixin, BaseEstimator):
    """Clustering with lateral inhibition: by default our method, and on request the paper's rule.

    **``SOLI()`` does not run the rule of Tang and Shepherd's paper.** It is our neighbor
    embedding, of the family of t-SNE, UMAP and EVoC. Each distinct row of a sample becomes a
    neuron, linked to its nearest neighbors. In the embedding, linked neurons attract each other
    while inhibition repels all others. The linked neurons are merged into a dendrogram, which is
    cut where the evidence for a boundary exceeds what noise gives. Every row gets the cluster of
    its nearest neuron.

    ``solver="online"`` runs the paper's Mexican-hat rule instead, which moves the neurons up the
    density, and ``sigma`` or ``init`` alone runs our batch form of it. No embedding runs then.
    Neighboring active neurons form a cluster unless the rows thin out between them. If no neuron
    is active, there are no clusters, and ``fit`` gives a ``ConvergenceWarning``.

    A parameter that the chosen method ignores gives a ``UserWarning`` if it is set.

    Parameters
    ----------
    n_neurons : int, optional
        The number of neurons to start with, at most 20,000. By default there is one for each
        distinct row, up to 10,000. With the Mexican-hat rule, the default is 20√n for n rows.
    n_clusters : int, optional
        Give the labels of :meth:`labels_at` for this number. By default the data decide, and the
        answer may be one.
    n_neighbors : int, optional
        The neighbors of each neuron in the embedding, from 3 to 1,000. Fewer show smaller and
        thinner clusters. By default 0.7√n for n neurons, from 10 to 48. The rate of false splits
        is calibrated for that default.
    metric : {"euclidean", "cosine"}, default="euclidean"
        "cosine" compares only the rows' directions, as suits word counts and text embeddings. A
        row of zeros has none, and is in no cluster.
    sigma : float, optional
        The width of the hat, in the data's unit. By default each neuron takes its own from the
        rows around it; the online solver uses the median of those.
    lam : float, default=2
        The width of the inhibition in units of σ, above 1.
    inhibition : {"balanced", "printed", "none"} or float, default="balanced"
        The gain ``g``; see :func:`solisom.soli.inhibition_gain`. "printed" and a number need the
        online solver. "none" also turns off the inhibition between the lateral links' neurons.
    solver : {"batch", "online"}, default="batch"
        "online" is the paper's rule: one row at a time, and no merging.
    init : {"rows", "box", "small"} or array of shape (n_neurons, n_features), optional
        Random rows (the batch solver's default), uniform in the bounding box (the online
        solver's), or within σ/10 of the origin (the paper's).
    learning_rate : float, default=0.5
        The rate of the first online epoch.
    decay : float, default=0.8
        The factor on the rate after each online epoch. The paper's is 1.
    max_epochs : int, optional
        The epoch limit of the Mexican-hat rule: by default 2,000 in batch form and 200 online.
    tol : float, optional
        Training stops once the change (see ``history_``) is below it. By default 0.001 for the
        batch solver and 0.01 for the online one.
    random_state : int, RandomState or Generator, optional
    progress : bool, default=True
        Show a progress bar if training takes long.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, or -1 for none. The cluster with the most weight is 0.
    n_clusters_ : int
    n_neighbors_ : int
        Without the Mexican-hat rule: the number of neighbors that was used.
    embedding_ : ndarray of shape (n_samples, 2)
        The ``neuron_embedding_`` of each row's neuron, or NaN for a row in no cluster.
    neurons_ : ndarray or sparse array of shape (n_neurons, n_features)
        Sparse if ``X`` was. With ``metric="cosine"`` they have the length 1.
    neuron_embedding_ : ndarray of shape (n_neurons, 2)
        A 2-D embedding in which linked neurons are close. With the Mexican-hat rule, it is the
        projection on the neurons' two principal axes.
    sigma_ : ndarray of shape (n_neurons,)
        Each neuron's width.
    activation_ : ndarray of shape (n_neurons,)
        Each neuron's sum of ``max(h, 0)`` over the rows.
    neuron_labels_ : ndarray of shape (n_neurons,)
        Each neuron's cluster, or -1 if it wins no training row. A trained neuron must be active
        to win one.
    links_ : ndarray of shape (n_links, 2)
        The pairs of neurons that the strongest links join.
    link_strength_ : ndarray of shape (n_links,)
    history_ : ndarray of shape (n_epochs,)
        Mexican-hat rule only: each epoch's change in units of σ. That is the largest step of a
        neuron (batch), or the root mean square of the steps (online).
    n_iter_ : int
        Mexican-hat rule only: the number of epochs.
    converged_ : bool
        Mexican-hat rule only: whether the last change was below ``tol``.
    trajectory_ : ndarray of shape (n_epochs + 1, n_neurons, n_features)
        Online only: the neurons before training and after each epoch.
    gain_ : float
        Online only: the weight of the inhibition.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> X, _ = make_moons(1000, noise=0.06, random_state=0)
    >>> SOLI(random_state=0).fit(X).n_clusters_
    2
    """

    def __init__(
        self,
        n_neurons: int | None = None,
        *,
        n_clusters: int | None = None,
        n_neighbors: int | None = None,
        metric: str = "euclidean",
        sigma: float | None = None,
        lam: float = 2.0,
        inhibition: str | float = "balanced",
        solver: str = "batch",
        init: str | ArrayLike | None = None,
        learning_rate: float = 0.5,
        decay: float = 0.8,
        max_epochs: int | None = None,
        tol: float | None = None,
        random_state: Seed = None,
        progress: bool = True,
    ) -> None:
        self.n_neurons = n_neurons
        self.n_clusters = n_clusters
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.sigma = sigma
        self.lam = lam
        self.inhibition = inhibition
        self.solver = solver
        self.init = init
        self.learning_rate = learning_rate
        self.decay = decay
        self.max_epochs = max_epochs
        self.tol = tol
        self.random_state = random_state
        self.progress = progress

    @configure_scikit_learn()
    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster ``X``, which is dense or sparse and of shape (n_samples, n_features).

        A ``sample_weight`` of 3 counts as three copies of the row, and one of 0 as none.
        """
        data, weights = self._start_fit(X, sample_weight)
        rng = make_random_generator(self.random_state)
        if self._trains_neurons:
            clustering = self._fit_trained_clusters(data, weights, rng)
        else:
            clustering = self._fit_embedding_clusters(data, weights, rng)
        self._winners[self._find_directionless_rows(data)] = -1

        has_winner = self._winners >= 0
        n_neurons = self.neurons_.shape[0]
        self._neuron_weights = np.bincount(
            self._winners[has_winner], weights[has_winner], n_neurons
        )
        self._leaf_order, self._boundary_ranks, n_clusters = clustering.restrict_to_neurons(
            np.flatnonzero(self._neuron_weights)
        )
        self.neuron_labels_ = np.full(n_neurons, -1)
        if n_clusters:
            self.neuron_labels_ = self._compute_neuron_labels(self.n_clusters or n_clusters)
        self.labels_ = _get_row_labels(self.neuron_labels_, self._winners)
        self.n_clusters_ = int(self.labels_.max()) + 1
        self.neuron_embedding_ = clustering.embedding_2d
        self.embedding_ = np.where(
            has_winner[:, None], self.neuron_embedding_[self._winners], np.nan
        )
        links = triu(clustering.links + clustering.links.T, 1)
        self.links_ = np.column_stack(links.coords)
        self.link_strength_ = links.data
        return self

    @configure_scikit_learn()
    def fit_neurons(self, X: ArrayLike) -> Self:
        """Train the neurons as :meth:`fit` does, but do not cluster the rows.

        That is all that the paper does. It needs ``solver="online"``, ``sigma`` or ``init``, and
        sets no labels, links or embedding.
        """
        if not self._trains_neurons:
            raise ValueError(
                "fit_neurons requires solver='online', sigma or init; "
                f"got solver={self.solver!r}, sigma=None, init=None."
            )
        self._train_neurons(*self._start_fit(X, None), make_random_generator(self.random_state))
        return self

    def labels_at(self, n_clusters: int) -> np.ndarray:
        """The training rows' labels for any number of clusters, with no refit.

        All come from one dendrogram, so each further cluster is a subset of an earlier one. The
        largest is 0, and ``labels_at(n_clusters_)`` is ``labels_``.
        """
        check_is_fitted(
            self, "_boundary_ranks", msg="labels_at needs a %(name)s from this release's fit."
        )
        return _get_row_labels(self._compute_neuron_labels(n_clusters), self._winners)

    @configure_scikit_learn()
    def winners(self, X: ArrayLike) -> np.ndarray:
        """Each row's nearest neuron among those in a cluster, or -1 if it has none."""
        X = normalize_for_metric(check_matrix(self, X), self.metric)
        winners = self._find_winners(X, np.flatnonzero(self.neuron_labels_ >= 0))
        winners[self._find_directionless_rows(X)] = -1
        return winners

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The cluster of each row's nearest neuron, or -1 if it has none."""
        winners = self.winners(X)
        return _get_row_labels(self.neuron_labels_, winners)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = not self._trains_neurons
        return tags

    @property
    def _trains_neurons(self) -> bool:
        """Whether the Mexican-hat rule moves the neurons. Otherwise they are sampled rows."""
        return self.solver == "online" or self.sigma is not None or self.init is not None

    def _start_fit(
        self, X: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[Matrix, np.ndarray]:
        """Forget any earlier fit. Return ``X``, normalized for the metric, and its weights."""
        self._check_parameters()
        self._warn_of_ignored_parameters()
        for name in [name for name in vars(self) if name.endswith("_") or name in _PRIVATE_STATE]:
            delattr(self, name)
        data = normalize_for_metric(check_matrix(self, X, reset=True), self.metric)
        if self._trains_neurons and issparse(data):
            raise TypeError("Sparse X cannot be used with solver='online', sigma or init.")
        weights = check_weights(sample_weight, data.shape[0]).copy()
        weights[self._find_directionless_rows(data)] = 0
        if not weights.any():
            raise ValueError("With metric='cosine', X must have a row that is not all zeros.")
        return data, weights

    def _find_directionless_rows(self, X: Matrix) -> np.ndarray:
        """Return the indices of the rows that the metric cannot compare."""
        return np.flatnonzero(is_zero_row(X) if self.metric == "cosine" else [])

    def _check_parameters(self) -> None:
        check_choice("solver", self.solver, ("batch", "online"))
        check_shared_parameters(self, is_online=self.solver == "online")
        for name in ("n_clusters", "max_epochs"):
            if getattr(self, name) is not None:
                check_integer(name, getattr(self, name))
        if self.n_neighbors is not None:
            check_integer("n_neighbors", self.n_neighbors, low=3, high=1000)
        if self.sigma is not None:
            check_number("sigma", self.sigma)
        if self.tol not in (None, 0):
            check_number("tol", self.tol)
        check_number("learning_rate", self.learning_rate, at_most=1)
        check_number("decay", self.decay, at_most=1)

    def _warn_of_ignored_parameters(self) -> None:
        if self.solver == "online":
            method = "solver='online'"
            ignored_names = ["n_neighbors"]
        elif self._trains_neurons:
            method = "the batch solver with sigma or init"
            ignored_names = ["n_neighbors", "learning_rate", "decay"]
        else:
            method = (
                "the neighbor embedding, which runs unless solver='online', sigma or init is set"
            )
            ignored_names = ["lam", "learning_rate", "decay", "max_epochs", "tol"]
        defaults = SOLI().get_params()
        for name in ignored_names:
            if (value := getattr(self, name)) != defaults[name]:
                warnings.warn(f"{name}={value!r} has no effect on {method}.", stacklevel=5)

    def _fit_embedding_clusters(
        self, X: Matrix, weights: np.ndarray, rng: np.random.Generator
    ) -> Clustering:
        """Use distinct rows as the neurons, without training, and cluster their embedding."""
        searched_neighbors = max(MAX_NEIGHBORS, self.n_neighbors or 0)
        sample = select_prototypes(
            X, weights, self.n_neurons or MAX_ROWS, searched_neighbors, rng, self.progress
        )
        clustering, self.n_neighbors_ = cluster_rows(
            sample.rows, sample.graph, self.n_neighbors, self.inhibition != "none", rng
        )
        self.origin_ = sample.origin
        self.unit_ = sample.unit
        self.neurons_ = sample.neurons
        self._winners = sample.winners

        graph = sample.graph.truncate_neighbors(self.n_neighbors)
        sigma = neuron_training.SIGMA_FACTOR * graph.distances[:, [graph.n_neighbors // 8]]
        gain = inhibition_gain(self.inhibition, self.lam, X.shape[1])
        responses = hat(graph.distances, sigma, self.lam, gain).clip(0)
        row_counts = graph.row_weights * weights.sum() / graph.row_weights.sum()
        self.sigma_ = sigma[:, 0] * self.unit_
        # A neuron's response to its own row, at distance 0, is 1 - gain.
        self.activation_ = (responses * row_counts[graph.indices]).sum(axis=1)
        self.activation_ += (1 - gain) * row_counts
        return clustering

    def _fit_trained_clusters(
        self, X: np.ndarray, weights: np.ndarray, rng: np.random.Generator
    ) -> Clustering:
        """Train the neurons, and cluster the active ones that win a row."""
        rows = self._train_neurons(X, weights, rng)
        active_neurons = np.flatnonzero(is_active(self.activation_))
        if not len(active_neurons):
            warnings.warn(
                f"No neuron is active, so there are no clusters and every label is -1. The highest "
                f"activation is {self.activation_.max():.3g}, and an active neuron needs 1. Either "
                f"inhibition={self.inhibition!r} pushed the neurons off the data, or they never "
                f"reached it with sigma={np.median(self.sigma_):.3g}.",
                ConvergenceWarning,
                stacklevel=4,
            )
        self._winners = self._find_winners(X, active_neurons)
        members = np.intersect1d(active_neurons, self._winners[weights > 0])
        if not weights.all():  # A row without weight may have won a neuron that is in no cluster.
            self._winners = self._find_winners(X, members)
        neurons = apply_scaling(self.neurons_, self.origin_, self.unit_)
        return cluster_neurons(neurons, members, rows, rng)

    def _train_neurons(
        self, X: np.ndarray, weights: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Train the neurons by the Mexican-hat rule, and return a scaled sample of the rows."""
        X = neuron_training.repeat_rows(X, weights)
        sample = X[sample_indices(len(X), MAX_ROWS, rng)].astype(float)
        self.origin_, self.unit_ = fit_scaling(sample)
        sample = apply_scaling(sample, self.origin_, self.unit_)
        rows = sample
        if self.sigma is None:  # Copies would make the estimates of σ zero.
            rows = sample[np.sort(merge_duplicate_rows(sample, None)[0])]
        if self.solver == "online":
            tol = 0.01 if self.tol is None else self.tol
            network = neuron_training.train_online_network(self, X, rows, tol, rng)
        else:
            tol = 0.001 if self.tol is None else self.tol
            network = neuron_training.train_batch_network(self, X, rows, tol, rng)
        self.neurons_ = network.neurons * self.unit_ + self.origin_
        self.sigma_ = network.sigma * self.unit_
        self.activation_ = network.activation
        self.history_ = network.changes
        self.converged_ = bool(network.changes[-1] < tol)
        self.n_iter_ = len(self.history_)
        return sample

    def _find_winners(self, X: Matrix, candidates: np.ndarray) -> np.ndarray:
        """Return each row's nearest neuron among the ``candidates``, or -1 if there are none."""
        if not len(candidates):
            return np.full(X.shape[0], -1)
        return candidates[find_winners(X, self.neurons_[candidates], self.origin_, self.unit_)[0]]

    def _compute_neuron_labels(self, n_clusters: int) -> np.ndarray:
        """Return each neuron's cluster, numbered by decreasing weight, or -1 if it has no rows."""
        check_integer("n_clusters", n_clusters)
        if n_clusters > len(self._leaf_order):
            raise ValueError(
                f"n_clusters={n_clusters} is more than the {len(self._leaf_order)} neurons "
                "with rows."
            )
        labels = np.full(self.neurons_.shape[0], -1)
        labels[self._leaf_order] = np.cumsum(np.append(0, self._boundary_ranks < n_clusters - 1))
        sizes = np.bincount(labels[self._leaf_order], self._neuron_weights[self._leaf_order])
        size_ranks = np.argsort(np.argsort(-sizes, kind="stable"))
        return np.where(labels >= 0, size_ranks[labels], -1)


def _get_row_labels(neuron_labels: np.ndarray, winners: np.ndarray) -> np.ndarray:
    """Return the label of each row's winner, or -1 for the winner -1."""
    return np.append(neuron_labels, -1)[winners]
