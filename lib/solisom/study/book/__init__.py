"""Building the book from the runs, and comparing them with the reference results."""
