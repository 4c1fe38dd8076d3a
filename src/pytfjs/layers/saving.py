"""A layers model as the content of its files."""

from __future__ import annotations

import copy
import re
from collections import Counter
from typing import Any

import numpy as np

from pytfjs.engine.variable import Variable
from pytfjs.io import ModelArtifacts
from pytfjs.layers.base import Layer
from pytfjs.layers.catalog.inputs import InputLayer
from pytfjs.layers.catalog.noise import Noise
from pytfjs.layers.catalog.recurrent import RNN
from pytfjs.layers.catalog.wrappers import Bidirectional, TimeDistributed
from pytfjs.layers.dialects import HIDDEN_LAYER, HIDDEN_REGULARIZER, NOT_FOR_TFJS
from pytfjs.layers.initializers import Initializer
from pytfjs.layers.model import LayersModel
from pytfjs.layers.options import Config, to_json
from pytfjs.layers.portable import NotInTfjs, lacking, lacking_masks
from pytfjs.layers.rewriting import Rewriter, with_tfjs_gates
from pytfjs.layers.serialization import built_in_class, is_built_in
from pytfjs.layers.stack import Sequential
from pytfjs.layers.symbolic import FreeShape, SymbolicTensor

_REFUSED_IN_NAMES = re.compile(r"^[^A-Za-z0-9]|[^-A-Za-z0-9._/]")  # by TF.js


def artifacts_of(model: LayersModel, for_tfjs: bool) -> tuple[ModelArtifacts, dict[Variable, str]]:
    """Also gives the names that the model's weights have there."""
    copier = _Copier(for_tfjs)
    twin = copier.model(model)
    if copier.reasons and for_tfjs:
        raise NotInTfjs(copier.reasons)
    topology = to_json(twin) | {"keras_version": "pytfjs", "backend": "pytfjs"}
    _finish(topology, copier)
    if copier.reasons:
        # TF.js must not run it with another meaning.
        topology["class_name"] = f"{NOT_FOR_TFJS}{twin.class_name}"
    names: dict[Variable, str] = {weight: name for name, weight in twin.named_weights()}
    weights = {names[weight]: np.asarray(weight) for weight in twin.weights}
    names |= {weight: names[scaled] for weight, scaled in copier.scaled_weights.items()}
    return ModelArtifacts(topology=topology, weights=weights), names


