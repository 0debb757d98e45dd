"""Fitted estimators in a file that holds only data: a JSON manifest and plain arrays.

The book's chapter on model files defines the format. Every release must read all earlier formats.
"""

import io
import json
import math
import zipfile
import zlib
from importlib.metadata import version
from pathlib import Path
from tokenize import TokenError
from typing import Any, BinaryIO

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from solisom._utils.files import write_atomically
from solisom.model_file.codec import UnsupportedModelError, decode_value, encode_value
from solisom.model_file.migrations import find_transform_error

FORMAT = 3
MAX_BYTES = 2_000_000_000
MAX_MANIFEST_BYTES = 100_000_000

CORRUPTION_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, TokenError, SyntaxError),
    *(LookupError, TypeError, ValueError, AttributeError, OverflowError, RuntimeError),
)


def save(model: BaseEstimator, path: str | Path) -> None:
    """Write a fitted estimator to ``path``, atomically.

    Parameters
    ----------
    model : estimator
        Any of this package's, alone or in a ``Pipeline`` with scikit-learn's scalers,
        ``SimpleImputer`` or ``PCA``.
    path : str or Path
        The file, by convention named ``.npz``. An existing one is replaced.

    Raises
    ------
    TypeError
        If the model holds something that cannot be stored as plain data.
    """
    path = Path(path).expanduser()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot save {path.name}: there is no directory {path.parent}.")
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        write_model(model, file)


def write_model(model: BaseEstimator, file: BinaryIO) -> None:
    """Write a model's content into an open file."""
    check_is_fitted(model)
    arrays: dict[str, Any] = {}
    manifest = {
        "format": FORMAT,
        "written_with": {name: version(name) for name in ("solisom", "scikit-learn")},
        "model": encode_value(model, arrays, "model"),
    }
    arrays["manifest"] = np.array(json.dumps(manifest, allow_nan=False).encode())
    # Each member also gets a short header; what is saved must stay within what can be loaded.
    _check_size(
        sum(array.nbytes + 256 for array in arrays.values()), arrays["manifest"].nbytes + 256
    )
    np.savez(file, **arrays)


def load(path: str | Path) -> Any:
    """Read an estimator that :func:`save` wrote. Nothing in the file is run.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    estimator

    Raises
    ------
    ValueError
        If the file is damaged, too large, or from a release with a newer format, or if it holds a
        step that does not work under the installed scikit-learn.
    """
    with Path(path).expanduser().open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                size = sum(member.file_size for member in archive.infolist())
                _check_size(size, archive.getinfo("manifest.npy").file_size)
                arrays = {
                    name: _parse_array(archive.read(name)) for name in set(archive.namelist())
                }
            manifest = json.loads(arrays.pop("manifest.npy").item())
            if manifest["format"] > FORMAT:
                raise UnsupportedModelError(
                    f"It has format {manifest['format']}, which is newer than the format "
                    f"{FORMAT} that this release reads. Upgrade solisom."
                )
            model = decode_value(manifest["model"], arrays)
            check_is_fitted(model)
            if (fitted_version := manifest["written_with"]["scikit-learn"]) != version(
                "scikit-learn"
            ):
                _check_steps(model, fitted_version)
        except UnsupportedModelError as error:
            raise ValueError(f"Cannot load {path}. {error}") from None
        except CORRUPTION_ERRORS as error:
            raise ValueError(f"{path} is damaged, or not a solisom model ({error}).") from error
    return model


def _check_steps(value: object, fitted_version: str) -> None:
    """Test every scikit-learn step now, so that none fails later in ``predict``."""
    if isinstance(value, BaseEstimator):
        is_step = type(value).__module__.startswith("sklearn") and not hasattr(value, "steps")
        if is_step and (error_message := find_transform_error(value)):
            raise UnsupportedModelError(
                f"Its {type(value).__name__} was fitted with scikit-learn {fitted_version}, and "
                f"does not work under {version('scikit-learn')} ({error_message}). Install "
                f"{fitted_version} to use it."
            )
        value = [] if is_step else list(vars(value).values())
    for item in value if isinstance(value, list | tuple) else ():
        _check_steps(item, fitted_version)


def _check_size(total_size: int, manifest: int) -> None:
    for suffix, size, limit in (
        ("", total_size, MAX_BYTES),
        ("'s manifest", manifest, MAX_MANIFEST_BYTES),
    ):
        if size > limit:
            raise UnsupportedModelError(
                f"The model{suffix} takes {size:,} bytes; the limit is {limit:,}."
            )


def _parse_array(content: bytes) -> np.ndarray:
    """Parse a .npy member. Check its header first, since NumPy allocates what that claims."""
    file = io.BytesIO(content)
    np.lib.format.read_magic(file)
    shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    if not dtype.itemsize or math.prod(shape) * dtype.itemsize != len(content) - file.tell():
        raise ValueError("an array is not the plain data that its header describes")
    return np.load(io.BytesIO(content), allow_pickle=False)
