"""Running notebooks, sweeps, building the book and the command line."""
