"""Recurrent cells: what one step of a sequence does to the state."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

import pytfjs as tf
from pytfjs.core.shapes import Shape
from pytfjs.engine.tensor import Tensor
from pytfjs.layers.activations import ActivationLike, activate
from pytfjs.layers.base import Layer
from pytfjs.layers.catalog.convolution import convolve
from pytfjs.layers.catalog.linear import BiasOptions, KernelOptions, declared_weight, project
from pytfjs.layers.catalog.noise import Seeded
from pytfjs.layers.catalog.spatial import (
    DataFormat,
    channels_restored,
    channels_to_back,
    per_axis,
    window_count,
)
from pytfjs.layers.constraints import ConstraintLike
from pytfjs.layers.initializers import InitializerLike, initial_value
from pytfjs.layers.options import Count, Counts, Rate
from pytfjs.layers.regularizers import RegularizerLike
from pytfjs.layers.serialization import all_from_specs, built_in
from pytfjs.layers.symbolic import FreeShape, leaves_of
from pytfjs.layers.variables import LayerVariable

States: TypeAlias = list[Tensor]
# From one step's input and the states, to the output and the new states.
Step: TypeAlias = Callable[[Tensor, States], tuple[Tensor, States]]


class RNNCell(Layer):
    """The base class of cells, for `tf.layers.rnn`.

    A subclass has a `state_size`, which is a size or a list of them. Its `build` gets the shape of
    one step's input, and its `call` takes `[x, *states]` and returns `[output, *new_states]`.
    """

    takes_list = True

    def state_shapes(self, input_shape: FreeShape) -> list[FreeShape]:
        sizes = getattr(self, "state_size", None)
        if sizes is None:
            raise ValueError(f"cell {self.name!r} needs a state_size")
        return [(input_shape[0], size) for size in leaves_of(sizes)]

    def step_shape(self, input_shape: FreeShape) -> FreeShape:
        """The shape of one step's output."""
        return self.state_shapes(input_shape)[0]

    def build_once(self, inputs: Any) -> None:
        super().build_once(next(leaves_of(inputs)))

    def prepare(self, xs: Tensor, states: States, training: bool) -> tuple[Tensor, Step]:
        """Do all that needs no loop. Gives the step, and the sequence that it is to read."""

        def step(x: Tensor, states: States) -> tuple[Tensor, States]:
            output, *new_states = self.apply([x, *states])
            return output, new_states

        return xs, step

    def run(
        self,
        xs: Tensor,
        states: States,
        mask: Tensor | None,
        reverse: bool,
        training: bool,
        stacks: bool = True,
    ) -> tuple[Tensor, States]:
        """All outputs, if it `stacks` them, and the last states. Time is the first axis."""
        xs, step = self.prepare(xs, states, training)

        def masked_step(old: States, item: tuple[Tensor, Tensor | None]) -> tuple[States, Any]:
            x, counts = item
            output, new = step(x, old)
            if counts is not None:
                pairs = zip([output, *new], [old[0], *old], strict=True)
                output, *new = (where_counted(counts, *pair) for pair in pairs)
            return new, output if stacks else None

        states, outputs = tf.scan(masked_step, states, (xs, mask), reverse=reverse)
        return outputs, states


def where_counted(mask: Tensor, x: Tensor, otherwise: Tensor) -> Tensor:
    return tf.where(tf.reshape(mask, [*mask.shape, *[1] * (x.rank - mask.rank)]), x, otherwise)


class CellOptions(KernelOptions, BiasOptions, Seeded):
    activation: ActivationLike = "tanh"
    recurrent_initializer: InitializerLike = "orthogonal"
    recurrent_regularizer: RegularizerLike = None
    recurrent_constraint: ConstraintLike = None
    dropout: Rate = 0.0
    recurrent_dropout: Rate = 0.0


class SimpleOptions(CellOptions):
    units: Count


class GRUOptions(SimpleOptions):
    recurrent_activation: ActivationLike = "hard_sigmoid"
    # Whether the reset gate comes after the product with the state, as it does in Keras.
    reset_after: bool = False


class MemoryOptions(CellOptions):
    recurrent_activation: ActivationLike = "hard_sigmoid"
    unit_forget_bias: bool = True


class LSTMOptions(MemoryOptions):
    units: Count


class ConvLSTMOptions(MemoryOptions):
    filters: Count
    kernel_size: Counts
    strides: Counts = 1
    padding: Literal["valid", "same"] = "valid"
    data_format: DataFormat = "channels_last"
    dilation_rate: Counts = 1


