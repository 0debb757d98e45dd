"""A genetic search for the shape and radius of a self-organizing map.

Start with ``paper_search``, the loop of Saboo, Sharma and Dash (2017). It uses:

- ``genes``: the genome, the search space and the genetic operators;
- ``evaluation``: training a map for each candidate and computing its fitness;
- ``population``: the settings of a search and the records of its individuals.

``extended_search`` and ``refinement`` are our extensions. ``estimator`` runs a search as a
scikit-learn estimator, and ``history`` tabulates its results.
"""

from solisom.gasom.estimator import GASOM

__all__ = ["GASOM"]
