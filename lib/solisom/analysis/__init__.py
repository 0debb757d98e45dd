"""``solisom analyze`` and ``solisom apply``: read, encode, model and report on a user's table."""
