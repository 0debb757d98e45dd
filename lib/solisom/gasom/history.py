"""The results of a search as tables: every individual, and the Pareto front."""

import numpy as np
import pandas as pd

from solisom.gasom.genes import Genes
from solisom.gasom.population import Individual

_OBJECTIVES = ["quantization_error", "topographic_error", "neurons"]


def make_history_table(populations: list[list[Individual]]) -> pd.DataFrame:
    """Return one row for each individual of each generation."""
    return pd.DataFrame(
        {
            "generation": generation,
            "individual": individual.id,
            "parent_a": individual.parent_a,
            "parent_b": individual.parent_b,
            **individual.genes._asdict(),
            "neurons": individual.genes.neuron_count,
            **individual.score._asdict(),
            "epochs": individual.epochs,
            "complete": individual.complete,
        }
        for generation, population in enumerate(populations)
        for individual in population
    )


def find_pareto_front(history: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of ``history`` that are not dominated in both errors and size.

    Genes that occur several times are represented by their last row. Smaller maps come first.
    """
    candidates = history.drop_duplicates(list(Genes._fields), keep="last")
    costs = candidates[_OBJECTIVES].to_numpy()
    dominated = [((costs <= cost).all(axis=1) & (costs < cost).any(axis=1)).any() for cost in costs]
    return candidates[~np.array(dominated)].sort_values(_OBJECTIVES[::-1], ignore_index=True)
