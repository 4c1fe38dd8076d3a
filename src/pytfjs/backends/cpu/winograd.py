"""Winograd's convolution: transform tiles of the input, multiply, and transform back.

A tile of `m` outputs along an axis with `r` taps needs `m + r - 1` products instead of `m * r`.
The transforms evaluate and interpolate polynomials at 0, at pairs of opposite points, and at
infinity. Each pair shares its sums, and the points are exact in binary.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from pytfjs.backends.cpu.table import NOT_FINITE
from pytfjs.compiler.arrays import Alias, Array, Formula
from pytfjs.compiler.folding import lone_contraction
from pytfjs.compiler.fusion import guarded, with_guarded_reads
from pytfjs.compiler.index import Index, as_index
from pytfjs.compiler.language import compute, dot_over, fma, is_nan
from pytfjs.compiler.program import Program
from pytfjs.compiler.reductions import steps_of
from pytfjs.compiler.scalar import Scalar, checked
from pytfjs.compiler.statements import local
from pytfjs.compiler.terms import Substitution, replaced
from pytfjs.compiler.windows import slide_along
from pytfjs.core.shapes import MAX_ELEMENTS, ceil_div

# By the number of products along an axis. These points gave the smallest rounding errors.
_POSITIVE_POINTS = {4: (1.0,), 6: (0.625, 1.5), 8: (0.5, 1.0, 2.0)}
# Errors multiply between axes, so eight products are for windows along one axis only.
_MAX_PRODUCTS_2D = 6
_FLOPS_PER_CYCLE_AND_LANE = 2
# What a transform costs for each vector that it reads or writes, and reading cold weights by byte.
_TRANSFORM_CYCLES, _WEIGHT_CYCLES = 3.5, 0.1
# Transformed weights are larger. Past a megabyte more, only a layer that gains much is worth that.
_FREE_GROWTH_BYTES, _GROWTH_CYCLES = 2**20, 0.5
_WORTHWHILE = 0.8


class _Axis(NamedTuple):
    """One spatial axis. Without a window, tiles are single elements and nothing is transformed."""

    axis: Index
    counter: Index | None
    products: int

    @property
    def taps(self) -> int:
        return 1 if self.counter is None else self.counter.extent

    @property
    def outputs(self) -> int:
        return self.products - self.taps + 1

    @property
    def tiles(self) -> int:
        return ceil_div(self.axis.extent, self.outputs)

    @property
    def points(self) -> list[float]:
        return [0.0, *(sign * p for p in _POSITIVE_POINTS[self.products] for sign in (1, -1))]

    def transform_input(self, values: Sequence[Scalar]) -> list[Scalar]:
        points = self.points
        others = [[q for q in points if q != p] for p in points]
        return [
            _even_plus_odd(np.poly(roots).tolist()[::-1], values) for roots in [*others, points]
        ]

    def transform_filter(self, values: Sequence[Scalar]) -> list[Scalar]:
        points = self.points
        sizes = [math.prod(p - q for q in points if q != p) for p in points]
        rows = [
            [p**k / size for k in range(self.taps)] for p, size in zip(points, sizes, strict=True)
        ]
        return [*(_combination(row, values) for row in rows), values[-1]]

    def transform_output(self, values: Sequence[Scalar]) -> list[Scalar]:
        pairs = list(zip(values[1:-1:2], values[2:-1:2], strict=True))
        results = []
        for power in range(self.outputs):
            parts = [plus - minus if power % 2 else plus + minus for plus, minus in pairs]
            ends = [float(power == 0), float(power == self.outputs - 1)]
            factors = [p**power for p in _POSITIVE_POINTS[self.products]]
            results.append(_combination([*ends, *factors], [values[0], values[-1], *parts]))
        return results


def _combination(factors: Sequence[float], values: Sequence[Scalar]) -> Scalar:
    terms = [(float(f), value) for f, value in zip(factors, values, strict=False) if f]
    (factor, first), *rest = sorted(terms, key=lambda term: term[0] != 1)
    total = first * factor
    for factor, value in rest:
        total = total + value if factor == 1 else fma(value, factor, total)
    return total


def _even_plus_odd(factors: Sequence[float], values: Sequence[Scalar]) -> Scalar:
    """The rows of opposite points differ in the sign of one half, so both share the halves."""
    even, odd = factors[0::2], factors[1::2]
    if not any(even) or not any(odd):
        return _combination(factors, values)
    lead = next(factor for factor in reversed(odd) if factor)
    half = _combination([factor / lead for factor in odd], values[1::2])
    return fma(half, float(lead), _combination(even, values[0::2]))


def _transformed(
    tile: Sequence[Sequence[Scalar]],
    rows: _Axis,
    columns: _Axis,
    transform: Callable[..., list[Scalar]],
) -> list[list[Scalar]]:
    def along(axis: _Axis, values: Sequence[Scalar]) -> list[Scalar]:
        return list(values) if axis.counter is None else transform(axis, values)

    down = [along(rows, column) for column in zip(*tile, strict=True)]
    return [along(columns, row) for row in zip(*down, strict=True)]


def use_winograd(array: Array, lanes: int) -> None:
    """Rewrite a convolution with stride 1 and constant weights, if that is clearly faster."""
    contraction = lone_contraction(array)
    if contraction is None or array.rank != 4 or array.loops:
        return
    assert isinstance(array.recipe, Formula)
    _, row, column, output = array.recipe.axes
    values, weights = contraction.args
    *counters, channel = contraction.attr.over
    slides = [slide_along(axis, values, counters) for axis in (row, column)]
    windows = [slide.counter if slide and slide.stride == 1 else None for slide in slides]
    is_convolution = (
        len(counters) == sum(counter is not None for counter in windows) > 0
        and weights.variables == {*counters, channel, output}
        and output not in values.variables
    )
    if not is_convolution or min(channel.extent, output.extent) < lanes:
        return
    if array.size // output.extent * max(channel.extent, output.extent) > MAX_ELEMENTS // 16:
        return  # the transformed arrays could pass the limit
    most = _MAX_PRODUCTS_2D if len(counters) == 2 else max(_POSITIVE_POINTS)
    options = [
        [_Axis(axis, None, 1)]
        if counter is None
        else [_Axis(axis, counter, n) for n in _POSITIVE_POINTS if counter.extent < n <= most]
        for axis, counter in zip((row, column), windows, strict=True)
    ]
    cost = partial(_cycles, array.shape[0], channel.extent, output.extent, lanes)
    best = min(itertools.product(*options), key=cost, default=None)
    steps = steps_of(contraction)
    direct = array.size * steps / (_FLOPS_PER_CYCLE_AND_LANE * lanes)
    if best and cost(best) < _WORTHWHILE * (direct + 4 * steps * output.extent * _WEIGHT_CYCLES):
        array.recipe = Alias(_convolution(array, array.recipe, contraction, *best))


def _cycles(images: int, channels: int, outputs: int, lanes: int, axes: Sequence[_Axis]) -> float:
    products = math.prod(axis.products for axis in axes)
    tiles = images * math.prod(axis.tiles for axis in axes)
    multiplying = channels * outputs / _FLOPS_PER_CYCLE_AND_LANE
    each = (multiplying + (channels + outputs) * _TRANSFORM_CYCLES) / lanes
    growth = 4 * channels * outputs * (products - math.prod(axis.taps for axis in axes))
    memory = max(growth - _FREE_GROWTH_BYTES, 0) * _GROWTH_CYCLES
    return products * (tiles * each + 4 * channels * outputs * _WEIGHT_CYCLES) + memory


def _at(term: Scalar, places: Iterable[tuple[Index | None, Index | int]]) -> Scalar:
    values = {old: as_index(new) for old, new in places if old is not None and old.op == "var"}
    return Substitution(values)(term)


def _convolution(
    array: Array, recipe: Formula, contraction: Scalar, rows: _Axis, columns: _Axis
) -> Array:
    image, _, _, output = recipe.axes
    values, weights = contraction.args
    channel = contraction.attr.over[-1]
    tiles, products = (array.shape[0], rows.tiles, columns.tiles), rows.products * columns.products

    filters = Program((channel.extent, output.extent))
    c, o = filters.index
    spread_filter = filters.output((products, *filters.grid), "float32")
    window = [
        [
            _at(weights, [(rows.counter, i), (columns.counter, j), (channel, c), (output, o)])
            for j in range(columns.taps)
        ]
        for i in range(rows.taps)
    ]
    for product, value in enumerate(
        itertools.chain(*_transformed(window, rows, columns, _Axis.transform_filter))
    ):
        filters.store(spread_filter, (product, c, o), value)
    filters.finish()

    inputs = Program((*tiles, channel.extent))
    n, y, x, c = inputs.index

    def pixel(i: Index, j: Index) -> Scalar:
        places = [(image, n), (rows.axis, i), (columns.axis, j), (channel, c)]
        value = _at(values, [*places, (rows.counter, 0), (columns.counter, 0)])
        inside = (i < rows.axis.extent + rows.taps - 1) & (
            j < columns.axis.extent + columns.taps - 1
        )
        return guarded(value, inside)

    spread = inputs.output((*tiles, products, channel.extent), "float32")
    patch = [
        [pixel(y * rows.outputs + i, x * columns.outputs + j) for j in range(columns.products)]
        for i in range(rows.products)
    ]
    for product, value in enumerate(
        itertools.chain(*_transformed(patch, rows, columns, _Axis.transform_input))
    ):
        inputs.store(spread, (n, y, x, product, c), value)
    inputs.finish()

    def multiplied(n: Index, y: Index, x: Index, p: Index, o: Index) -> Scalar:
        return dot_over(channel.extent, lambda c: (spread[n, y, x, p, c], spread_filter[p, c, o]))

    sums = compute((*tiles, products, output.extent), multiplied)
    return _gathered(array, recipe, contraction, sums, rows, columns)


def _gathered(
    array: Array,
    recipe: Formula,
    contraction: Scalar,
    sums: Array,
    rows: _Axis,
    columns: _Axis,
) -> Array:
    """Transform each tile back, and finish its elements as the original formula does."""
    program = Program((*sums.shape[:3], sums.shape[4]))
    n, y, x, o = program.index
    result = program.output(array.shape, array.dtype)
    patch = [
        [sums[n, y, x, i * columns.products + j, o] for j in range(columns.products)]
        for i in range(rows.products)
    ]
    tile = _transformed(patch, rows, columns, _Axis.transform_output)
    # Every input of a tile reaches one of its corners.
    corners = tile[0][0] + tile[0][-1] + (tile[-1][0] + tile[-1][-1])
    tile[-1][-1] = checked(is_nan(corners - corners), tile[-1][-1], NOT_FINITE)
    hole = local("float32")
    finish = replaced({contraction: hole})(recipe.body)
    for i, j in itertools.product(range(rows.outputs), range(columns.outputs)):
        index = (n, y * rows.outputs + i, x * columns.outputs + j, o)
        rest = with_guarded_reads(
            _at(finish, zip(recipe.axes, index, strict=True)), result.contains(index)
        )
        program.store(result, index, Substitution({hole: tile[i][j]})(rest))
    return program.finish()[0]
