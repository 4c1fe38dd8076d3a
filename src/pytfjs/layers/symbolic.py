"""Tensors without values, and the calls of layers that connect them into a graph.

References lead only towards the inputs: from a tensor to its layer and node, from a layer to its
nodes, and from a node to the tensors that it reads. The others are weak, so that a dropped model
has no cycle, and its weights are freed at once.
"""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

from pytfjs.core.dtypes import DType
from pytfjs.core.shapes import MAX_ELEMENTS, Spec
from pytfjs.engine.state import per_thread
from pytfjs.engine.tensor import Tensor
from pytfjs.engine.tracer import Tracer

if TYPE_CHECKING:
    from pytfjs.layers.base import Layer

# None is a size that is free until the model runs.
Size: TypeAlias = int | None
FreeShape: TypeAlias = tuple[Size, ...]

# Two stand-ins for a free batch size, and for any other free size.
_TRIAL_SIZES = ((2, 48), (3, 96))


class SymbolicTensor:
    """An input or output of a layer while a model is put together.

    >>> tf.layers.dense(units=3, name="scores")(tf.input(shape=[8]))
    SymbolicTensor('scores', shape=(None, 3), dtype=float32)
    """

    def __init__(self, shape: Sequence[Size], dtype: DType = "float32") -> None:
        self.shape: FreeShape = tuple(shape)
        self.dtype = dtype
        if any(size is not None and size < 0 for size in shape) or self.known_size > MAX_ELEMENTS:
            raise ValueError(f"no tensor can have shape {list(shape)}")
        self.name = ""
        self.node: Node | None = None
        self.source_layer: Layer | None = None
        self.is_masked = False
        # Its values in each trial of `outputs_by_tracing`, if they follow from shapes alone.
        self.trial_values: Sequence[Tensor] = ()

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def known_size(self) -> int:
        return math.prod(size for size in self.shape if size is not None)

    def unconnected(self) -> SymbolicTensor:
        twin = SymbolicTensor(self.shape, self.dtype)
        twin.is_masked, twin.trial_values = self.is_masked, self.trial_values
        return twin

    def __getstate__(self) -> dict[str, Any]:
        # Following them would make pickle recurse once for each layer. The node restores them.
        return vars(self) | {"node": None, "source_layer": None}

    def __repr__(self) -> str:
        return f"SymbolicTensor({self.name!r}, shape={self.shape}, dtype={self.dtype})"


class Node:
    """One call of a layer. A shared layer has several."""

    def __init__(
        self, layer: Layer, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any
    ) -> None:
        self._layer: Callable[[], Any] = weakref.ref(layer)
        self.args, self.kwargs = args, kwargs
        self.inputs = list(symbols_in((args, kwargs)))
        outputs = list(symbols_in(result))
        self._blanks = [y.unconnected() for y in outputs]
        self._outputs = [weakref.ref(self._connected(y, i)) for i, y in enumerate(outputs)]
        layer.inbound_nodes.append(self)

    @property
    def layer(self) -> Layer:
        layer: Layer = self._layer()
        return layer

    @property
    def outputs(self) -> list[SymbolicTensor]:
        """One that nobody holds any more is made again."""
        return [output() or self._remade(i) for i, output in enumerate(self._outputs)]

    def _remade(self, position: int) -> SymbolicTensor:
        output = self._connected(self._blanks[position].unconnected(), position)
        self._outputs[position] = weakref.ref(output)
        return output

    def _connected(self, output: SymbolicTensor, position: int) -> SymbolicTensor:
        output.node, output.source_layer = self, self.layer
        output.name = f"{self.layer.name}:{position}" if position else self.layer.name
        return output

    def __reduce__(self) -> tuple[Any, ...]:
        return Node, (self.layer, self.args, self.kwargs, self.outputs)


class InboundNodes:
    """A layer's calls, in order.

    A repeated call may read what the first one gave, which closes a cycle. So the layer keeps it
    only until a model does.
    """

    def __init__(self) -> None:
        self._all: list[weakref.ref[Node]] = []
        self._kept: set[Node] = set()

    def __len__(self) -> int:
        return len(self._all)

    def __getitem__(self, index: int) -> Node:
        node = self._all[index]()
        if node is None:
            raise ValueError(f"call {index} of the layer was part of a model that has been dropped")
        return node

    def append(self, node: Node) -> None:
        self._all.append(weakref.ref(node))
        self._kept.add(node)

    def hand_over(self, node: Node) -> None:
        if node is not self[0]:
            self._kept.discard(node)


