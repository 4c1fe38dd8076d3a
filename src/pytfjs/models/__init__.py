"""Models of either kind, and what surrounds them: labels and preprocessing."""

import importlib as _importlib
import typing as _typing

from pytfjs.core.naming import missing_name as _missing_name

# These load on first use, since `tf.load_model` lives here too and needs none of them.
if _typing.TYPE_CHECKING:
    from pytfjs.layers.loading import model_from_json as model_from_json
    from pytfjs.models.pipeline import Pipeline as Pipeline
    from pytfjs.models.recipe import Column as Column
    from pytfjs.models.recipe import Recipe as Recipe
    from pytfjs.models.recipe import recipe_of as recipe_of
else:
    _MODULES = {
        "Column": "models.recipe",
        "Pipeline": "models.pipeline",
        "Recipe": "models.recipe",
        "model_from_json": "layers.loading",
        "recipe_of": "models.recipe",
    }
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise _missing_name(__name__, name, _MODULES)
        return getattr(_importlib.import_module(f"pytfjs.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
