"""The held-out fitness of ``GASOM()`` and of maps with no search, on tables that did not shape it.

The search's defaults were chosen on the paper's data sets, and other designs were tried on the
tables whose ``half`` in sources.csv is "first". This uses only the second half.
"""

import pandas as pd
from sklearn.cluster import KMeans
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from tqdm import tqdm

from benchmarks.suites import read_sets
from solisom import GASOM, SOM

SPLIT_COUNT = 2


def measure_held_out_fitness(X, has_mixed_units, split):
    """Return each method's fitness on a held-out quarter of ``X``, with at most 5√n units."""
    X_train, X_test = train_test_split(X, test_size=0.25, random_state=split)
    if has_mixed_units:
        X_train, X_test = map(StandardScaler().fit(X_train).transform, (X_train, X_test))
    side = round((5 * len(X_train) ** 0.5) ** 0.5)
    search = GASOM(max_neurons=side**2, random_state=split, progress=False).fit(X_train)
    maps = {
        "rule": SOM((side, side), n_epochs=120),
        "baseline": SOM((side, side), final_radius=0.5, n_epochs=120),
        # As many epochs as the winner has, with its refinements.
        "longer": SOM((side, side), final_radius=0.5, n_epochs=320),
        "extended": SOM(**search.best_params_, n_epochs=120),
    }
    fitness = {method: -som.fit(X_train).score(X_test) for method, som in maps.items()}
    fitness["refined"] = -search.score(X_test)
    # The fitness that a map would have with k-means' quantization error and no topographic error.
    distances = KMeans(side**2, random_state=split).fit(X_train).transform(X_test)
    fitness["k_means"] = distances.min(axis=1).mean() / search.scale_ / 2
    return fitness


def run(sets):
    sources = pd.read_csv(sets / "sources.csv", index_col="name")
    tables = {
        name: X for name, X, _ in read_sets(sets / "real", "y") if sources.half[name] == "second"
    }
    rows = []
    for name, X in tqdm(tables.items()):
        for split in range(SPLIT_COUNT):
            fitness = measure_held_out_fitness(X, sources.units[name] == "mixed", split)
            rows.append({"dataset": name, "features": X.shape[1], "split": split, **fitness})
    return {"held_out": rows}
