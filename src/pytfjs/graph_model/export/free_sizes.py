"""A function's graph with some sizes left free, such as the batch.

Tracing knows only plain numbers. So the function is traced for several samples of the free sizes,
and each number that differs between the traces is explained by the size of some tensor.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from pytfjs.core.dtypes import DType
from pytfjs.core.graph import Node, Value
from pytfjs.core.shapes import Spec
from pytfjs.engine.dispatch import execute
from pytfjs.graph_model.export.recording import Recording, Rewrite, is_stand_in, record

Axis: TypeAlias = tuple[Value, int]
# A shape with None for each free size, and a dtype.
PartialSpec: TypeAlias = tuple[Sequence[int | None], DType]

# One number for each trace. They are odd and even, and lie on no line with each other.
# The batches reach far, to expose a rule such as `min(batch, 100)`, unless that makes too much.
_BATCHES = ((3, 10, 263, 4102), (3, 10, 6, 29))
_EXTENTS = (131, 166, 149, 200)
_COUNTS = (17, 42, 29, 64)
# Networks that halve a picture and double it again may need sizes like these.
_ROUND_EXTENTS = (128, 320, 192, 448)


class SizeError(ValueError):
    """The function depends on a free size in a way that a graph cannot express."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}; give the inputs fixed sizes in place of None")


@dataclass(frozen=True)
class Size:
    """`offset + factor *` the product of some values' sizes along some axes."""

    offset: int
    factor: int
    axes: tuple[Axis, ...]


class FreeGraph:
    """The traces of one function. `first` stands for all: only its values appear in a `Size`."""

    def __init__(self, samples: list[Recording]) -> None:
        self.samples, self.first = samples, samples[0]
        outlines = [[(n.kernel, len(n.inputs), len(n.outputs)) for n in s.nodes] for s in samples]
        if any(outline != outlines[0] for outline in outlines):
            raise SizeError("the function runs other ops for other sizes, as a loop over them does")
        self._twins = {twins[0]: twins for twins in zip(*map(_values_of, samples), strict=True)}
        self._fold_constants()
        # For each way in which a size varies: the first axis that does, and its node's position.
        self._axes: dict[tuple[int, ...], tuple[Axis, int]] = {}
        made = [self.first.inputs, *(node.outputs for node in self.first.nodes)]
        for position, values in enumerate(made, -1):
            for axis in self._free_axes(values):
                self._axes.setdefault(self._sizes([axis]), (axis, position))

    def _fold_constants(self) -> None:
        """Run the nodes that give the same for all inputs and sizes, unless that adds data."""
        kept = []
        steady = {value for value in self.first.constants if self._is_steady(value)}
        for twins in self.nodes():
            node = twins[0]
            if steady.issuperset(node.inputs) and all(n.attrs == node.attrs for n in twins):
                taken, given = (sum(v.spec.size for v in vs) for vs in (node.inputs, node.outputs))
                if given <= max(taken, 16) and not is_stand_in(node.kernel):
                    inputs = [self.first.constants[value] for value in node.inputs]
                    results = execute(node.kernel, inputs, node.attrs)
                    for sample, twin in zip(self.samples, twins, strict=True):
                        sample.constants.update(zip(twin.outputs, results, strict=True))
                    steady.update(node.outputs)
                    continue
            kept.append(twins)
        for number, sample in enumerate(self.samples):
            sample.nodes = [twins[number] for twins in kept]

    def _is_steady(self, value: Value) -> bool:
        first, *others = self._constant_samples(value)
        return all(x is first or _are_equal(x, first) for x in others)

    def _constant_samples(self, value: Value) -> list[Any]:
        pairs = zip(self.samples, self._twins[value], strict=True)
        return [np.asarray(sample.constants[twin]) for sample, twin in pairs]

    def nodes(self) -> Iterator[tuple[Node, ...]]:
        """Each node, as it is in each of the traces."""
        return zip(*(sample.nodes for sample in self.samples), strict=True)

    def shape_of(self, value: Value) -> tuple[int | None, ...]:
        sizes = zip(*(twin.spec.shape for twin in self._twins[value]), strict=True)
        return tuple(column[0] if len(set(column)) == 1 else None for column in sizes)

    def constant(self, value: Value, position: int) -> Any:
        """The array for the node at that position; or nested tuples, if it has a Size in it."""
        return self.generalize(self._constant_samples(value), position)

    def attrs(self, position: int) -> dict[str, Any]:
        """The attributes of the node at that position, with a Size for each number that varies."""
        twins = [sample.nodes[position] for sample in self.samples]
        return {
            name: self.generalize([twin.attrs[name] for twin in twins], position)
            for name in twins[0].attrs
        }

    def generalize(self, samples: Sequence[Any], position: int) -> Any:
        """One number, or array or nested tuples of them, from what each trace has for a node."""
        first = samples[0]
        if all(_are_equal(sample, first) for sample in samples):
            return first
        if isinstance(first, np.ndarray):
            return self.generalize([sample.tolist() for sample in samples], position)
        if isinstance(first, tuple | list) and len({len(sample) for sample in samples}) == 1:
            return tuple(self.generalize(items, position) for items in zip(*samples, strict=True))
        if all(isinstance(sample, int | float) and sample % 1 == 0 for sample in samples):
            size = self._explain([int(sample) for sample in samples], position)
            if size is not None:
                return size
        nodes = self.first.nodes
        reader = nodes[position].kernel.name if position < len(nodes) else "a result"
        raise SizeError(f"{reader} depends on a free size in a way that cannot be saved")

    def _explain(self, numbers: list[int], position: int) -> Size | None:
        nodes = self.first.nodes
        near = self._free_axes(nodes[position].inputs if position < len(nodes) else ())
        axes = [*near, *(axis for axis, made in self._axes.values() if made < position)]
        products = [*zip(axes), *(c for n in (2, 3) for c in itertools.combinations(axes[:8], n))]
        fits = []
        for product in products:
            sizes = self._sizes(product)
            factor = (max(numbers) - min(numbers)) // (max(sizes) - min(sizes) or 1)
            for signed in (factor, -factor):
                offsets = {n - signed * size for n, size in zip(numbers, sizes, strict=True)}
                if len(offsets) == 1:
                    fits.append(Size(offsets.pop(), signed, product))
        return min(fits, key=lambda size: (size.offset != 0, size.factor != 1), default=None)

    def _free_axes(self, values: Sequence[Value]) -> list[Axis]:
        return [(v, a) for v in values for a, size in enumerate(self.shape_of(v)) if size is None]

    def _sizes(self, axes: Sequence[Axis]) -> tuple[int, ...]:
        columns = [[twin.spec.shape[axis] for twin in self._twins[value]] for value, axis in axes]
        return tuple(map(math.prod, zip(*columns, strict=True)))


