"""A model in which each layer reads the one before."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Self

from pytfjs.engine.convert import as_tensor
from pytfjs.layers.base import Layer
from pytfjs.layers.catalog.inputs import InputLayer
from pytfjs.layers.model import LayersModel
from pytfjs.layers.network import Network, naming
from pytfjs.layers.options import Config, to_json
from pytfjs.layers.serialization import built_in
from pytfjs.layers.symbolic import FreeShape, SymbolicTensor
from pytfjs.layers.topology import read_layers


@built_in
class Sequential(LayersModel):
    """A stack of layers. The first gives the `input_shape`, or else the first input does.

    >>> model = tf.sequential([tf.layers.dense(units=8, input_shape=[4])])
    >>> model.add(tf.layers.dense(units=2))
    >>> model.output_shape
    (None, 2)
    """

    takes_list = False

    def __init__(
        self, layers: Iterable[Layer | SymbolicTensor] = (), name: str | None = None
    ) -> None:
        Layer.__init__(self, name=name)
        self._layers: list[Layer] = []
        # The input, and each layer's output. Empty while the input's shape is unknown.
        self._tensors: list[SymbolicTensor] = []
        for layer in layers:
            self.add(layer)

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        model = cls(read_layers(config), config.get("name"))
        shape = config.get("build_input_shape") or config.get("build_config", {}).get("input_shape")
        if shape:
            model.build(shape)
        return model

    def get_config(self) -> Config:
        shape = to_json(self.inputs[0].shape) if self.built else None
        return {"name": self.name, "layers": to_json(self._layers), "build_input_shape": shape}

    @cached_property
    def network(self) -> Network:  # type: ignore[override]
        if not self.built:
            raise ValueError(
                f"the shape of the input of {self.name!r} is not known: "
                "give its first layer an input_shape"
            )
        return Network(self._tensors[:1], self._tensors[-1:])

    @property
    def layers(self) -> list[Layer]:
        return list(self._layers)

    @property
    def input_names(self) -> list[str]:
        return super().input_names if self.built else [f"{x.name}_input" for x in self._layers[:1]]

    @property
    def output_names(self) -> list[str]:
        return [layer.name for layer in self._layers[-1:]]

    def add(self, layer: Layer | SymbolicTensor) -> None:
        """Put a layer on top. The first may also be a `tf.input`."""
        if isinstance(layer, SymbolicTensor) and isinstance(layer.source_layer, InputLayer):
            layer = layer.source_layer
        if not isinstance(layer, Layer):
            raise TypeError(f"a Sequential is made of layers, got {layer!r:.80}")
        if not self._layers and (first := _stated_input(layer)):
            self._tensors = [first]
            self.built = self._is_settled = True
        if self.built:
            self._connect(layer)
        self._layers.append(layer)
        self._forget_network()

    def pop(self) -> Layer:
        """Take the top layer off."""
        if not self._layers:
            raise ValueError("pop: the model has no layers")
        del self._tensors[len(self._layers) if len(self._layers) > 1 else 0 :]
        self.built = bool(self._tensors)
        self._forget_network()
        return self._layers.pop()

    def build(self, input_shape: FreeShape) -> None:
        """Make the weights for inputs of this shape, whose first size is the batch's."""
        if not self.built and self._layers:
            first = self._layers[0]
            self._tensors = [_input_for(first, (None, *input_shape[1:]), first.dtype)]
            for layer in self._layers:
                self._connect(layer)
            self._forget_network()
            self.built = self._is_settled = True

    def predict(self, x: Any, batch_size: int | None = None) -> Any:
        if not self.built:
            self.build_for(as_tensor(x).shape)
        return super().predict(x, batch_size)

    def _connect(self, layer: Layer) -> None:
        last = self._tensors[-1]
        with naming(layer):
            output = last if isinstance(layer, InputLayer) and last is layer.tensor else layer(last)
            if not isinstance(output, SymbolicTensor):
                raise ValueError("a Sequential's layer must have one output; tf.model allows more")
        self._tensors.append(output)
        layer.inbound_nodes.hand_over(layer.inbound_nodes[-1])

    def _forget_network(self) -> None:
        vars(self).pop("network", None)
        self.forget_traces()
        self.forget_objective()
        self.outdate_models()

    def __getstate__(self) -> dict[str, Any]:
        # Only the network holds the nodes.
        return super().__getstate__() | ({"network": self.network} if self.built else {})


def _stated_input(layer: Layer) -> SymbolicTensor | None:
    if isinstance(layer, InputLayer):
        return layer.tensor
    if isinstance(layer, LayersModel) and layer.built:
        return _input_for(layer, layer.inputs[0].shape, layer.inputs[0].dtype)
    shape = layer.batch_input_shape
    return None if shape is None else _input_for(layer, shape, layer.dtype)


def _input_for(layer: Layer, shape: FreeShape, dtype: Any) -> SymbolicTensor:
    return InputLayer(batch_input_shape=shape, dtype=dtype, name=f"{layer.name}_input").tensor
