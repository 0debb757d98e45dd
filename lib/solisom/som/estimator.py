"""The ``SOM`` estimator."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from solisom._kernels.nearest import nearest
from solisom._utils.checks import check_choice, check_integer, check_number
from solisom._utils.inputs import Seed, check_columns, check_weights, make_random_generator
from solisom._utils.progress import make_progress_bar
from solisom.som import initialization
from solisom.som.fitted import FittedMap
from solisom.som.lattice import Lattice, check_map_size, make_lattice
from solisom.som.schedules import make_geometric_schedule
from solisom.som.training import train_batch, train_online

MAX_EPOCHS = 10_000_000
# The learning rate decays geometrically to this fraction of its initial value.
_FINAL_RATE_FRACTION = 0.02
# `partial_fit` reaches the end of the schedule after this many rows per unit.
_STREAM_ROWS_PER_UNIT = 20


class SOM(FittedMap):
    """A self-organizing map with a Gaussian neighbourhood (Kohonen, 1982).

    It does not scale its input. NaN marks a missing value, which distances and training skip.

    Parameters
    ----------
    shape : (rows, cols), optional
        By default about 5√n units for n distinct rows, with the data's aspect ratio. The
        limits are 10,000 a side, 1,000,000 units and 100,000,000 weights.
    lattice : {"rectangular", "hexagonal"}
        On a hexagonal lattice, odd rows are shifted right by half a unit.
    toroidal : bool
        Join opposite edges. A hexagonal torus needs an even number of rows.
    init : {"pca", "random"} or array of shape (rows, cols, n_features)
        Initialize on the first two principal axes, uniformly in the bounding box, or from an array.
    schedule : array, optional
        One radius for each epoch, instead of ``n_epochs`` and ``final_radius``.
    n_epochs : int
    final_radius : float
        The radius decays geometrically to this from a third of the longer side, going below 1
        only in the last 5% of the epochs. A smaller one fits the rows more closely, and
        a larger one gives a smoother map.
    solver : {"batch", "online"}
        Move each unit to its neighbourhood's mean once an epoch, or a little after every row.
    learning_rate : float in (0, 1]
        The initial rate of the online rule. It decays geometrically to 2% of that.
    random_state : int, RandomState or Generator, optional
    progress : bool
        Show a progress bar once a fit has taken two seconds.

    Attributes
    ----------
    codebook_ : ndarray of shape (rows, cols, n_features)
    labels_ : ndarray of shape (n_rows,)
        Each training row's best matching unit, as ``row * cols + col``.
    history_ : ndarray
        The quantization error before each epoch, or before each call of :meth:`partial_fit`.
    unit_weights_ : ndarray of shape (rows, cols)
        The total weight of the training rows for which each unit is the best matching unit.
    scale_ : float
        The root mean square of the training columns' standard deviations.
    stream_position_ : float
        The position in the schedule at which :meth:`partial_fit` continues, in weighted rows.

    Examples
    --------
    >>> som = SOM((1, 2), final_radius=0.1).fit([[0.0], [1.0], [10.0], [11.0]])
    >>> som.codebook_.round(1).ravel()
    array([ 0.5, 10.5])
    """

    def __init__(
        self,
        shape: tuple[int, int] | None = None,
        *,
        lattice: str = "rectangular",
        toroidal: bool = False,
        init: str | ArrayLike = "pca",
        schedule: ArrayLike | None = None,
        n_epochs: int = 40,
        final_radius: float = 1.0,
        solver: str = "batch",
        learning_rate: float = 0.5,
        random_state: Seed = None,
        progress: bool = True,
    ) -> None:
        self.shape = shape
        self.lattice = lattice
        self.toroidal = toroidal
        self.init = init
        self.schedule = schedule
        self.n_epochs = n_epochs
        self.final_radius = final_radius
        self.solver = solver
        self.learning_rate = learning_rate
        self.random_state = random_state
        self.progress = progress

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Train a new map. A row of weight 2 counts as much as two rows of weight 1."""
        X = self._check_input(X, reset=True)
        rng = make_random_generator(self.random_state)
        raw_weights = check_weights(sample_weight, len(X))
        weights = raw_weights / raw_weights.mean()
        lattice, codebook, scale = self._initialize_map(X, weights, rng)
        radii = self._make_schedule(lattice)
        with make_progress_bar(len(radii), "SOM", "epoch", self.progress) as progress_bar:
            if self.solver == "batch":
                history = train_batch(X, weights, codebook, lattice, radii, progress_bar.update)
            else:
                history = np.empty(len(radii))
                for epoch, radius in enumerate(radii):
                    history[epoch] = np.mean(nearest(X, codebook)[1][:, 0] * weights)
                    order = rng.permutation(len(X))
                    elapsed_epochs = epoch + np.arange(len(X)) / len(X)
                    rates = self._compute_rates(elapsed_epochs / len(radii), weights[order])
                    train_online(X, order, rates, codebook, lattice, radius)
                    progress_bar.update()
        self.codebook_ = codebook
        self.history_ = history
        self.scale_ = scale
        self.stream_position_ = float(_STREAM_ROWS_PER_UNIT * lattice.rows * lattice.cols)
        self.unit_weights_ = self._assign_labels(X, raw_weights)
        return self

    def fit_predict(
        self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None
    ) -> np.ndarray:
        """Fit, and return each row's best matching unit."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def partial_fit(
        self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Train on each row once, in random order, by the online rule, whatever ``solver`` is.

        A new map takes its shape, initial codebook and ``scale_`` from the first call. The radius
        and the learning rate decay over its first 20 rows per unit, and then stay constant. A map
        from :meth:`fit` continues at their final values. A row of weight 2 counts as two rows, both
        within a call and relative to earlier calls.
        """
        is_first_call = not hasattr(self, "codebook_")
        X = self._check_input(X, reset=is_first_call)
        weights = check_weights(sample_weight, len(X))
        rng = make_random_generator(self.random_state)
        if is_first_call:
            lattice, codebook, scale = self._initialize_map(X, weights, rng)
            position = 0.0
            history = np.empty(0)
            unit_weights = np.zeros(codebook.shape[:2])
        else:
            lattice = self.lattice_
            codebook = self.codebook_.copy()
            scale = self.scale_
            position = self.stream_position_
            history = self.history_
            unit_weights = self.unit_weights_
        radii = self._make_schedule(lattice)
        if not len(radii):
            raise ValueError(
                "partial_fit requires at least one radius; "
                f"got n_epochs={self.n_epochs}, schedule={self.schedule!r}."
            )
        error = np.average(nearest(X, codebook)[1][:, 0], weights=weights)
        order = np.random.default_rng([int(rng.integers(2**32)), int(position)]).permutation(len(X))
        row_positions = position + weights[order].cumsum() - weights[order]
        elapsed_fractions = row_positions / (_STREAM_ROWS_PER_UNIT * lattice.rows * lattice.cols)
        rates = self._compute_rates(elapsed_fractions, weights[order])
        radius_indices = np.minimum(elapsed_fractions * len(radii), len(radii) - 1).astype(int)
        for radius_index in np.unique(radius_indices):
            mask = radius_indices == radius_index
            train_online(X, order[mask], rates[mask], codebook, lattice, radii[radius_index])
        self.codebook_ = codebook
        self.history_ = np.append(history, error)
        self.scale_ = scale
        self.stream_position_ = position + float(weights.sum())
        self.unit_weights_ = unit_weights + self._assign_labels(X, weights)
        return self

    @property
    def lattice_(self) -> Lattice:
        """The geometry of the fitted map."""
        return make_lattice(self.codebook_.shape[:2], self.lattice, self.toroidal)

    def _assign_labels(self, X: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Set ``labels_``, and return the total weight of each unit's rows, as (rows, cols)."""
        self.labels_ = nearest(X, self.codebook_)[0][:, 0]
        unit_weights = np.bincount(self.labels_, weights, self._n_features_out)
        return unit_weights.reshape(self.codebook_.shape[:2])

    def _compute_rates(self, elapsed_fractions: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the learning rate of each step, given the elapsed fraction of the schedule.

        A row of weight w moves its best matching unit as far as w steps of weight 1 would.
        """
        rates = self.learning_rate * _FINAL_RATE_FRACTION ** np.minimum(elapsed_fractions, 1)
        return 1 - (1 - rates) ** weights

    def _make_schedule(self, lattice: Lattice) -> np.ndarray:
        """Validate the training parameters, and return the radius of each epoch."""
        check_choice("solver", self.solver, ("batch", "online"))
        check_number("learning_rate", self.learning_rate, at_most=1)
        check_number("final_radius", self.final_radius)
        check_integer("n_epochs", self.n_epochs, low=0, high=MAX_EPOCHS)
        if self.schedule is None:
            return make_geometric_schedule(lattice[:2], self.n_epochs, self.final_radius)
        radii = np.asarray(self.schedule)
        if (
            radii.ndim != 1
            or radii.dtype.kind not in "fiu"
            or not all((radii > 0) & (radii < np.inf))
        ):
            raise ValueError(
                "schedule must list one positive, finite radius for each epoch, "
                f"got {np.array2string(radii, separator=', ', threshold=20)}."
            )
        return radii.astype(np.float64)

    def _initialize_map(
        self, X: np.ndarray, weights: np.ndarray, rng: np.random.Generator
    ) -> tuple[Lattice, np.ndarray, float]:
        """Return the lattice, the initial codebook and the data's scale."""
        statistics = initialization.compute_column_statistics(X, weights)
        check_columns(self, statistics.weight)
        if not isinstance(self.init, str):
            return *self._check_init_array(X.shape[1]), statistics.scale
        check_choice("init", self.init, ("pca", "random"))
        shape = self.shape
        if shape is None or self.init == "pca":
            axes = initialization.compute_principal_axes(X, weights, statistics.mean)
        if shape is None:
            even_rows = self.lattice == "hexagonal" and self.toroidal
            n_distinct_rows = initialization.count_distinct_rows(X, weights)
            n_neurons = initialization.estimate_neuron_count(n_distinct_rows)
            shape = initialization.choose_shape(n_neurons, axes, even_rows)
        lattice = make_lattice(shape, self.lattice, self.toroidal)
        check_map_size(lattice.rows * lattice.cols, X.shape[1])
        if self.init == "pca":
            codebook = initialization.make_pca_codebook(lattice, statistics.mean, axes)
        else:
            codebook = initialization.make_random_codebook(lattice, statistics, rng)
        return lattice, codebook, statistics.scale

    def _check_init_array(self, n_features: int) -> tuple[Lattice, np.ndarray]:
        """Validate an array ``init``, and return its lattice and a copy of it."""
        if np.ndim(self.init) != 3:
            raise ValueError(
                "init must be 'pca', 'random' or an array of shape (rows, cols, n_features), "
                f"got {type(self.init).__name__} of shape {np.shape(self.init)}."
            )
        codebook = check_array(
            self.init, allow_nd=True, dtype=np.float64, order="C", copy=True, input_name="init"
        )
        shape = codebook.shape[:2] if self.shape is None else self.shape
        lattice = make_lattice(shape, self.lattice, self.toroidal)
        expected_shape = (lattice.rows, lattice.cols, n_features)
        if codebook.shape != expected_shape:
            raise ValueError(f"init has shape {codebook.shape}, expected {expected_shape}.")
        return lattice, codebook