def _values_of(sample: Recording) -> list[Value]:
    inner = (value for node in sample.nodes for value in node.inputs + node.outputs)
    return [*sample.inputs, *inner, *sample.outputs]


def _are_equal(a: Any, b: Any) -> bool:
    if isinstance(a, np.ndarray):
        return np.array_equal(a, b, equal_nan=a.dtype.kind == "f")
    return bool(a == b or (a != a and b != b))


def trace_with_free_sizes(
    function: Callable[..., Any],
    inputs: Sequence[PartialSpec],
    rewrite: Rewrite = lambda *_: None,
) -> FreeGraph:
    """Trace `function(*tensors)`. Raises SizeError if a free size cannot stay free."""
    # Different inputs' sizes are taken to be equal only if the function needs them to be.
    kinds = [(_EXTENTS, 1, 1), (_EXTENTS, 0, 1), (_EXTENTS, 0, 0), (_ROUND_EXTENTS, 0, 0)]
    attempts = dict.fromkeys(
        tuple(_sample(inputs, number, batches, *kind) for number in range(len(_COUNTS)))
        for kind in kinds
        for batches in _BATCHES
    )
    for number, samples in enumerate(attempts, 1):
        try:
            recordings = _record_all(function, samples, rewrite)
            break
        except ValueError:
            if number == len(attempts):
                raise
    return FreeGraph(recordings)


def _record_all(
    function: Callable[..., Any], samples: Sequence[Sequence[Spec]], rewrite: Rewrite
) -> list[Recording]:
    first = record(function, samples[0], rewrite, _COUNTS[0])
    finds_things = any(n.kernel.define is None and n.kernel.infer is None for n in first.nodes)
    if samples[0] == samples[1] and not finds_things:
        return [first]
    others = zip(samples[1:], _COUNTS[1:], strict=True)
    return [first, *(record(function, specs, rewrite, count) for specs, count in others)]


def _sample(
    inputs: Sequence[PartialSpec],
    number: int,
    batches: Sequence[int],
    extents: Sequence[int],
    batches_differ: int,
    extents_differ: int,
) -> tuple[Spec, ...]:
    def free_size(position: int, axis: int) -> int:
        if axis == 0:
            return batches[number] + batches_differ * position * (number + 1) ** 2
        return extents[(number + axis) % len(extents)] + extents_differ * position * number**2

    return tuple(
        Spec(tuple(free_size(i, a) if n is None else n for a, n in enumerate(shape)), dtype)
        for i, (shape, dtype) in enumerate(inputs)
    )
