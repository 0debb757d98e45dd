"""Generated data of 50 to 8,000 rows, with and without clusters, to fit and test SOLI's cut.

Each generator takes a random generator and a row count, and returns ``X`` and its labels. The
label 0 marks background noise.
"""

import numpy as np
from scipy.spatial import KDTree
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import scale

from benchmarks.suites import LabelledSet


def draw_log_uniform(rng, low, high):
    return low * (high / low) ** rng.random()


def draw_labels(rng, n_rows, max_clusters):
    """Return sorted labels from 1, for clusters of equal or unequal size."""
    n_clusters = int(draw_log_uniform(rng, 2, max(3, min(max_clusters + 1, n_rows / 10))))
    fractions = rng.dirichlet(np.full(n_clusters, rng.choice([1.5, 5, 100])))
    sizes = 6 + rng.multinomial(n_rows - 6 * n_clusters, fractions)
    return np.repeat(np.arange(1, n_clusters + 1), sizes)


def draw_curve_parameters(rng, n_rows, is_regular):
    return np.linspace(0, 1, n_rows, endpoint=False) if is_regular else rng.random(n_rows)


def draw_complex_normal(rng, n_rows):
    return rng.normal(size=n_rows) + 1j * rng.normal(size=n_rows)


def draw_shape(rng, n_rows):
    """Return points of the complex plane on a blob, a disc, a rectangle, an arc or a wave."""
    t = draw_curve_parameters(rng, n_rows, rng.random() < 0.3)
    aspect = rng.choice([1, draw_log_uniform(rng, 0.1, 1)])
    noise = draw_complex_normal(rng, n_rows) * draw_log_uniform(rng, 0.005, 0.1)
    disc = np.sqrt(rng.random(n_rows)) * np.exp(2j * np.pi * rng.random(n_rows))
    shapes = [
        (rng.normal(size=n_rows) + 1j * aspect * rng.normal(size=n_rows)) / 3,
        (disc.real + 1j * aspect * disc.imag) / 1.5,
        rng.random(n_rows) + 1j * aspect * rng.random(n_rows),
        np.exp(2j * np.pi * t * rng.choice([1, rng.uniform(0.3, 0.8)])) + noise,
        2 * t + 0.3j * rng.random() * np.sin(rng.uniform(0, 12) * t) + noise,
    ]
    return shapes[rng.integers(len(shapes))] * np.exp(2j * np.pi * rng.random())


def draw_band(rng, n_rows):
    """Return points of the complex plane on a thick arc."""
    t = draw_curve_parameters(rng, n_rows, rng.random() < 0.5)
    noise = draw_complex_normal(rng, n_rows) * rng.uniform(0.04, 0.15)
    return np.exp(2j * np.pi * (t * rng.uniform(0.3, 0.8) + rng.random())) + noise


def convert_to_rows(points):
    return np.column_stack([points.real, points.imag])


def add_background(rng, X, labels):
    """Replace up to 15% of the rows by uniform noise, in a quarter of the sets."""
    is_background = rng.random(len(X)) < rng.uniform(0, 0.15) * (rng.random() < 0.25)
    background = rng.uniform(X.min(axis=0), X.max(axis=0), X.shape)
    return np.where(is_background[:, None], background, X), np.where(is_background, 0, labels)


def generate_shapes(rng, n_rows, draw_shape=draw_shape, max_clusters=10):
    """Shapes in the plane, each moved outwards until it clears the others by a random gap."""
    labels = draw_labels(rng, n_rows, max_clusters)
    relative_gap = draw_log_uniform(rng, 1, 6)
    X = np.empty((0, 2))
    for size in np.bincount(labels)[1:]:
        shape = convert_to_rows(draw_shape(rng, size) * draw_log_uniform(rng, 0.5, 2))
        spacing = np.median(KDTree(shape).query(shape, [4])[0])
        step = convert_to_rows(np.exp(2j * np.pi * rng.random(1))) / 20
        tree = KDTree(X)
        while len(X) and np.quantile(tree.query(shape)[0], 0.005) < relative_gap * spacing:
            shape += step
        X = np.vstack([X, shape])
    return add_background(rng, X, labels)


def generate_parallel_curves(rng, n_rows):
    """Concentric rings or spheres, spiral arms, interlocking moons or stripes."""
    labels = draw_labels(rng, n_rows, 4)
    t = rng.permutation(draw_curve_parameters(rng, n_rows, False))
    if rng.random() < 0.4:
        t = np.concatenate([np.arange(size) / size for size in np.bincount(labels)[1:]])
    n_curves = labels.max()
    turns = 0.3 + np.sqrt(t) * rng.uniform(0.5, 2)
    signs = (-1) ** labels
    curves = [
        (labels - rng.random()) * np.exp(2j * np.pi * t),
        n_curves * turns * np.exp(2j * np.pi * (turns + labels / n_curves)),
        2 * (labels + np.cos(np.pi * t) + 1j * signs * (np.sin(np.pi * t) - 0.25)),
        t * rng.uniform(2, 12) + 1j * labels,
    ]
    kind = rng.integers(len(curves) + 1)
    if kind < len(curves):
        X = convert_to_rows(curves[kind])
    else:
        X = rng.normal(size=(n_rows, 3))
        X *= (labels - 0.8)[:, None] / np.linalg.norm(X, axis=1, keepdims=True)
    X += rng.normal(size=X.shape) * draw_log_uniform(rng, 0.02, 0.2)
    return add_background(rng, X, labels)


