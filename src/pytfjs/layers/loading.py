"""A layers model from the content of its files."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pytfjs.core.errors import ModelError
from pytfjs.io import ModelArtifacts, Source, limits, read_artifacts
from pytfjs.layers.base import Layer
from pytfjs.layers.binding import bind_weights, initialize
from pytfjs.layers.context import setting
from pytfjs.layers.dialects import dialect_of
from pytfjs.layers.model import LayersModel
from pytfjs.layers.serialization import (
    Reading,
    UnknownNames,
    from_spec,
    keys_in_snake_case,
    reading,
)
from pytfjs.layers.variables import values_follow

# What code that trusts the form of a config raises when the form is wrong.
_MALFORMED = (TypeError, LookupError, AttributeError, ArithmeticError, RuntimeError)


def load_layers_model(
    source: Source,
    custom_objects: Mapping[str, Any] | None = None,
    strict: bool = True,
    **options: Any,
) -> LayersModel:
    """Load a model that TF.js saved, or that its converter made from a Keras model.

    `custom_objects` gives your classes by their names in the file, your activation functions
    likewise, and a function for each Lambda layer by the layer's name. With `strict=False`, the
    file may hold weights that no layer has, and lack others, which then start afresh with a
    warning. `source` and the other options are those of `tf.load_model`.
    """
    return layers_model_from(read_artifacts(source, **options), custom_objects, strict)


def layers_model_from(
    artifacts: ModelArtifacts, custom_objects: Mapping[str, Any] | None = None, strict: bool = True
) -> LayersModel:
    if artifacts.kind != "layers":
        loader = "tf.load_graph_model" if artifacts.kind == "graph" else "tf.io.load_weights"
        raise ModelError(f"{artifacts.name}: this is no layers model; {loader} reads it")
    with _as_model_error(artifacts.name):
        model = _read_topology(artifacts.topology, custom_objects or {})
        model.load_training(artifacts, bind_weights(model, artifacts.weights, strict))
    model.metadata = artifacts.fields.get("userDefinedMetadata")
    model.side_files = dict(artifacts.side_files)
    return model


def model_from_json(
    topology: Mapping[str, Any] | str, custom_objects: Mapping[str, Any] | None = None
) -> LayersModel:
    """A model with new weights, from what `to_json` gives or from a `modelTopology`.

    >>> model = tf.sequential([tf.layers.dense(units=2, input_shape=[3])])
    >>> tf.models.model_from_json(model.to_json()).count_params()
    8
    """
    with _as_model_error("model_from_json"):
        document = json.loads(topology) if isinstance(topology, str) else topology
        if document.get("weightsManifest"):
            raise ValueError("it names weights, which only tf.load_layers_model reads")
        model = _read_topology(document.get("modelTopology", document), custom_objects or {})
        initialize(model.weights)
    return model


def _read_topology(topology: object, custom_objects: Mapping[str, Any]) -> LayersModel:
    outer = keys_in_snake_case(topology)
    context = Reading(dialect_of(outer.get("keras_version")), custom_objects, shared={})
    with setting(reading, context), setting(values_follow, True):
        model = from_spec(Layer, outer.get("model_config", outer))
    if not isinstance(model, LayersModel):
        raise ValueError(f"the topology is a single {model.class_name}, not a model")
    if not model.built:
        raise ValueError("the topology does not give the shape of the model's input")
    limits.check("nodes", model.call_count, "the number of layer calls")
    return model


@contextmanager
def _as_model_error(file: str) -> Iterator[None]:
    try:
        yield
    except UnknownNames as error:
        raise ModelError(
            f"{file}: {error}. Write each class under the same name and pass it to "
            "tf.serialization.register_class, or give classes and functions by name: "
            "tf.load_layers_model(source, custom_objects={name: ...})"
        ) from error
    except ValueError as error:
        raise ModelError(f"{file}: {error}") from error
    except _MALFORMED as error:
        raise ModelError(f"{file}: malformed topology: {error}") from error
