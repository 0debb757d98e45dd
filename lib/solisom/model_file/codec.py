"""Converting an estimator to JSON and plain arrays, and back."""

import inspect
import math
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator

from solisom.model_file.migrations import migrate_model

# A file names a class by its key here, so a class can move without breaking old files.
CLASS_MODULES = {
    "SOM": "solisom.som",
    "SOMClassifier": "solisom.som",
    "GASOM": "solisom.gasom",
    "SOLI": "solisom.soli",
    "SOLINoveltyDetector": "solisom.soli",
    "NeuralGas": "solisom.baselines",
    "GrowingNeuralGas": "solisom.baselines",
    "TableModel": "solisom.table_model",
    "TextModel": "solisom.text_model",
    "Pipeline": "sklearn.pipeline",
    "PCA": "sklearn.decomposition",
    "SimpleImputer": "sklearn.impute",
    "MaxAbsScaler": "sklearn.preprocessing",
    "MinMaxScaler": "sklearn.preprocessing",
    "Normalizer": "sklearn.preprocessing",
    "PowerTransformer": "sklearn.preprocessing",
    "QuantileTransformer": "sklearn.preprocessing",
    "RobustScaler": "sklearn.preprocessing",
    "StandardScaler": "sklearn.preprocessing",
}

BIT_GENERATORS = {
    name: getattr(np.random, name) for name in ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")
}


class UnsupportedModelError(ValueError):
    """A file that is intact, but that this release will not open."""


def _import_class(name: str) -> Any:
    return getattr(import_module(CLASS_MODULES[name]), name)


def encode_value(value: Any, arrays: dict[str, Any], location: str) -> Any:
    """Return ``value`` as JSON, and put its arrays in ``arrays``. Errors name its ``location``."""

    def encode_items(values: Any) -> list[Any]:
        return [encode_value(item, arrays, location) for item in values]

    value_type = type(value)
    if value is None or value_type in (bool, int, str):
        return value
    if value_type is float:
        return value if math.isfinite(value) else {"float": str(value)}
    if value_type is list:
        return encode_items(value)
    if value_type is tuple:
        return {"tuple": encode_items(value)}
    if value_type is range:
        return {"range": [value.start, value.stop, value.step]}
    if value_type is dict:
        return {"dict": [encode_items(pair) for pair in value.items()]}
    if isinstance(value, np.generic):
        return {"scalar": encode_value(np.asarray(value), arrays, location)}
    if isinstance(value, np.dtype):
        return {"dtype": value.str}
    if value_type in (np.ndarray, np.memmap) and value.dtype == object:
        return {"objects": encode_items(value.ravel()), "shape": list(value.shape)}
    if value_type in (np.ndarray, np.memmap) and value.dtype.kind in "biufUS":
        arrays[name := str(len(arrays))] = value
        return {"array": name, "shape": list(value.shape)}
    if value_type is csr_array:
        return {
            "sparse": encode_items([value.data, value.indices, value.indptr]),
            "shape": value.shape,
        }
    if value_type is pd.DataFrame:
        columns = {name: column.to_numpy() for name, column in value.items()}
        return {"frame": encode_items([columns, value.index.to_numpy()])}
    if value_type is np.random.RandomState:
        return {"random_state": encode_items(value.get_state())}
    if value_type is np.random.Generator and type(value.bit_generator) in BIT_GENERATORS.values():
        return {"generator": encode_value(value.bit_generator.state, arrays, location)}
    if value_type.__name__ in CLASS_MODULES and value_type is _import_class(value_type.__name__):
        state = {
            key: encode_value(item, arrays, f"{location}.{key}")
            for key, item in vars(value).items()
        }
        return {"estimator": value_type.__name__, "state": state}
    raise TypeError(
        f"Cannot save {location}: it holds a {value_type.__name__}. "
        f"A model file stores plain data and these estimators: {', '.join(CLASS_MODULES)}."
    )


def decode_value(node: Any, arrays: dict[str, np.ndarray]) -> Any:
    """Invert `encode_value`."""
    match node:
        case None | bool() | int() | float() | str():
            return node
        case list():
            return [decode_value(item, arrays) for item in node]
        case {"float": str(text)}:
            return float(text)
        case {"tuple": list(items)}:
            return tuple(decode_value(items, arrays))
        case {"range": [start, stop, step]}:
            return range(start, stop, step)
        case {"dict": list(pairs)}:
            return dict(decode_value(pairs, arrays))
        case {"scalar": array}:
            return decode_value(array, arrays)[()]
        case {"dtype": str(text)}:
            return np.dtype(text)
        case {"objects": list(items), "shape": shape}:
            return np.fromiter(decode_value(items, arrays), dtype=object).reshape(shape)
        case {"array": name, "shape": shape} if list(arrays[f"{name}.npy"].shape) == shape:
            return arrays.pop(f"{name}.npy")
        case {"sparse": [_, _, _] as parts, "shape": [rows, columns]}:
            matrix = csr_array(tuple(decode_value(parts, arrays)), shape=(rows, columns))
            matrix.check_format()  # SciPy does not check the bounds of the indices.
            return matrix
        case {"frame": [columns, index]}:
            return pd.DataFrame(decode_value(columns, arrays), index=decode_value(index, arrays))
        case {"random_state": list(state)}:
            generator = np.random.RandomState()
            generator.set_state(tuple(decode_value(state, arrays)))
            return generator
        case {"generator": encoded}:
            saved = decode_value(encoded, arrays)
            bit_generator = BIT_GENERATORS[saved["bit_generator"]]()
            bit_generator.state = saved
            return np.random.Generator(bit_generator)
        case {"estimator": str(name), "state": dict(state)}:
            return _restore_estimator(
                name, {key: decode_value(item, arrays) for key, item in state.items()}
            )
    raise ValueError(f"it holds an invalid entry: {str(node)[:80]}")


def _restore_estimator(name: str, state: dict[str, Any]) -> BaseEstimator:
    if name not in CLASS_MODULES:
        raise UnsupportedModelError(
            f"It holds a {name[:80]!r}, which this release does not open. "
            "If a newer release wrote it, upgrade solisom."
        )
    value_type = _import_class(name)
    # Through the constructor, so that a parameter added since the file was written has its default.
    model = value_type(
        **{key: state[key] for key in inspect.signature(value_type).parameters if key in state}
    )
    vars(model).update(state)
    migrate_model(model)
    if name == "Pipeline":
        model.memory = None  # A cache directory would be unpickled by the next fit.
    return model
