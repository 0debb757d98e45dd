"""Neural gas and growing neural gas: the networks without a lattice that SOLI's paper reviews."""

# `neural_gas` and `growing_gas` each start with the training loop of their paper.
from solisom.baselines.growing_gas import GrowingNeuralGas
from solisom.baselines.neural_gas import NeuralGas

__all__ = ["GrowingNeuralGas", "NeuralGas"]
