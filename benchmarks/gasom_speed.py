"""The time of the paper's 36 searches, and of ``GASOM()`` on the paper's data sets."""

from functools import partial

from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale
from tqdm import tqdm

from benchmarks.timing import measure_best_time
from solisom import GASOM, datasets


def measure_paper_search(log):
    """Time one published search, with the settings of the authors' log."""
    X = scale(datasets.load(log.dataset).data)
    search = GASOM(
        search="paper",
        validation="train",
        max_side=log.max_side,
        population=log.population,
        generations=log.generations,
        random_state=0,
        progress=False,
    )
    seconds = measure_best_time(partial(search.fit, X), 1)[0]
    return {"dataset": log.dataset, "density": log.density, "seconds": seconds}


def measure_default_search(name, split):
    """Time the default search on three quarters of the rows, with the units of a 5√n square."""
    X = scale(train_test_split(datasets.load(name).data, test_size=0.25, random_state=split)[0])
    side = round((5 * len(X) ** 0.5) ** 0.5)
    search = GASOM(max_neurons=side**2, random_state=split, progress=False)
    seconds = measure_best_time(partial(search.fit, X), 1)[0]
    return {"dataset": name, "split": split, "seconds": seconds}


def run():
    GASOM(generations=0).fit(datasets.load("iris").data)
    logged_rows = list(datasets.paper_table("gasom_results").itertuples())
    splits = [(name, split) for name in datasets.GASOM_SETS for split in range(5)]
    return {
        "paper": [measure_paper_search(row) for row in tqdm(logged_rows)],
        "default": [measure_default_search(*split) for split in tqdm(splits)],
    }