class BuiltInCell(CellOptions, RNNCell):
    """Its output is its first state, and one product gives all its gates."""

    gates: ClassVar[int] = 1

    def build(self, input_shape: FreeShape) -> None:
        units = self.step_shape(input_shape)[-1] or 0
        self.add_kernels((), input_shape[-1], units)

    def add_kernels(self, window: Shape, inputs: int | None, units: int) -> None:
        width = self.gates * units
        self.kernel = declared_weight(self, "kernel", (*window, inputs, width))
        self.recurrent_kernel = declared_weight(
            self, "recurrent_kernel", (*window, units, width), "recurrent"
        )
        self.bias = self.new_bias(width) if self.use_bias else None

    def new_bias(self, width: int) -> LayerVariable:
        return declared_weight(self, "bias", (width,))

    def projected(self, xs: Tensor) -> Tensor:
        return self.biased(project(xs, self.kernel))

    def biased(self, y: Tensor) -> Tensor:
        return y if self.bias is None else y + self.bias

    def recurrent_weights(self) -> Sequence[Tensor]:
        return [self.recurrent_kernel]

    def advance(self, x: Tensor, states: States, seen: Tensor, weights: Sequence[Tensor]) -> States:
        """The new states. `x` is projected, and `seen` is the first state after dropout."""
        raise NotImplementedError

    def prepare(self, xs: Tensor, states: States, training: bool) -> tuple[Tensor, Step]:
        # Each sequence drops the same features at all its steps.
        if training and self.dropout:
            xs = xs * self.dropout_factors(xs.shape[1:], self.dropout)
        drops = training and self.recurrent_dropout
        factors = self.dropout_factors(states[0].shape, self.recurrent_dropout) if drops else None
        weights = self.recurrent_weights()

        def step(x: Tensor, states: States) -> tuple[Tensor, States]:
            seen = states[0] if factors is None else states[0] * factors
            new = self.advance(x, states, seen, weights)
            return new[0], new

        return self.projected(xs), step

    def call(self, inputs: list[Tensor], training: bool) -> list[Tensor]:
        x, *states = inputs
        xs, step = self.prepare(tf.expand_dims(x, 0), states, training)
        output, states = step(xs[0], states)
        return [output, *states]


@built_in
class SimpleRNNCell(SimpleOptions, BuiltInCell):
    """`state = activation(x @ kernel + state @ recurrent_kernel + bias)`."""

    @property
    def state_size(self) -> int:
        return self.units

    def advance(self, x: Tensor, states: States, seen: Tensor, weights: Sequence[Tensor]) -> States:
        return [activate(self.activation, x + seen @ weights[0])]


@built_in
class GRUCell(GRUOptions, BuiltInCell):
    """A gated recurrent unit. Its kernels hold the update and reset gates, and the candidate."""

    gates = 3

    @property
    def state_size(self) -> int:
        return self.units

    def new_bias(self, width: int) -> LayerVariable:
        return declared_weight(self, "bias", (2, width) if self.reset_after else (width,))

    def biased(self, y: Tensor) -> Tensor:
        return y + self.bias[0] if self.reset_after and self.bias is not None else super().biased(y)

    def recurrent_weights(self) -> Sequence[Tensor]:
        if not self.reset_after:
            return tf.split(self.recurrent_kernel, [2 * self.units, self.units], -1)
        return [self.recurrent_kernel, tf.scalar(0) if self.bias is None else self.bias[1]]

    def advance(self, x: Tensor, states: States, seen: Tensor, weights: Sequence[Tensor]) -> States:
        recalled = seen @ weights[0] + weights[1] if self.reset_after else seen @ weights[0]
        xs, hs = tf.split(x, 3, -1), tf.split(recalled, 3 if self.reset_after else 2, -1)
        update, reset = (activate(self.recurrent_activation, xs[i] + hs[i]) for i in range(2))
        memory = reset * hs[2] if self.reset_after else (reset * seen) @ weights[1]
        return [update * states[0] + (1 - update) * activate(self.activation, xs[2] + memory)]


def _remembering(initializer: InitializerLike, shape: Shape) -> Tensor:
    """The initializer's biases, but ones for the forget gate."""
    gates = initial_value(initializer, shape, "float32").numpy().reshape(4, -1)
    gates[1] = 1
    return tf.tensor(gates.reshape(shape))


class MemoryCell(MemoryOptions, BuiltInCell):
    """Its kernels hold the input gate, the forget gate, the candidate and the output gate."""

    gates = 4

    def new_bias(self, width: int) -> LayerVariable:
        initializer = self.bias_initializer
        if self.unit_forget_bias:
            initializer = functools.partial(_remembering, initializer)
        rules = self.bias_regularizer, self.bias_constraint
        return self.add_weight("bias", (width,), initializer, *rules)

    def gated(self, scores: Tensor, memory: Tensor, axis: int = -1) -> States:
        admit, keep, candidate, emit = tf.split(scores, 4, axis)
        admit, keep, emit = (activate(self.recurrent_activation, g) for g in (admit, keep, emit))
        memory = keep * memory + admit * activate(self.activation, candidate)
        return [emit * activate(self.activation, memory), memory]


