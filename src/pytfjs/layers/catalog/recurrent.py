"""Layers that run a cell along a sequence."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np

import pytfjs as tf
from pytfjs.engine.convert import TensorLike
from pytfjs.engine.tensor import Tensor
from pytfjs.engine.variable import Variable
from pytfjs.layers.base import Layer
from pytfjs.layers.catalog import cells
from pytfjs.layers.catalog.cells import RNNCell, States, where_counted
from pytfjs.layers.catalog.linear import as_float
from pytfjs.layers.options import Config
from pytfjs.layers.serialization import built_in, from_spec
from pytfjs.layers.symbolic import FreeShape, InputSpec, alone_or_list, leaves_of, shapes_agree
from pytfjs.layers.variables import LayerVariable


def _known_cell(spec: Any) -> RNNCell:
    return cells.StackedRNNCells(cells=spec) if isinstance(spec, list) else from_spec(RNNCell, spec)


def _swap_batch_and_time(x: Tensor) -> Tensor:
    return tf.transpose(x, [1, 0, *range(2, x.rank)])


class TakesStates(Layer):
    """Its input is a sequence, or a list of the sequence and the initial states."""

    # Whether an output sequence has the input's mask, as it has everywhere but in Keras 3.16 on.
    passes_mask: bool = True

    takes_list = True

    def apply(self, inputs: Any, *args: Any, initial_state: Any = None, **kwargs: Any) -> Any:
        states = [state for state in leaves_of([args, initial_state]) if state is not None]
        return super().apply([*leaves_of(inputs), *states] if states else inputs, **kwargs)


@built_in
class RNN(TakesStates):
    """Runs a `cell`, or a list of them, over inputs of shape `[batch, time, features]`.

    Gives the last output, or all with `return_sequences`, and after it the last states with
    `return_state`. A `stateful` layer starts each call where the one before ended.
    """

    cell: Annotated[Any, _known_cell]
    return_sequences: bool = False
    return_state: bool = False
    go_backwards: bool = False
    stateful: bool = False
    # A padding step gives zeros, instead of repeating the output before it.
    zero_output_for_mask: bool = False
    # It has no effect: the loop is native code either way.
    unroll: bool = False

    def __post_init__(self) -> None:
        self.input_spec = InputSpec(min_ndim=3)
        self.states: list[Variable] = []

    def build(self, input_shape: Any) -> None:
        self.cell.build_for(_step_of(input_shape))

    def named_weights(self, scope: str) -> Iterator[tuple[str, LayerVariable]]:
        yield from self.cell.named_weights(scope)

    def compute_output_shape(self, input_shape: Any) -> Any:
        sequence, *given = input_shape if isinstance(input_shape, list) else [input_shape]
        states = self._state_shapes(sequence, given)
        batch, *sizes = self.cell.step_shape(_step_of(sequence))
        output = (batch, sequence[1], *sizes) if self.return_sequences else (batch, *sizes)
        return [output, *states] if self.return_state else output

    def _state_shapes(self, sequence: FreeShape, given: Sequence[FreeShape]) -> list[FreeShape]:
        shapes: list[FreeShape] = self.cell.state_shapes(_step_of(sequence))
        if given and (len(given) != len(shapes) or not all(map(shapes_agree, given, shapes))):
            raise ValueError(f"layer {self.name!r} needs states of shapes {shapes}, has {given}")
        return shapes

    def gives_mask(self, masked: list[bool]) -> bool:
        return masked[0] and self.return_sequences and self.passes_mask

    def compute_mask(self, inputs: Any, mask: Any) -> Any:
        return next(leaves_of(mask)) if self.gives_mask([True]) else None

    def call(self, inputs: Any, training: bool, mask: Any) -> Any:
        x, *given = map(as_float, leaves_of(inputs))
        counts = next(leaves_of(mask))
        if counts is not None:
            counts = _swap_batch_and_time(tf.cast(counts, "bool"))
        is_zeroed = counts is not None and self.zero_output_for_mask
        # The output of a built-in cell is its first state, so that no step's needs storing.
        stacks = self.return_sequences or is_zeroed or not isinstance(self.cell, cells.BuiltInCell)
        xs, start = _swap_batch_and_time(x), self._start(x, given)
        ys, states = self.cell.run(xs, start, counts, self.go_backwards, training, stacks)
        for variable, state in zip(self.states, states, strict=False):
            variable.assign(state)
        if is_zeroed:
            ys = where_counted(counts, ys, tf.zeros_like(ys))
        if self.return_sequences:
            y = _swap_batch_and_time(tf.reverse(ys, 0) if self.go_backwards else ys)
        else:
            y = ys[0 if self.go_backwards else -1] if stacks else states[0]
        return alone_or_list([y, *states] if self.return_state else [y])

    def _start(self, x: Tensor, given: States) -> States:
        known = given or [variable.read() for variable in self.states]
        shapes: Any = self._state_shapes(x.shape, [state.shape for state in known])
        if self.stateful and not self.states:
            self.states = [Variable(np.zeros(shape, np.float32), False) for shape in shapes]
            return given or [variable.read() for variable in self.states]
        return known or [tf.zeros(shape) for shape in shapes]

    def reset_states(self, states: Sequence[TensorLike] | None = None) -> None:
        """Set a stateful layer's states, to zeros unless they are given."""
        if states is not None and not self.stateful:
            raise ValueError(f"layer {self.name!r} is not stateful")
        if states is not None and not self.states:
            self.states = [Variable(state, False) for state in states]
        zeros = [np.zeros(variable.shape, np.float32) for variable in self.states]
        for variable, value in zip(self.states, zeros if states is None else states, strict=True):
            variable.assign(value)


