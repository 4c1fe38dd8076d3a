"""A layers model from the content of its files."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pytfjs.core.errors import ModelError
from pytfjs.io import ModelArtifacts, Source, read_artifacts
from pytfjs.layers.base import Layer
from pytfjs.layers.binding import bind_weights
from pytfjs.layers.dialects import translator_for
from pytfjs.layers.model import LayersModel
from pytfjs.layers.serialization import (
    Reading,
    UnknownNames,
    from_spec,
    keys_in_snake_case,
    reading,
    setting,
)
from pytfjs.layers.variables import values_follow

# What code that trusts the form of a config raises when the form is wrong.
_MALFORMED = (TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


def load_layers_model(
    source: Source, custom_objects: Mapping[str, Any] | None = None, **options: Any
) -> LayersModel:
    """Load a model that TF.js saved, or that its converter made from a Keras model.

    `custom_objects` gives, by the file's names for them, your classes of layers and your functions
    for activations and Lambda layers. Other options are those of `tf.io.read_artifacts`.
    """
    return layers_model_from(read_artifacts(source, **options), custom_objects)


def layers_model_from(
    artifacts: ModelArtifacts, custom_objects: Mapping[str, Any] | None = None
) -> LayersModel:
    if artifacts.kind != "layers":
        loader = "tf.load_graph_model" if artifacts.kind == "graph" else "tf.io.load_weights"
        raise ModelError(f"{artifacts.name}: this is no layers model; {loader} reads it")
    try:
        with setting(values_follow, True):
            model = _read_topology(artifacts.topology, custom_objects or {})
        bind_weights(model, artifacts.weights)
    except UnknownNames as error:
        raise ModelError(
            f"{artifacts.name}: {error}. Subclass tf.layers.Layer under the same name and pass it "
            "to tf.serialization.register_class, or give classes and functions by name in "
            "tf.load_layers_model(source, custom_objects={...})"
        ) from None
    except ValueError as error:
        raise ModelError(f"{artifacts.name}: {error}") from error
    except _MALFORMED as error:
        raise ModelError(f"{artifacts.name}: malformed topology: {error}") from error
    return model


def _read_topology(topology: object, custom_objects: Mapping[str, Any]) -> LayersModel:
    outer = keys_in_snake_case(topology)
    with setting(reading, Reading(translator_for(outer.get("keras_version")), custom_objects)):
        model = from_spec(Layer, outer.get("model_config", outer))
    if not isinstance(model, LayersModel):
        raise ValueError(f"the topology is a single {model.class_name}, not a model")
    if not model.built:
        raise ValueError("the topology does not give the shape of the model's input")
    return model
