"""Running one notebook for every combination of parameters, and summarizing the runs."""
