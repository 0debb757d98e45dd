"""Self-organization by lateral inhibition: the paper's rule, clustering and novelty detection."""

# `rule` and `measures` implement the paper. `clustering` and `novelty` are our extensions, and the
# other modules hold what those two share.
from solisom.soli.clustering import SOLI
from solisom.soli.measures import (
    compute_centered_fraction,
    compute_peak_activations,
    compute_relative_changes,
    dead_zone,
    effective_nodes,
    is_active,
    places,
)
from solisom.soli.novelty import SOLINoveltyDetector
from solisom.soli.rule import activation, hat, inhibition_gain, online_epoch

__all__ = [
    "SOLI",
    "SOLINoveltyDetector",
    "activation",
    "compute_centered_fraction",
    "compute_peak_activations",
    "compute_relative_changes",
    "dead_zone",
    "effective_nodes",
    "hat",
    "inhibition_gain",
    "is_active",
    "online_epoch",
    "places",
]
