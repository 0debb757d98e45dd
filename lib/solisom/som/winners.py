"""The public import path of the search for each row's nearest prototypes."""

from solisom._kernels.nearest import nearest

__all__ = ["nearest"]
