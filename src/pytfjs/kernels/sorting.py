"""Top-k, which is a sort of as few elements as it can be."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pytfjs.compiler.language import (
    Array,
    Index,
    IndexLike,
    Program,
    Scalar,
    as_scalar,
    bitcast,
    cast,
    clamped_index,
    compute,
    elementwise,
    filled,
    join,
    least,
    max_over,
    reshaped,
    select,
    sum_over,
)
from pytfjs.compiler.scalar import INT32_MAX, INT32_MIN
from pytfjs.compiler.transcendental import INFINITY_BITS, magnitude_bits
from pytfjs.core.dtypes import HostArray
from pytfjs.core.registry import Attrs
from pytfjs.core.shapes import Spec, ceil_div, round_up
from pytfjs.kernels.checks import require_real
from pytfjs.kernels.registration import kernel
from pytfjs.kernels.searching import count_leading

# Up to here, comparing every pair, in vectors and without branches, beats sorting.
_LONGEST_COUNTED = 2048
# Longer rows are merged from runs of this length.
_FIRST_RUN = 128
# One thread merges so many entries in a row. It divides the above.
_STRETCH = 64
_BLOCK = 16
# Past this, packing keys for NumPy's vector sort beats its stable one.
_LONGEST_STABLE_SORT = 512
_LONGEST_PARTITIONED = 2**13


class _Entries(NamedTuple):
    """Rows of integer keys, each with a distinct id. Among equal keys the lower id goes first."""

    keys: Array
    ids: Array

    def beats(self, row: Index, first: IndexLike, second: IndexLike) -> Scalar:
        ahead, behind = self.keys[row, first], self.keys[row, second]
        is_earlier = self.ids[row, first] < self.ids[row, second]
        return (ahead > behind) | ((ahead == behind) & is_earlier)

    def padded(self, length: int) -> _Entries:
        """With entries that lose to all the others."""
        shape = (self.keys.shape[0], length)
        keys = compute(shape, lambda row, i: self.keys.get(row, i, outside=INT32_MIN))
        ids = compute(shape, lambda row, i: self.ids.get(row, i, outside=INT32_MAX - i))
        return _Entries(keys, ids)

    def stored(self, program: Program, row: Index, source: Index, place: Index, kept: int) -> None:
        """Have a program put an entry into new rows of `kept` entries, if its place is in them."""
        for part in self:
            output = program.output((part.shape[0], kept), "int32")
            program.store(output, (row, place), part[row, source])


def _sorted_runs(entries: _Entries, run: int, kept: int) -> _Entries:
    """An entry's place in its run is the number of those that beat it."""
    rows, length = entries.keys.shape

    def beaten_by(row: Index, number: Index, step: Index) -> Scalar:
        start = number * run
        return sum_over(run, lambda other: entries.beats(row, start + other, start + step))

    places = compute((rows, length // run, run), beaten_by)
    program = Program(places.shape)
    row, number, step = program.index
    place = clamped_index(places[program.index], 0, run - 1)
    entries.stored(program, row, number * run + step, number * run + place, kept)
    return _Entries(*program.finish())


def _merged_runs(entries: _Entries, run: int, kept: int) -> _Entries:
    """Each stretch of the result finds where it starts in both runs, and goes on from there."""
    rows, length = entries.keys.shape
    program = Program((rows, ceil_div(kept, _STRETCH)))
    row, stretch = program.index
    start = stretch * _STRETCH
    first = stretch // (2 * run // _STRETCH) * 2 * run
    middle, end = first + run, least(first + 2 * run, length)

    def left_wins(left: Index, right: Index) -> Scalar:
        return (left < middle) & ((right >= end) | entries.beats(row, left, right))

    from_left = count_leading(
        run, lambda i: (first + i < start) & left_wins(first + i, start + run - 1 - i)
    )
    taken = program.local(from_left)
    with program.loop(_STRETCH) as step:
        count = clamped_index(taken, 0, run)
        left, right = first + count, start + step + run - count
        wins = program.local(cast(left_wins(left, right), "int32"))
        # A `select` may become a branch, which would be mispredicted half of the time.
        source = clamped_index(wins * (left - right) + right, 0, length - 1)
        entries.stored(program, row, source, start + step, kept)
        program.assign(taken, taken + wins)
    return _Entries(*program.finish())


def _first_of(entries: _Entries, k: int) -> Array:
    """The ids of the first k entries of each row, by sorting all of them."""
    length = entries.keys.shape[1]
    if length <= _LONGEST_COUNTED:
        return _sorted_runs(entries, length, k).ids
    length, run = round_up(length, _FIRST_RUN), _FIRST_RUN
    entries = _sorted_runs(entries.padded(length), run, length)
    while run < length:
        entries = _merged_runs(entries, run, k if 2 * run >= length else length)
        run *= 2
    return entries.ids


def _greatest_positions(x: Array, k: int) -> Array:
    """The k greatest lie in the k blocks with the greatest peaks, so only those are sorted."""
    rows, size = x.shape
    block = _BLOCK if k <= _LONGEST_COUNTED // _BLOCK else _BLOCK // 4
    if size < 2 * k * block:
        positions = compute(x.shape, lambda _, i: as_scalar(i))
        return _first_of(_Entries(elementwise(_key_of, x), positions), k)

    def peaks(start: int, blocks: int, length: int) -> Array:
        return compute(
            (rows, blocks),
            lambda row, n: max_over(length, lambda i: _key_of(x[row, start + n * block + i])),
        )

    whole, rest = divmod(size, block)
    every_peak = join([peaks(0, whole, block), peaks(whole * block, min(rest, 1), rest)], 1)
    best = _greatest_positions(every_peak, k)

    def position(row: Index, rank: Index, step: Index) -> Index:
        return clamped_index(best[row, rank], 0, every_peak.shape[1] - 1) * block + step

    def key(row: Index, rank: Index, step: Index) -> Scalar:
        place = position(row, rank, step)
        return select(place < size, _key_of(x.get(row, place)), INT32_MIN)

    keys = compute((rows, k, block), key)
    ids = compute((rows, k, block), lambda *index: as_scalar(position(*index)))
    return _first_of(_Entries(*(reshaped(part, (rows, k * block)) for part in (keys, ids))), k)


def _key_of(value: Scalar) -> Scalar:
    """An integer that has the value's order, in which NaN is the least."""
    if value.dtype != "float32":
        return cast(value, "int32")
    size = magnitude_bits(value)
    return select(size > INFINITY_BITS, INT32_MIN, select(bitcast(value, "int32") < 0, -size, size))


def _falling_keys(x: HostArray) -> HostArray:
    """NumPy sorts upwards, with NaN last. Negating the least int32 would overflow."""
    return -x if x.dtype == np.float32 else ~x


def falling_order_in_numpy(x: HostArray) -> HostArray:
    """The positions along the last axis, from the greatest element on. Ties stay in order."""
    if x.size <= _LONGEST_STABLE_SORT:
        return _falling_keys(x).argsort(kind="stable")
    keys = x
    if x.dtype == np.float32:
        keys = np.where(np.isnan(x), INT32_MIN, abs(x).view(np.int32) * np.where(x < 0, -1, 1))
    # With the position in its low half, a key needs no stable sort, and only that one is slow.
    return np.sort(~keys.astype(np.int64) << 32 | np.arange(x.shape[-1])).astype(np.int32)


def _suits_numpy(inputs: Sequence[Spec], outputs: Sequence[Spec], _attrs: Attrs) -> bool:
    """One row that is too short to repay compiling, or much of long rows."""
    size, length = inputs[0].size, inputs[0].shape[-1]
    is_full_sort = length > _LONGEST_COUNTED and _BLOCK * outputs[0].size > size
    return is_full_sort or size == length <= _LONGEST_PARTITIONED


def _top_k_in_numpy(x: HostArray, k: int = 1, sorted: bool = True) -> tuple[HostArray, HostArray]:
    if not sorted and k == x.shape[-1]:
        return x, np.broadcast_to(np.arange(k), x.shape)
    is_one_row = x.size == x.shape[-1]
    if is_one_row and x.size > max(2 * k, _LONGEST_STABLE_SORT):
        keys = _falling_keys(x.ravel())
        candidates = np.flatnonzero(~(keys > np.partition(keys, k)[k]))
        best = candidates[falling_order_in_numpy(x.take(candidates))[:k]]
        positions = best.reshape(*x.shape[:-1], k)
    else:
        positions = falling_order_in_numpy(x)[..., :k]
    return x.take(positions) if is_one_row else np.take_along_axis(x, positions, -1), positions


@kernel("TopK", _top_k_in_numpy, prefers_numpy=_suits_numpy)
def top_k(x: Array, *, k: int = 1, sorted: bool = True) -> tuple[Array, Array]:
    require_real("x", x)
    if not x.rank or not 0 <= k <= x.shape[-1]:
        raise ValueError(f"k must be from 0 to the last size of shape {list(x.shape)}, got {k}")
    *batch, size = x.shape
    if not x.size or not k:
        return filled((*batch, k), 0, x.dtype), filled((*batch, k), 0, "int32")
    if not sorted and k == size:
        return x, compute(x.shape, lambda *index: as_scalar(index[-1]))
    rows = reshaped(x, (math.prod(batch), size))
    positions = reshaped(_greatest_positions(rows, k), (*batch, k))
    values = compute(
        positions.shape, lambda *i: x[(*i[:-1], clamped_index(positions[i], 0, size - 1))]
    )
    return values, positions
