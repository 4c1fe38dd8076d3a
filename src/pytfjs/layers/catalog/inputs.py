"""Where a model's inputs enter."""

from collections.abc import Sequence
from typing import Any

from pytfjs.core.dtypes import DType
from pytfjs.layers.base import Layer
from pytfjs.layers.serialization import built_in
from pytfjs.layers.symbolic import Node, Size, SymbolicTensor


@built_in
class InputLayer(Layer):
    """The source of one input, whose shape is its `input_shape` or `batch_input_shape`."""

    def __post_init__(self) -> None:
        if self.batch_input_shape is None:
            raise ValueError(f"input {self.name!r} needs a shape")
        self.built = True
        Node(self, (), {}, SymbolicTensor(self.batch_input_shape, self.dtype))

    @property
    def tensor(self) -> SymbolicTensor:
        return self.inbound_nodes[0].outputs[0]

    def apply(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        raise ValueError(f"layer {self.name!r} is an input, so nothing can come before it")


def input(
    shape: Sequence[Size] | None = None,
    batch_shape: Sequence[Size] | None = None,
    name: str | None = None,
    dtype: DType = "float32",
) -> SymbolicTensor:
    """An input for `tf.model`. `shape` leaves the batch out, and None is a free size.

    >>> tf.input(shape=[None, 3], name="points")
    SymbolicTensor('points', shape=(None, None, 3), dtype=float32)
    """
    if (shape is None) == (batch_shape is None):
        raise ValueError("input: give either shape or batch_shape")
    sizes = tuple(batch_shape or ()) if shape is None else (None, *shape)
    return InputLayer(batch_input_shape=sizes, name=name or "", dtype=dtype).tensor
