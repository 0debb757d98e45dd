"""``SOM.cluster`` on data with extreme outliers."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from solisom import SOM

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "faults"


def test_outliers_do_not_merge_the_four_clusters():
    X = pd.read_csv(FIXTURE_DIRECTORY / "som-cluster-wild.csv").to_numpy()
    labels = SOM((8, 8), random_state=0).fit(X).cluster(X, 4)
    assert adjusted_rand_score(np.arange(240) % 4, labels[:240]) > 0.95
