"""Our clusterer. Start at `pipeline`, which calls the four stages in order."""

from solisom.soli.clustering.estimator import SOLI

__all__ = ["SOLI"]