def draw_centers(rng, n_clusters, n_features, separation):
    """Return centers that each lie about ``separation`` or more from their nearest one."""
    centers = np.zeros((1, n_features))
    slack = rng.choice([0.05, 0.3, 1])
    while len(centers) < n_clusters:
        direction = rng.normal(size=n_features)
        distance = separation * (1 + slack * rng.exponential())
        center = rng.choice(centers) + distance * direction / np.linalg.norm(direction)
        if np.linalg.norm(centers - center, axis=1).min() > 0.95 * separation:
            centers = np.vstack([centers, center])
    return centers


def draw_mixture(rng, labels, n_features, separation):
    """Return a mixture whose components differ in shape and size, and may have heavy tails."""
    X = rng.normal(size=(len(labels), n_features))
    if rng.random() < 0.3:
        X *= np.exp(rng.normal(0, 0.25, (len(X), 1)))
    centers = draw_centers(rng, labels.max(), n_features, separation)
    irregularity = rng.choice([0, 0.2, 0.5])
    for label, center in enumerate(centers, 1):
        rotation = np.linalg.qr(rng.normal(size=(n_features, n_features)))[0]
        widths = np.exp(irregularity * (rng.normal(size=n_features) + rng.normal() / 2 - 0.5))
        X[labels == label] = X[labels == label] * widths @ rotation + center
    return X


def generate_blobs(rng, n_rows):
    """Up to 50 touching or separate blobs in one to four dimensions."""
    labels = draw_labels(rng, n_rows, 50)
    n_features = rng.choice([1, 2, 3, 4], p=[0.04, 0.66, 0.2, 0.1])
    X = draw_mixture(rng, labels, n_features, draw_log_uniform(rng, 3, 9))
    return add_background(rng, X, labels)


def generate_ellipses(rng, n_rows):
    """Elongated Gaussians in the plane, each moved outwards until it overlaps only a little."""
    labels = draw_labels(rng, n_rows, 12)
    max_overlap = draw_log_uniform(rng, 0.02, 0.2)
    X = np.empty((0, 2))
    for size in np.bincount(labels)[1:]:
        widths = draw_log_uniform(rng, 0.6, 1.6) * np.array([1, draw_log_uniform(rng, 0.15, 1)])
        points = rng.normal(size=(size, 2)) * widths @ [1, 1j] * np.exp(2j * np.pi * rng.random())
        ellipse = convert_to_rows(points)
        step = convert_to_rows(np.exp(2j * np.pi * rng.random(1))) / 5
        own_distances = KDTree(ellipse).query(ellipse, [2])[0][:, 0]
        tree = KDTree(X)
        while np.mean(tree.query(ellipse)[0] < own_distances) > max_overlap * min(1, len(X) / size):
            ellipse += step
        X = np.vstack([X, ellipse])
    return add_background(rng, X, labels)


def draw_measurements(rng, latent):
    """Map ``latent`` rows to correlated columns, which may be nonlinear, skewed or rounded."""
    n_features = int(draw_log_uniform(rng, latent.shape[1], 6 * latent.shape[1]))
    X = latent @ rng.normal(size=(latent.shape[1], n_features))
    X = scale(X) + rng.normal(size=X.shape) * rng.uniform(0, 0.4)
    transformed = [X, np.tanh(X + rng.normal(size=n_features)), np.exp(X * rng.uniform(0.2, 0.8))]
    X = scale(transformed[rng.integers(len(transformed))])
    return np.round(X * rng.uniform(0.7, 2)) if rng.random() < 0.15 else X


def generate_table(rng, n_rows):
    """Measurements of a mixture in 2 to 30 latent dimensions."""
    labels = draw_labels(rng, n_rows, rng.choice([3, 12, 100]))
    n_latent = int(draw_log_uniform(rng, 2, 30))
    latent = draw_mixture(rng, labels, n_latent, draw_log_uniform(rng, 2.5, 8))
    return draw_measurements(rng, latent), labels


def generate_flags(rng, n_rows):
    """Binary columns or ratings, whose probabilities depend on the cluster."""
    labels = draw_labels(rng, n_rows, 5)
    n_features = int(draw_log_uniform(rng, 2 + labels.max(), 24))
    signs = rng.choice([-1, 1], (labels.max(), n_features))
    signs[1] = -signs[0]
    probabilities = 0.5 + signs[labels - 1] * rng.uniform(0.25, 0.45)
    return rng.binomial(rng.choice([1, 1, 4]), probabilities).astype(float), labels


