"""Layers that apply another layer in a special way."""

import copy
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import pytfjs as tf
from pytfjs.engine.tensor import Tensor
from pytfjs.layers import context
from pytfjs.layers.base import Layer
from pytfjs.layers.catalog.recurrent import RNN, TakesStates
from pytfjs.layers.serialization import built_in, from_spec
from pytfjs.layers.symbolic import FreeShape, InputSpec, SymbolicTensor, alone_or_list, leaves_of
from pytfjs.layers.variables import LayerVariable


@built_in
class TimeDistributed(Layer):
    """Applies `layer` to each step of a sequence."""

    layer: Annotated[Layer, lambda spec: from_spec(Layer, spec)]
    passes_mask: bool = True

    def __post_init__(self) -> None:
        self.input_spec = InputSpec(min_ndim=3)

    def build(self, input_shape: FreeShape) -> None:
        self.layer.build_for((None, *input_shape[2:]))

    def named_weights(self, scope: str) -> Iterator[tuple[str, LayerVariable]]:
        return self.layer.named_weights(scope)

    def weights_as_part(self, scope: str) -> Iterator[tuple[str, LayerVariable]]:
        return self.layer.weights_as_part(scope)

    def compute_output_shape(self, input_shape: FreeShape) -> FreeShape:
        output = self.layer.infer_outputs(SymbolicTensor((None, *input_shape[2:])))
        if not isinstance(output, SymbolicTensor):
            raise ValueError(f"layer {self.name!r} needs a layer with one output")
        return (*input_shape[:2], *output.shape[1:])

    def gives_mask(self, masked: list[bool]) -> bool:
        return masked[0] and self.passes_mask

    def compute_mask(self, inputs: Tensor, mask: Tensor | None) -> Tensor | None:
        """A mask of whole steps passes. One within the steps is the inner layer's concern."""
        return mask if self.passes_mask and mask is not None and mask.rank == 2 else None

    def call(self, x: Tensor, mask: Tensor | None) -> Tensor:
        def merged(t: Tensor) -> Tensor:
            return tf.reshape(t, [x.shape[0] * x.shape[1], *t.shape[2:]])

        def parted(t: Tensor) -> Tensor:
            return tf.reshape(t, [*x.shape[:2], *t.shape[1:]])

        steps = merged(x)
        if mask is not None and mask.rank > 2:
            context.with_mask(steps, merged(mask))
        y = self.layer.apply(steps)
        inner_mask = context.mask_of(y)
        return parted(y) if inner_mask is None else context.with_mask(parted(y), parted(inner_mask))


@built_in
class Bidirectional(TakesStates):
    """Runs a recurrent `layer` forwards and a copy of it backwards, and merges their outputs.

    With `merge_mode=None` it gives both. States come forward first, backward second.
    """

    layer: Annotated[RNN, lambda spec: from_spec(RNN, spec)]
    merge_mode: Literal["concat", "sum", "mul", "ave"] | None = "concat"
    backward_layer: Annotated[Any, lambda spec: spec and from_spec(RNN, spec)] = None

    def __post_init__(self) -> None:
        self.input_spec = self.layer.input_spec
        if self.backward_layer is None:
            self.backward_layer = copy.deepcopy(self.layer)
            vars(self.backward_layer).update(go_backwards=not self.layer.go_backwards)

    @property
    def forward_layer(self) -> RNN:
        return self.layer

    def sublayers(self) -> Iterator[tuple[str, Layer]]:
        yield "forward_layer", self.layer
        yield "backward_layer", self.backward_layer

    def named_weights(self, scope: str) -> Iterator[tuple[str, LayerVariable]]:
        yield from self.layer.named_weights(f"{scope}/forward_{self.layer.name}")
        yield from self.backward_layer.named_weights(f"{scope}/backward_{self.layer.name}")

    def weights_as_part(self, scope: str) -> Iterator[tuple[str, LayerVariable]]:
        return Layer.named_weights(self, scope)

    def build(self, input_shape: Any) -> None:
        for _, layer in self.sublayers():
            layer.build_for(input_shape[0] if isinstance(input_shape, list) else input_shape)

    def _each_way(self, inputs: Any) -> Iterator[tuple[RNN, list[Any]]]:
        x, *states = inputs if isinstance(inputs, list) else [inputs]
        yield self.layer, [x, *states[: len(states) // 2]]
        yield self.backward_layer, [x, *states[len(states) // 2 :]]

    def compute_output_shape(self, input_shape: Any) -> Any:
        shapes = (layer.compute_output_shape(given) for layer, given in self._each_way(input_shape))
        (ahead, *states), (back, *more) = (s if isinstance(s, list) else [s] for s in shapes)
        joined = (*ahead[:-1], ahead[-1] + back[-1]) if self.merge_mode == "concat" else ahead
        return alone_or_list([*([joined] if self.merge_mode else [ahead, back]), *states, *more])

    def gives_mask(self, masked: list[bool]) -> bool:
        return masked[0] and self.layer.return_sequences and self.passes_mask

    def compute_mask(self, inputs: Any, mask: Any) -> Any:
        sequences = 1 if self.merge_mode else 2
        return [next(leaves_of(mask))] * sequences if self.gives_mask([True]) else None

    def call(self, inputs: Any, mask: Any) -> Any:
        results = (layer.apply(given, mask=mask) for layer, given in self._each_way(inputs))
        (ahead, *states), (back, *more) = map(leaves_of, results)
        if self.layer.return_sequences:
            back = tf.reverse(back, 1)
        return alone_or_list([*self._merged(ahead, back), *states, *more])

    def _merged(self, ahead: Tensor, back: Tensor) -> list[Tensor]:
        match self.merge_mode:
            case "concat":
                return [tf.concat([ahead, back], -1)]
            case "sum":
                return [ahead + back]
            case "mul":
                return [ahead * back]
            case "ave":
                return [(ahead + back) / 2]
        return [ahead, back]
