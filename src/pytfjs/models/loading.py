"""Opening a model of either kind."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from pytfjs.core.errors import ModelError
from pytfjs.io import Source, read_artifacts

# The rest is imported where it is used, so that a program pays only for what it runs.
if TYPE_CHECKING:
    from pytfjs.graph_model.model import GraphModel
    from pytfjs.layers.model import LayersModel
    from pytfjs.models.pipeline import Pipeline

Model: TypeAlias = "GraphModel | LayersModel"


def load_model(
    source: Source, custom_objects: Mapping[str, Any] | None = None, **options: Any
) -> Model:
    """Load a graph model or a layers model, whichever `source` holds.

    `source` is a JSON file, a folder, a zip, a URL or memory. `custom_objects` gives a layers
    model your own classes and functions, by name. A URL also takes the options of `tf.io.http`.
    Any fault in the files is a `ModelError`.
    """
    artifacts = read_artifacts(source, **options)
    if artifacts.kind == "graph":
        from pytfjs.graph_model.loading import graph_model_from

        return graph_model_from(artifacts)
    if artifacts.kind == "layers":
        from pytfjs.layers.loading import layers_model_from

        return layers_model_from(artifacts, custom_objects)
    raise ModelError(
        f"{artifacts.name}: holds weights but no modelTopology; tf.io.load_weights reads them"
    )


def load_pipeline(source: Source, custom_objects: Mapping[str, Any] | None = None) -> Pipeline:
    """Load a model with its labels and preprocessing, as Teachable Machine or ml5.js saved it.

    Calling the result on a picture or a row gives scores by label, the best first.
    """
    from pytfjs.models.pipeline import Pipeline
    from pytfjs.models.recipe import Recipe, recipe_of

    artifacts = read_artifacts(source)
    recipe = recipe_of(artifacts)
    if recipe == Recipe():
        raise ModelError(
            f"{artifacts.name}: has no labels or preprocessing, in a metadata.json or "
            "model_meta.json beside it or in its own metadata; tf.load_model loads the bare model"
        )
    model = load_model(artifacts, custom_objects)
    try:
        return Pipeline(model, recipe)
    except ValueError as error:
        raise ModelError(f"{artifacts.name}: {error}") from None
