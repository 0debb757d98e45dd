"""Self-organizing maps, SOLI and GASOM. Parts load on first use, so commands start fast."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from solisom import baselines, datasets, plots
    from solisom.gasom import GASOM
    from solisom.model_file import load, save
    from solisom.soli import SOLI, SOLINoveltyDetector
    from solisom.som import SOM, SOMClassifier

__all__ = [
    "GASOM",
    "SOLI",
    "SOM",
    "SOLINoveltyDetector",
    "SOMClassifier",
    "baselines",
    "datasets",
    "load",
    "plots",
    "save",
]

_MODULE_BY_NAME = {
    "GASOM": "gasom",
    "SOLI": "soli",
    "SOLINoveltyDetector": "soli",
    "SOM": "som",
    "SOMClassifier": "som",
    "load": "model_file",
    "save": "model_file",
}


def __getattr__(name: str) -> Any:
    if name in _MODULE_BY_NAME:
        return getattr(import_module(f"solisom.{_MODULE_BY_NAME[name]}"), name)
    if name in __all__:
        return import_module(f"solisom.{name}")
    raise AttributeError(f"module 'solisom' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