def draw_documents(rng, labels):
    """Return TF-IDF weights of documents whose words are general or belong to a topic."""
    n_words = int(draw_log_uniform(rng, 300, 2000))
    frequencies = 1 / np.arange(5, n_words + 5)
    topics = np.array([rng.permutation(frequencies**1.5) for _ in range(labels.max())])
    topic_fraction = rng.uniform(0.3, 0.8) * (labels.max() > 1)
    probabilities = topic_fraction * topics / topics[0].sum()
    probabilities += (1 - topic_fraction) * frequencies / frequencies.sum()
    lengths = 2 + rng.poisson(draw_log_uniform(rng, 2, 40), len(labels))
    return TfidfTransformer().fit_transform(rng.multinomial(lengths, probabilities[labels - 1]))


def generate_documents(rng, n_rows):
    """Documents on up to 100 topics."""
    labels = draw_labels(rng, n_rows, 100)
    return draw_documents(rng, labels), labels


def draw_noise(rng, n_rows, n_features):
    """Return rows without clusters: symmetric or skewed, independent or not, real or discrete."""
    shape = (n_rows, n_features)
    distributions = [
        lambda: rng.normal(size=shape),
        lambda: rng.normal(size=shape) * np.exp(rng.normal(0, 0.7, n_features)),
        lambda: rng.random(shape),
        lambda: rng.exponential(size=shape),
        lambda: rng.gamma(draw_log_uniform(rng, 0.3, 5), size=shape),
        lambda: rng.lognormal(0, rng.uniform(0.5, 2.5), shape),
        lambda: scale(rng.lognormal(0, rng.uniform(0.5, 2), shape)),
        lambda: rng.standard_t(rng.uniform(2, 6), shape),
        lambda: rng.poisson(draw_log_uniform(rng, 0.1, 10), shape),
        lambda: rng.binomial(rng.choice([1, 4, 6]), rng.uniform(0.2, 0.8), shape),
        lambda: draw_measurements(rng, rng.normal(size=(n_rows, 2 + n_features // 3))),
    ]
    return distributions[rng.integers(len(distributions))]().astype(float)


def generate_noise(rng, n_rows):
    """A single cluster, of measurements or of documents."""
    labels = np.ones(n_rows, int)
    if rng.random() < 0.08:
        return draw_documents(rng, labels), labels
    return draw_noise(rng, n_rows, int(draw_log_uniform(rng, 1.6, 100))), labels


def generate_distant_groups(rng, n_rows):
    """Groups far apart, each of which is noise and must not be split, perhaps standardised."""
    labels = draw_labels(rng, n_rows, 10)
    n_features = int(draw_log_uniform(rng, 2, 30))
    X = rng.normal(size=(n_rows, n_features))
    if rng.random() < 0.3:
        X = draw_noise(rng, n_rows, n_features)
    n_informative = rng.integers(1, X.shape[1] + 1)
    separation = draw_log_uniform(rng, 7, 40) * X.std(axis=0).max()
    X[:, :n_informative] += draw_centers(rng, labels.max(), n_informative, separation)[labels - 1]
    return scale(X) if rng.random() < 0.5 else X, labels


# Each generator, and its fraction of the sets.
GENERATORS = {
    generate_noise: 0.24,
    generate_table: 0.18,
    generate_distant_groups: 0.12,
    generate_shapes: 0.12,
    generate_parallel_curves: 0.09,
    generate_blobs: 0.08,
    generate_ellipses: 0.08,
    generate_flags: 0.05,
    generate_documents: 0.04,
}


def generate_set(seed):
    """Return a set named after its generator. Some get extreme outliers or repeated rows."""
    rng = np.random.default_rng(seed)
    generator = rng.choice(list(GENERATORS), p=list(GENERATORS.values()))
    X, labels = generator(rng, int(draw_log_uniform(rng, 50, 8000)))
    is_dense = isinstance(X, np.ndarray)
    if is_dense and rng.random() < 0.06:
        outlier_indices = rng.choice(len(X), rng.integers(1, 4))
        X[outlier_indices] += rng.normal(size=X.shape[1]) * X.std() * draw_log_uniform(rng, 5, 1000)
    if rng.random() < 0.08:
        indices = np.repeat(np.arange(len(labels)), rng.geometric(0.3, len(labels)))
        X = X[indices]
        labels = labels[indices]
    name = generator.__name__.removeprefix("generate_").replace("_", " ")
    return LabelledSet(name, X, labels[None], "euclidean" if is_dense else "cosine")


def generate_band_set(seed):
    """Return two or three thick arcs, whose chance gaps resemble the boundaries of other sets."""
    rng = np.random.default_rng(seed)
    X, labels = generate_shapes(rng, int(draw_log_uniform(rng, 100, 2500)), draw_band, 3)
    return LabelledSet("bands", X, labels[None])
