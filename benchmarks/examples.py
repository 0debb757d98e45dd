"""The two sweeps that the book shows, one from each paper."""

from pathlib import Path
from tempfile import TemporaryDirectory

from solisom.study.execution.runner import raise_failures
from solisom.study.sweep.command import run_sweep
from solisom.study.sweep.grid import parse_grid
from solisom.study.sweep.table import RunTable

GRIDS = {
    "gasom": "crossover_rate=0,0.4,0.8 mutation_rate=0,0.02,0.2 seed=0,1,2,3,4 "
    "density=2 repeats=1 n_seeds=1",
    "soli": "sigma=0.04,0.08,0.15,0.3,0.6 lam=1.2,2,4,8 seed=0,1,2 init=box n_seeds=1",
}


def run():
    tables = {"commands": [{"notebook": name, "grid": grid} for name, grid in GRIDS.items()]}
    for name, grid in GRIDS.items():
        with TemporaryDirectory() as out:
            outcomes = run_sweep(name, parse_grid(grid.split()), Path(out))
            raise_failures(outcomes)
            table = RunTable(outcomes)
        shown = table.frame[[*table.setting_names, *table.seed_names, *table.directions]]
        tables[name] = shown.to_dict("records")
    return tables
