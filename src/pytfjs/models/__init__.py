"""Models of either kind, and what surrounds them: labels and preprocessing."""

import importlib as _importlib
import typing as _typing

from pytfjs.core.naming import missing_name as _missing_name

# These load on first use, since `tf.load_model` lives here too and needs none of them.
if _typing.TYPE_CHECKING:
    from pytfjs.layers.loading import model_from_json as model_from_json
    from pytfjs.models.inspection import ModelReport as ModelReport
    from pytfjs.models.inspection import inspect as inspect
    from pytfjs.models.pipeline import Pipeline as Pipeline
    from pytfjs.models.recipe import Column as Column
    from pytfjs.models.recipe import Recipe as Recipe
    from pytfjs.models.recipe import recipe_of as recipe_of
    from pytfjs.models.samples import sample_inputs as sample_inputs
    from pytfjs.models.samples import with_shapes as with_shapes
else:
    _MODULES = {
        "Column": "models.recipe",
        "ModelReport": "models.inspection",
        "Pipeline": "models.pipeline",
        "Recipe": "models.recipe",
        "inspect": "models.inspection",
        "model_from_json": "layers.loading",
        "recipe_of": "models.recipe",
        "sample_inputs": "models.samples",
        "with_shapes": "models.samples",
    }
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise _missing_name(__name__, name, _MODULES)
        return getattr(_importlib.import_module(f"pytfjs.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