@built_in
class LSTMCell(LSTMOptions, MemoryCell):
    """Long short-term memory. Its states are the output and the memory."""

    @property
    def state_size(self) -> list[int]:
        return [self.units, self.units]

    def advance(self, x: Tensor, states: States, seen: Tensor, weights: Sequence[Tensor]) -> States:
        return self.gated(x + seen @ weights[0], states[1])


class ConvLSTMCell(ConvLSTMOptions, MemoryCell):
    rank: ClassVar[int]

    def __post_init__(self) -> None:
        self._window = per_axis(self, "kernel_size", self.rank)
        self._strides = per_axis(self, "strides", self.rank)
        self._dilations = per_axis(self, "dilation_rate", self.rank)
        self._channel_axis = 1 if self.data_format == "channels_first" else -1

    def build(self, input_shape: FreeShape) -> None:
        self.add_kernels(self._window, input_shape[self._channel_axis], self.filters)

    def state_shapes(self, input_shape: FreeShape) -> list[FreeShape]:
        is_first = self._channel_axis == 1
        given = input_shape[2:] if is_first else input_shape[1:-1]
        axes = zip(given, self._window, self._strides, self._dilations, strict=True)
        sizes = [window_count(n, taps, stride, self.padding, gap) for n, taps, stride, gap in axes]
        shape = (self.filters, *sizes) if is_first else (*sizes, self.filters)
        return [(input_shape[0], *shape)] * 2

    def projected(self, xs: Tensor) -> Tensor:
        images = tf.reshape(xs, [math.prod(xs.shape[:2]), *xs.shape[2:]])
        images = channels_to_back(images, self.data_format)
        y = self.biased(convolve(images, self.kernel, self._strides, self.padding, self._dilations))
        return tf.reshape(y, [*xs.shape[:2], *y.shape[1:]])

    def advance(self, x: Tensor, states: States, seen: Tensor, weights: Sequence[Tensor]) -> States:
        ones, image = (1,) * self.rank, channels_to_back(seen, self.data_format)
        scores = x + convolve(image, weights[0], ones, "same", ones)
        return self.gated(
            channels_restored(scores, self.data_format), states[1], self._channel_axis
        )


@built_in
class ConvLSTM1DCell(ConvLSTMCell):
    """An LSTM cell whose products are convolutions along a row."""

    rank = 1


@built_in
class ConvLSTM2DCell(ConvLSTMCell):
    """An LSTM cell whose products are convolutions over an image."""

    rank = 2


@built_in
class StackedRNNCells(RNNCell):
    """Cells of which each reads the output of the one before. The last cell's states come first."""

    cells: Annotated[Sequence[RNNCell], lambda specs: all_from_specs(RNNCell, specs)]
    # Keras lists the first cell's states first.
    as_in_keras: bool = False

    def _with_inputs(self, input_shape: FreeShape) -> Iterator[tuple[RNNCell, FreeShape]]:
        for cell in self.cells:
            yield cell, input_shape
            input_shape = cell.step_shape(input_shape)

    def _in_state_order(self, items: Sequence[Any]) -> Sequence[Any]:
        return items if self.as_in_keras else items[::-1]

    def build(self, input_shape: FreeShape) -> None:
        if not self.cells:
            raise ValueError(f"layer {self.name!r} needs at least one cell")
        for cell, shape in self._with_inputs(input_shape):
            cell.build_for(shape)

    def named_weights(self, scope: str) -> Iterator[tuple[str, LayerVariable]]:
        for position, cell in enumerate(self.cells):
            yield from cell.named_weights(f"{scope}/RNNCell_{position}")

    def state_shapes(self, input_shape: FreeShape) -> list[FreeShape]:
        groups = [cell.state_shapes(shape) for cell, shape in self._with_inputs(input_shape)]
        return [shape for group in self._in_state_order(groups) for shape in group]

    def step_shape(self, input_shape: FreeShape) -> FreeShape:
        *_, (cell, shape) = self._with_inputs(input_shape)
        return cell.step_shape(shape)

    def run(
        self,
        xs: Tensor,
        states: States,
        mask: Tensor | None,
        reverse: bool,
        training: bool,
        stacks: bool = True,
    ) -> tuple[Tensor, States]:
        counts = [len(cell.state_shapes(shape)) for cell, shape in self._with_inputs(xs.shape[1:])]
        remaining = iter(states)
        groups = [[next(remaining) for _ in range(n)] for n in self._in_state_order(counts)]
        # One loop after another keeps every cell's input product out of its loop.
        finals = []
        for cell, group in zip(self.cells, self._in_state_order(groups), strict=True):
            xs, final = cell.run(xs, group, mask, reverse, training)
            finals.append(final)
        return xs, list(leaves_of(self._in_state_order(finals)))

    def call(self, inputs: list[Tensor], training: bool) -> list[Tensor]:
        outputs, states = self.run(tf.expand_dims(inputs[0], 0), inputs[1:], None, False, training)
        return [outputs[0], *states]