@dataclass(frozen=True, kw_only=True)
class InputSpec:
    """What a layer demands of an input. `axes` gives the sizes of some axes."""

    dtype: DType | None = None
    shape: Sequence[Size] | None = None
    ndim: int | None = None
    min_ndim: int | None = None
    max_ndim: int | None = None
    axes: Mapping[int, Size] = field(default_factory=dict)

    def unmet_by(self, x: Tensor | SymbolicTensor) -> str | None:
        """The first demand that the input fails, in words."""
        if self.shape is not None and not shapes_agree(self.shape, x.shape):
            return f"shape {list(self.shape)}"
        if self.ndim not in (None, x.rank):
            return f"rank {self.ndim}"
        if self.min_ndim is not None and x.rank < self.min_ndim:
            return f"rank {self.min_ndim} or more"
        if self.max_ndim is not None and x.rank > self.max_ndim:
            return f"rank {self.max_ndim} or less"
        for axis, size in self.axes.items():
            if not -x.rank <= axis < x.rank or not shapes_agree([size], [x.shape[axis]]):
                return f"size {size} on axis {axis}"
        return None if self.dtype in (None, x.dtype) else f"dtype {self.dtype}"


def shapes_agree(a: Sequence[Size], b: Sequence[Size]) -> bool:
    return len(a) == len(b) and all(
        m == n or m is None or n is None for m, n in zip(a, b, strict=True)
    )


def leaves_of(tree: Any) -> Iterator[Any]:
    if isinstance(tree, list | tuple | dict):
        for item in tree.values() if isinstance(tree, dict) else tree:
            yield from leaves_of(item)
    else:
        yield tree


def symbols_in(tree: Any) -> Iterator[SymbolicTensor]:
    return (leaf for leaf in leaves_of(tree) if isinstance(leaf, SymbolicTensor))


def replaced(tree: Any, replace: Callable[[Any], Any], kind: Any = SymbolicTensor) -> Any:
    """Nested lists, tuples and dicts, with each leaf of a kind passed through a function."""
    if isinstance(tree, kind):
        return replace(tree)
    if isinstance(tree, dict):
        return {key: replaced(item, replace, kind) for key, item in tree.items()}
    if isinstance(tree, list | tuple):
        items = [replaced(item, replace, kind) for item in tree]
        return items if isinstance(tree, list) else tuple(items)
    return tree


def alone_or_list(items: Sequence[Any]) -> Any:
    return items[0] if len(items) == 1 else list(items)


def outputs_by_tracing(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """What a function of tensors gives for symbolic ones. It is traced, so nothing is computed.

    It is tried with two choices for the free sizes, and a size that then differs is free too.
    """
    first, second = (_trial(function, args, kwargs, number) for number in range(2))
    others = (leaf for leaf in leaves_of(second) if isinstance(leaf, Tensor))

    def symbol(tensor: Tensor) -> SymbolicTensor:
        other = next(others)
        sizes = zip(tensor.shape, other.shape, strict=True)
        output = SymbolicTensor([m if m == n else None for m, n in sizes], tensor.dtype)
        if not tensor.is_traced and not other.is_traced:
            output.trial_values = (tensor, other)
        return output

    return replaced(first, symbol, Tensor)


def _trial(function: Callable[..., Any], args: Any, kwargs: dict[str, Any], number: int) -> Any:
    tracer = Tracer()
    batch, other = _TRIAL_SIZES[number]

    def stand_in(symbol: SymbolicTensor) -> Tensor:
        if symbol.trial_values:
            return symbol.trial_values[number]
        sizes = enumerate(symbol.shape)
        shape = tuple((other if axis else batch) if n is None else n for axis, n in sizes)
        return tracer.argument(Tensor(Spec(shape, symbol.dtype), None))

    with per_thread.state.changed(tracer=tracer, tapes=()):
        result = function(*replaced(args, stand_in), **replaced(kwargs, stand_in))
        return replaced(result, lambda tensor: tensor.read(), Tensor)
