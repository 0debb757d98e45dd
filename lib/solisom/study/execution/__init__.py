"""Running notebooks in parallel, each on a kernel of its own."""
