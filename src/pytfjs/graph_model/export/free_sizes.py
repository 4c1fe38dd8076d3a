"""A function's graph with some sizes left free, such as the batch.

Tracing knows only plain numbers. So the function is traced for several samples of the free sizes,
and each number that differs between the traces is explained by the size of some tensor.
"""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from pytfjs.core.dtypes import HostArray
from pytfjs.core.graph import Node, Value
from pytfjs.engine.dispatch import execute
from pytfjs.graph_model.attributes import fits
from pytfjs.graph_model.export.recording import Recording, is_stand_in

Axis: TypeAlias = tuple[Value, int]

# Constants up to this size are worth neither a node that computes them nor more than one copy.
FEW_ELEMENTS = 16
# A size may be the product of two or three of so many axes.
_AXES_IN_PRODUCTS = 8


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
        if len({sample.wiring() for sample in samples}) > 1:
            raise SizeError("the function runs other ops for other sizes, as a loop or branch does")
        places = zip(*(sample.values() for sample in samples), strict=True)
        self._twins = {twins[0]: twins for twins in places}
        # For each way in which a size varies: the first axis that does, and its node's position.
        self._axes: dict[tuple[int, ...], tuple[Axis, int]] = {}
        made = [self.first.inputs, *(node.outputs for node in self.first.nodes)]
        for position, values in enumerate(made, -1):
            for axis in self.free_axes(values):
                self._axes.setdefault(self._sizes([axis]), (axis, position))

    def folded(self) -> FreeGraph:
        """With the results of the nodes that always give the same, unless that adds data."""
        samples = [
            dataclasses.replace(sample, nodes=[], constants=dict(sample.constants))
            for sample in self.samples
        ]
        steady = {value for value in self.first.constants if self._is_steady(value)}
        for twins in self.nodes():
            node, results = twins[0], None
            is_steady = steady.issuperset(node.inputs) and all(n.attrs == node.attrs for n in twins)
            if is_steady and _is_worth_folding(node):
                inputs = [samples[0].constants[value] for value in node.inputs]
                results = execute(node.kernel, inputs, node.attrs)
                steady.update(node.outputs)
            for sample, twin in zip(samples, twins, strict=True):
                if results is None:
                    sample.nodes.append(twin)
                else:
                    sample.constants.update(zip(twin.outputs, results, strict=True))
        return FreeGraph(samples)

    def _lines_up_with(self, trace: Recording) -> bool:
        """Whether a trace for further sizes has the same ops, and the same fixed sizes."""
        pairs = zip(self.first.values(), trace.values(), strict=True)
        return trace.wiring() == self.first.wiring() and all(
            fits(other.spec.shape, self.shape_of(value)) for value, other in pairs
        )

    def covering(self, trace: Recording) -> FreeGraph | None:
        """This graph if it holds for that trace too, or else one with other formulas that does."""
        if not self._lines_up_with(trace):
            return None
        if self._formulas_hold_for(trace):
            return self
        wider = FreeGraph([*self.samples, trace])
        with contextlib.suppress(SizeError):
            if wider._formulas.keys() >= self._formulas.keys():
                return wider
        return None

    def _formulas_hold_for(self, trace: Recording) -> bool:
        twin = dict(zip(self.first.values(), trace.values(), strict=True))
        for place, formula in self._formulas.items():
            if isinstance(place, Value):
                actual = np.asarray(trace.constants[twin[place]])
            else:
                position, name = place
                actual = trace.nodes[position].attrs[name]
            if not _agrees(formula, actual, twin):
                return False
        return True

    @cached_property
    def _formulas(self) -> dict[Value | tuple[int, str], Any]:
        """For each constant, and for each attribute by its node's position and its name."""
        formulas: dict[Value | tuple[int, str], Any] = {}
        readers = [*(node.inputs for node in self.first.nodes), self.first.outputs]
        for position, values in enumerate(readers):
            for value in values:
                if value in self.first.constants and value not in formulas:
                    formulas[value] = self.constant(value, position)
        for position, node in enumerate(self.first.nodes):
            for name in node.attrs:
                # Without a formula, either it cannot be saved or it is not needed, as in a Reshape.
                with contextlib.suppress(SizeError):
                    formulas[position, name] = self.attribute(position, name)
        return formulas

    def _is_steady(self, value: Value) -> bool:
        first, *others = self._constant_samples(value)
        return all(_are_equal(x, first) for x in others)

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

    def attribute(self, position: int, name: str) -> Any:
        """That of the node at that position, with a Size for each number that varies."""
        return self.generalize([s.nodes[position].attrs[name] for s in self.samples], position)

    def generalize(self, samples: Sequence[Any], position: int) -> Any:
        """One number, or array or nested tuples of them, from what each trace has for a node."""
        first = samples[0]
        if all(_are_equal(sample, first) for sample in samples):
            return first
        if isinstance(first, np.ndarray) and len({sample.shape for sample in samples}) == 1:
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
        near = self.free_axes(nodes[position].inputs if position < len(nodes) else ())
        axes = [*near, *(axis for axis, made in self._axes.values() if made < position)]
        nearest = axes[:_AXES_IN_PRODUCTS]
        products: list[tuple[Axis, ...]] = [(axis,) for axis in axes]
        products += [*itertools.combinations(nearest, 2), *itertools.combinations(nearest, 3)]
        found = []
        for product in products:
            sizes = self._sizes(product)
            factor = (max(numbers) - min(numbers)) // (max(sizes) - min(sizes) or 1)
            for signed in (factor, -factor):
                offsets = {n - signed * size for n, size in zip(numbers, sizes, strict=True)}
                if len(offsets) == 1:
                    found.append(Size(offsets.pop(), signed, product))
        return min(found, key=lambda size: (size.offset != 0, size.factor != 1), default=None)

    def free_axes(self, values: Sequence[Value]) -> list[Axis]:
        return [(v, a) for v in values for a, size in enumerate(self.shape_of(v)) if size is None]

    def _sizes(self, axes: Sequence[Axis]) -> tuple[int, ...]:
        columns = [[twin.spec.shape[axis] for twin in self._twins[value]] for value, axis in axes]
        return tuple(map(math.prod, zip(*columns, strict=True)))


def _is_worth_folding(node: Node) -> bool:
    taken, given = (sum(v.spec.size for v in values) for values in (node.inputs, node.outputs))
    return given <= max(taken, FEW_ELEMENTS) and not is_stand_in(node.kernel)


def _are_equal(a: Any, b: Any) -> bool:
    if isinstance(a, np.ndarray):
        return _are_views_alike(a, b) or np.array_equal(a, b, equal_nan=a.dtype.kind == "f")
    return bool(a == b or (a != a and b != b))


def _are_views_alike(a: HostArray, b: HostArray) -> bool:
    """It spares comparing each weight with itself, for each trace."""
    return a.__array_interface__ == b.__array_interface__


def _agrees(formula: Any, actual: Any, twin: Mapping[Value, Value]) -> bool:
    """`twin` leads from the values in the formula to those of the trace that `actual` is from."""
    if isinstance(formula, Size):
        sizes = (twin[value].spec.shape[axis] for value, axis in formula.axes)
        return bool(actual == formula.offset + formula.factor * math.prod(sizes))
    if not has_size(formula):
        return _are_equal(formula, actual)
    if not isinstance(actual, tuple | list | np.ndarray) or len(actual) != len(formula):
        return False
    return all(_agrees(part, item, twin) for part, item in zip(formula, actual, strict=True))


def has_size(formula: Any) -> bool:
    if isinstance(formula, list | tuple):
        return any(map(has_size, formula))
    return isinstance(formula, Size)
