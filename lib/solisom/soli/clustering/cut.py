"""Stage 4: cut the dendrogram where a small fitted model finds evidence of a boundary.

The model is a perceptron with one hidden layer. It maps the features of ``split_features`` to the
log odds that a merge joins rows of different clusters. ``benchmarks/cut.py`` fits it, and sets its
threshold so that 2.5% of generated data sets without clusters are split.
"""

import json
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from solisom._kernels.compiling import kernel

MODEL_FILE = files(__package__) / "cut_model.json"
# The evidence of a boundary that needs no model, in log odds.
CERTAIN_SCORE = 10.0


class CutModel(NamedTuple):
    """The weights of the perceptron, as ``MODEL_FILE`` stores them."""

    feature_names: list[str]
    hidden_weights: np.ndarray  # (n_features, n_hidden)
    hidden_biases: np.ndarray  # (n_hidden,)
    output_weights: np.ndarray  # (n_hidden,)
    output_bias: float
    threshold: float  # The log odds above which a merge is worth splitting

    def score_splits(self, features: dict[str, np.ndarray]) -> np.ndarray:
        """Return the evidence for splitting each merge (positive) or for keeping it (negative)."""
        inputs = np.column_stack([features[name] for name in self.feature_names])
        hidden = np.tanh(inputs @ self.hidden_weights + self.hidden_biases)
        return hidden @ self.output_weights + self.output_bias - self.threshold


@cache
def load_cut_model() -> CutModel:
    """Return the model that ships with the package."""
    return CutModel(**json.loads(MODEL_FILE.read_text()))


@kernel
def select_splits(children: np.ndarray, split_scores: np.ndarray) -> np.ndarray:
    """Return the mask of the merges to split, from the root down, with the highest total score.

    ``children`` has shape (n_leaves - 1, 2). A node's best total is
    ``max(0, its split score + the best totals of its children)``.
    """
    n_leaves = len(children) + 1
    totals = np.zeros(2 * n_leaves - 1)
    for merge in range(n_leaves - 1):
        total = split_scores[merge] + totals[children[merge, 0]] + totals[children[merge, 1]]
        totals[n_leaves + merge] = max(0.0, total)
    for merge in range(n_leaves - 2, -1, -1):
        if totals[n_leaves + merge] == 0:
            totals[children[merge, 0]] = 0
            totals[children[merge, 1]] = 0
    return totals[n_leaves:] > 0
