"""Showing the progress of long work."""

import os

from tqdm import tqdm


def make_progress_bar(total: int, description: str, unit: str, show: bool = True) -> tqdm:
    """Return a progress bar that appears after two seconds, if ``show`` is true."""
    is_disabled = not show or bool(os.environ.get("TQDM_DISABLE"))
    return tqdm(total=total, desc=description, unit=unit, delay=2, leave=False, disable=is_disabled)
