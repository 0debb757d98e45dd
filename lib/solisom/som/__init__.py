"""The self-organizing map."""

from solisom.som.classifier import SOMClassifier
from solisom.som.estimator import SOM
from solisom.som.initialization import default_shape
from solisom.som.schedules import paper_schedule

__all__ = ["SOM", "SOMClassifier", "default_shape", "paper_schedule"]
