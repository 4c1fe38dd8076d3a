"""One step of a recurrent network, for use without layers."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.basic import concat, sigmoid, split, tanh
from pytfjs.ops.nn import fused

__all__ = ["basic_lstm_cell", "multi_rnn_cell"]


def basic_lstm_cell(
    forget_bias: TensorLike,
    lstm_kernel: TensorLike,
    lstm_bias: TensorLike,
    data: TensorLike,
    c: TensorLike,
    h: TensorLike,
) -> tuple[Tensor, Tensor]:
    """The next cell state and output, `(c, h)`, of an LSTM on a batch.

    The kernel's rows take `data` and then `h`. Its columns are four equal groups: the input gate,
    the new value, the forget gate and the output gate.

    >>> c, h = tf.basic_lstm_cell(0, tf.zeros([2, 4]), tf.zeros([4]), [[1]], [[6]], [[0]])
    >>> c.array()
    [[3.0]]
    """
    kernel, data, c, h = map(as_tensor, (lstm_kernel, data, c, h))
    if not data.rank == c.rank == h.rank == 2:
        ranks = f"{data.rank}, {c.rank} and {h.rank}"
        raise ValueError(f"basic_lstm_cell: data, c and h need rank 2, got {ranks}")
    expected = (data.shape[1] + h.shape[1], 4 * c.shape[1])
    if kernel.shape != expected:
        shapes = f"{list(expected)}, got {list(kernel.shape)}"
        raise ValueError(f"basic_lstm_cell: lstm_kernel must have shape {shapes}")
    gates = fused.matmul(concat([data, h], 1), kernel, bias=lstm_bias)
    write, value, forget, read = split(gates, 4, 1)
    new_c = sigmoid(write) * tanh(value) + sigmoid(forget + forget_bias) * c
    return new_c, sigmoid(read) * tanh(new_c)


def multi_rnn_cell(
    lstm_cells: Sequence[Callable[[Tensor, Tensor, Tensor], Sequence[Tensor]]],
    data: TensorLike,
    c: Sequence[TensorLike],
    h: Sequence[TensorLike],
) -> tuple[list[Tensor], list[Tensor]]:
    """The next states and outputs of a stack of cells, each fed the output of the one before.

    A cell is a function from `(data, c, h)` to the next `(c, h)`.

    >>> add = lambda data, c, h: (c + data, c + data)
    >>> [state.item() for state in tf.multi_rnn_cell([add, add], 1, [10, 100], [0, 0])[0]]
    [11.0, 111.0]
    """
    if not len(lstm_cells) == len(c) == len(h):
        raise ValueError(
            f"multi_rnn_cell: c and h need an entry for each of {len(lstm_cells)} cells, "
            f"got {len(c)} and {len(h)}"
        )
    signal, states, outputs = as_tensor(data), [], []
    for cell, state, output in zip(lstm_cells, c, h, strict=True):
        new_state, signal = cell(signal, as_tensor(state), as_tensor(output))
        states.append(new_state)
        outputs.append(signal)
    return states, outputs