def _step_of(input_shape: Any) -> FreeShape:
    batch, _time, *features = input_shape[0] if isinstance(input_shape, list) else input_shape
    return (batch, *features)


class WithOwnCell(RNN):
    """It has its cell's options, and makes the cell from them."""

    cell: Any = None

    cell_class: ClassVar[type[RNNCell]]
    input_rank: ClassVar[int] = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        self.input_spec = InputSpec(ndim=self.input_rank)
        self.cell = self.cell_class(**{name: getattr(self, name) for name in self._cell_options()})

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in self._cell_options():
            setattr(self.cell, name, value)

    def _cell_options(self) -> set[str]:
        return self.cell_class.fields.keys() - Layer.fields.keys()

    def get_config(self) -> Config:
        return {name: value for name, value in super().get_config().items() if name != "cell"}


@built_in
class SimpleRNN(cells.SimpleOptions, WithOwnCell):
    """A recurrent layer of a `SimpleRNNCell`.

    >>> ones = {"kernel_initializer": "ones", "recurrent_initializer": "ones"}
    >>> sums = tf.layers.simple_rnn(units=1, activation=None, return_sequences=True, **ones)
    >>> sums(tf.tensor([[[1], [2], [3]]])).array()
    [[[1.0], [3.0], [6.0]]]
    """

    cell_class = cells.SimpleRNNCell


@built_in
class GRU(cells.GRUOptions, WithOwnCell):
    """A recurrent layer of a `GRUCell`."""

    cell_class = cells.GRUCell


@built_in
class LSTM(cells.LSTMOptions, WithOwnCell):
    """A recurrent layer of an `LSTMCell`."""

    cell_class = cells.LSTMCell


@built_in
class ConvLSTM1D(cells.ConvLSTMOptions, WithOwnCell):
    """An LSTM over a sequence of rows, whose products are convolutions."""

    cell_class, input_rank = cells.ConvLSTM1DCell, 4


@built_in
class ConvLSTM2D(cells.ConvLSTMOptions, WithOwnCell):
    """An LSTM over a sequence of images, whose products are convolutions."""

    cell_class, input_rank = cells.ConvLSTM2DCell, 5