class _Copier:
    """Builds the model again from copies of its layers, which share their weights with it.

    The copies have names that are unique among nested models too, since the weights' names follow
    from them, and for TF.js they are rewritten into what it has.
    """

    def __init__(self, for_tfjs: bool) -> None:
        self._for_tfjs = for_tfjs
        self._twins: dict[Layer, Layer] = {}
        self._holders: dict[Layer, Layer] = {}
        self._names: Counter[str] = Counter()
        self.reasons: list[str] = []
        # The names of layers that are part of more than one model.
        self.shared: set[str] = set()
        # By a stand-in's name, the layer that differs from it in training alone.
        self.originals: dict[str, Layer] = {}
        self.scaled_weights: dict[Variable, Variable] = {}

    def model(self, model: LayersModel) -> LayersModel:
        inputs = [self._input(x.name, x.shape, x.dtype) for x in model.inputs]
        has_masks = model.network.has_masks

        def step(layer: Layer, /, *args: Any, **kwargs: Any) -> Any:
            return self._apply(layer, model, has_masks, args, kwargs)

        twin = self._checked(inputs, model.network.evaluate(inputs, step), model.name)
        self.reasons += lacking_masks(model.network)
        layers, x = [node.layer for node in twin.network.nodes], inputs[0]
        # A Sequential's config cannot say that a layer branches, or that it is used twice.
        reads = sum(len(node.inputs) for node in twin.network.nodes)
        if not isinstance(model, Sequential) or not 0 < reads == len(set(layers)):
            return twin
        # TF.js would give the input's dtype to the first layer's weights.
        if isinstance(model.layers[0], InputLayer) or x.dtype != "float32":
            return Sequential([x, *layers], twin.name)
        vars(layers[0]).update(batch_input_shape=x.shape)
        return Sequential(layers, twin.name)

    def _checked(self, inputs: list[SymbolicTensor], outputs: Any, name: str) -> LayersModel:
        twin = LayersModel(inputs, outputs, self._claim_name(name))
        self.reasons += lacking(twin.network)
        return twin

    def _input(self, name: str, shape: FreeShape, dtype: Any = "float32") -> SymbolicTensor:
        return InputLayer(name=self._claim_name(name), batch_input_shape=shape, dtype=dtype).tensor

    def _claim_name(self, wanted: str) -> str:
        name = stem = _REFUSED_IN_NAMES.sub("x", wanted) if self._for_tfjs else wanted
        while name in self._names:
            self._names[stem] += 1
            name = f"{stem}_{self._names[stem]}"
        self._names[name] += 1
        return name

    def _apply(self, layer: Layer, holder: Layer, has_masks: bool, args: Any, kwargs: Any) -> Any:
        if layer not in self._twins:
            self._twins[layer] = self._twin(layer, has_masks, args[0])
        twin = self._twins[layer]
        if self._holders.setdefault(layer, holder) is not holder and layer.weights:
            self.shared.add(twin.name)
            self.reasons.append(f"a layer in two nested models (layer {layer.name!r})")
        if not self._for_tfjs or not is_built_in(layer):
            return twin.apply(*args, **kwargs)
        result = Rewriter(layer, twin, self._claim_name, has_masks).apply(*args, **kwargs)
        if isinstance(layer, Noise) and result.source_layer is not twin:
            self.originals[result.source_layer.name] = twin
        return result

    def _twin(self, layer: Layer, has_masks: bool, x: Any) -> Layer:
        if isinstance(layer, LayersModel):
            return self.model(layer)
        twin = self._recurrent(layer) if isinstance(layer, RNN) else copy.copy(layer)
        vars(twin).update(
            name=self._claim_name(layer.name), dtype="float32", batch_input_shape=None
        )
        if isinstance(twin, Bidirectional):
            forward, backward = map(self._recurrent, (twin.layer, twin.backward_layer))
            vars(twin).update(layer=forward, backward_layer=backward)
        elif isinstance(twin, TimeDistributed):
            step = self._input(f"{twin.name}_step", (None, *x.shape[2:]))
            y = self._apply(twin.layer, layer, has_masks, (step,), {})
            inner = self._checked([step], y, f"{twin.name}_steps")
            vars(twin).update(layer=inner.layers[1] if len(inner.layers) == 2 else inner)
        return twin

    def _recurrent(self, layer: RNN) -> RNN:
        twin = with_tfjs_gates(layer) if self._for_tfjs else copy.copy(layer)
        self.scaled_weights.update(zip(layer.weights, twin.weights, strict=True))
        vars(twin).update(unroll=False)  # TF.js warns of it at every call
        return twin


def _finish(topology: Config, copier: _Copier) -> None:
    """In every layer's config, hide or drop what would stop a reader for no good reason."""
    pending: list[Any] = [topology]
    while pending:
        item = pending.pop()
        if isinstance(item, list):
            pending += item
        elif isinstance(item, dict) and isinstance(config := item.get("config"), dict):
            if config.get("name") in copier.shared:
                item["shared_object_id"] = config["name"]
            if config.get("name") in copier.originals:
                config[HIDDEN_LAYER] = to_json(copier.originals[config["name"]])
            if config.get("activity_regularizer"):
                config[HIDDEN_REGULARIZER] = config.pop("activity_regularizer")
            for key in [key for key in config if key.endswith("_initializer") and config[key]]:
                name = config[key]["class_name"] if isinstance(config[key], dict) else config[key]
                if not built_in_class(Initializer, str(name)):
                    del config[key]
            pending += config.values()
