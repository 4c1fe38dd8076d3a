"""A graph of layers as one model."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property
from typing import Any, Self

import numpy as np

import pytfjs as tf
from pytfjs.engine.convert import as_tensor
from pytfjs.engine.tensor import Tensor
from pytfjs.engine.variable import Variable
from pytfjs.io import Target, write_artifacts
from pytfjs.layers import context
from pytfjs.layers.base import Layer
from pytfjs.layers.catalog.noise import Seeded
from pytfjs.layers.network import Network
from pytfjs.layers.options import Config
from pytfjs.layers.prediction import Predictor, checked_inputs, counted
from pytfjs.layers.serialization import built_in
from pytfjs.layers.summary import summary_lines
from pytfjs.layers.symbolic import SymbolicTensor, alone_or_list, leaves_of
from pytfjs.layers.topology import read_graph, write_graph
from pytfjs.layers.variables import LayerVariable
from pytfjs.train.trainable import Pass, Trainable


@built_in
class LayersModel(Layer, Trainable):
    """The layers that lead from `inputs` to `outputs`. It can be a layer of another model.

    >>> x = tf.input(shape=[4])
    >>> model = tf.model(inputs=x, outputs=tf.layers.dense(units=2)(x))
    >>> model.predict(tf.ones([3, 4])).shape
    (3, 2)
    """

    class_name = "Model"
    is_model = supports_masking = takes_list = True
    # Whether its file has a term of the loss that could not be loaded.
    _lacks_a_loss = False

    def __init__(self, inputs: Any, outputs: Any, name: str | None = None) -> None:
        super().__init__(name=name)
        ends = [list(leaves_of(inputs)), list(leaves_of(outputs))]
        if not all(ends) or not all(isinstance(x, SymbolicTensor) for x in leaves_of(ends)):
            raise ValueError("a model's inputs and outputs must come from tf.input and from layers")
        self.network = Network(*ends)
        self.built = self._is_settled = True

    def __post_init__(self) -> None:
        # What came with the model's files, and is saved with it again.
        self.metadata: dict[str, Any] | None = None
        self.side_files: dict[str, bytes] = {}

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        inputs, outputs, layers = read_graph(config)
        model = cls(inputs, outputs, name=config.get("name"))
        model._lacks_a_loss = any(e.get("class_name") == "AddLoss" for e in config["layers"])
        # Weights that are stored by position follow the file's order of layers.
        used = set(model.network.layers)
        model.network.layers = [layer for layer in layers if layer in used]
        return model

    def get_config(self) -> Config:
        return {"name": self.name, **write_graph(self.network)}

    def __getstate__(self) -> dict[str, Any]:
        state = Layer.__getstate__(self) | {"_cached_trainer": None}
        state.pop("_predictor", None)
        return state

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r} of {len(self.layers)} layers>"

    # Its parts

    @property
    def inputs(self) -> list[SymbolicTensor]:
        return list(self.network.inputs)

    @property
    def outputs(self) -> list[SymbolicTensor]:
        return list(self.network.outputs)

    @property
    def input(self) -> Any:
        return alone_or_list(self.inputs)

    @property
    def output(self) -> Any:
        return alone_or_list(self.outputs)

    # As in TF.js, a model's own graph counts as its first call.

    def get_input_at(self, node_index: int) -> Any:
        return super().get_input_at(_among_calls(node_index)) if node_index else self.input

    def get_output_at(self, node_index: int) -> Any:
        return super().get_output_at(_among_calls(node_index)) if node_index else self.output

    @property
    def input_names(self) -> list[str]:
        return [x.name for x in self.inputs]

    @property
    def output_names(self) -> list[str]:
        return [y.name for y in self.outputs]

    @property
    def layers(self) -> list[Layer]:
        return list(self.network.layers)

    def get_layer(self, name: str | int | None = None, index: int | None = None) -> Layer:
        """A layer by its name or its position."""
        position = name if isinstance(name, int) else index
        if position is not None:
            return self.layers[position]
        for layer in self.layers:
            if layer.name == name:
                return layer
        raise ValueError(f"model {self.name!r} has no layer named {name!r}")

    @property
    def call_count(self) -> int:
        return self.network.call_count if self.built else super().call_count

    def sublayers(self) -> Iterator[tuple[str, Layer]]:
        return ((layer.name, layer) for layer in self.layers)

    def named_weights(self, scope: str = "") -> Iterator[tuple[str, LayerVariable]]:
        for layer in self.layers:
            yield from layer.named_weights(layer.name)

    def weights_as_part(self, scope: str) -> Iterator[tuple[str, LayerVariable]]:
        for position, layer in enumerate(self.layers):
            yield from layer.weights_as_part(f"{scope}/layers_{position}")

    def summary(self, print_fn: Callable[[str], object] = print) -> None:
        """Print a table of the layers, their output shapes and their numbers of weights."""
        for line in summary_lines(self):
            print_fn(line)

    # Saving

    def save(
        self, target: Target, include_optimizer: bool = False, for_tfjs: bool = True, **options: Any
    ) -> Any:
        """Write the model to a folder, a .json path or a .zip, so that TF.js computes the same.

        If TF.js cannot, this raises a ValueError and writes nothing. `for_tfjs=False` saves any
        model exactly as it is. Other options are those of `tf.io.write_artifacts`.
        """
        from pytfjs.layers.saving import artifacts_of  # it builds on this module

        with self.frozen_as_compiled() if include_optimizer else nullcontext():
            artifacts, names = artifacts_of(self, for_tfjs)
            if include_optimizer:
                self.save_training(artifacts, names)
        if self.metadata is not None:
            artifacts.fields["userDefinedMetadata"] = self.metadata
        artifacts.side_files = dict(self.side_files)
        return write_artifacts(artifacts, target, **options)

    def to_json(self) -> str:
        """The topology without the weights, for `tf.models.model_from_json`."""
        from pytfjs.layers.saving import artifacts_of

        return json.dumps(artifacts_of(self, for_tfjs=False)[0].topology)

    # As a layer

    def call(self, inputs: Any) -> Any:
        if self._lacks_a_loss and context.penalties.get() is not None:
            raise ValueError(
                f"the loss of model {self.name!r} would lack what Keras's model.add_loss added to "
                "it. To go without that, use tf.model(inputs=model.inputs, outputs=model.outputs)"
            )
        given = self._as_list(inputs)
        tensors = [_cast(x, wanted) for x, wanted in zip(given, self.inputs, strict=True)]
        return alone_or_list(self.network.evaluate(tensors, _apply))

    def infer_outputs(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        self.build_once(inputs)
        given = self._as_list(inputs)
        if [_signature(x) for x in given] == [_signature(x) for x in self.inputs]:
            outputs = self.outputs
        else:
            outputs = self.network.evaluate(given, _infer_outputs)
        return alone_or_list([y.unconnected() for y in outputs])

    def compute_mask(self, inputs: Any, mask: Any) -> None:
        """None, since the outputs already carry the masks that their layers gave them."""

    def _as_list(self, inputs: Any) -> Sequence[Any]:
        wanted = self.network.inputs
        if isinstance(inputs, Mapping):
            if inputs.keys() != set(self.input_names):
                raise ValueError(f"the model's inputs are {self.input_names}, got {list(inputs)}")
            return [inputs[x.name] for x in wanted]
        if isinstance(inputs, list | tuple) and len(wanted) == 1:
            # A list is either that of the inputs or that of one input's rows.
            shape = getattr(inputs[0], "shape", None) if inputs else None
            if shape is None or len(shape) != wanted[0].rank:
                return [inputs]
        return counted(inputs if isinstance(inputs, list | tuple) else [inputs], wanted)

    # Training

    def variables(self) -> Sequence[Variable]:
        return self.weights

    def freezable_parts(self) -> Sequence[Any]:
        return [*dict.fromkeys(self.layers_within()), *self.weights]

    def random_streams(self) -> Sequence[np.random.Generator]:
        seeded = (layer for layer in self.layers_within() if isinstance(layer, Seeded))
        return [layer.stream for layer in seeded if layer.stream is not None]

    def forward(self, inputs: Sequence[Tensor], training: bool) -> Pass:
        if not self.built:
            self.build_once(alone_or_list(inputs))
        inputs = checked_inputs(inputs, self.inputs)
        self.watch_layers()
        # As in TF.js, the weights' regularizers are no part of an evaluation.
        weights = self.weights if training else []
        penalties = [w.regularizer.apply(w) for w in weights if w.regularizer is not None]
        with context.setting(context.penalties, penalties):
            outputs = list(leaves_of(self.apply(list(inputs), training=training)))
        return Pass(outputs, penalties, [context.mask_of(y) for y in outputs])

    def constrain(self, weight: Variable) -> None:
        if isinstance(weight, LayerVariable) and weight.constraint is not None:
            weight.write(weight.read())

    def trainable_when_loaded(self) -> Iterable[Variable]:
        layers = (layer for layer in self.layers_within() if layer.trainable)
        return (weight for layer in layers for weight in layer.own_weights if weight.learns)

    def checkpoint_options(self) -> dict[str, Any]:
        return super().checkpoint_options() | {"for_tfjs": False}

    # Predicting

    def predict(self, x: Any, batch_size: int | None = None) -> Any:
        """The output for a batch of inputs, or a list of them if the model has several.

        Several inputs go in a list, or in a dict by name. The model is compiled at the first call
        for each shape, and a long input runs in batches of `batch_size` rows.
        """
        if batch_size is not None and batch_size < 1:
            raise ValueError(f"predict: batch_size must be positive, got {batch_size}")
        predictor = self._predictor
        if isinstance(x, np.ndarray | Tensor) and x.shape[:1] == (1,):
            return predictor.compiled(x)
        given = [x] if isinstance(x, np.ndarray | Tensor) else self._as_list(x)
        return predictor.in_batches(given, batch_size)

    def predict_on_batch(self, x: Any) -> Any:
        """Like `predict`, with all rows at once."""
        return self.predict(x, batch_size=2**31)

    def execute(self, x: Any, outputs: str | Sequence[str]) -> Any:
        """Like `predict`, for the outputs of the layer, or the list of layers, with these names."""
        names, parts = tuple(leaves_of(outputs)), self._predictor.parts
        part = parts.get(names) or parts.remember(names, self._up_to(names))
        results = part.predict(x)
        return results if isinstance(outputs, str) else list(leaves_of(results))

    def _up_to(self, names: Sequence[str]) -> LayersModel:
        tensors = {y.name: y for node in self.network.nodes for y in node.outputs}
        if unknown := [name for name in names if name not in tensors]:
            raise ValueError(f"model {self.name!r} has no layers named {unknown}")
        return LayersModel(self.inputs, [tensors[name] for name in names])

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self)

    def watch_layers(self) -> None:
        """While it is traced: have each layer report later changes."""
        for layer in self.layers_within():
            layer.note_compiled_by(self)

    def forget_traces(self) -> None:
        super().forget_traces()
        vars(self).pop("_predictor", None)


def _among_calls(node_index: int) -> int:
    return node_index - 1 if node_index > 0 else node_index


def _apply(layer: Layer, /, *args: Any, **kwargs: Any) -> Any:
    return layer.apply(*args, **kwargs)


def _infer_outputs(layer: Layer, /, *args: Any, **kwargs: Any) -> Any:
    return layer.infer_outputs(*args, **kwargs)


def _signature(x: SymbolicTensor) -> tuple[Any, ...]:
    return x.shape, x.dtype, x.is_masked


def _cast(x: Any, wanted: SymbolicTensor) -> Tensor:
    tensor = as_tensor(x)
    if (tensor.dtype == "string") != (wanted.dtype == "string"):
        raise ValueError(f"input {wanted.name!r} needs {wanted.dtype} values, got {tensor.dtype}")
    return tensor if tensor.dtype == wanted.dtype else tf.cast(tensor, wanted.dtype)
