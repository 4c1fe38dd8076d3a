"""Scatters that add: on many threads, and yet with the same result in every run.

A sum of floats depends on its order, and a sum of integers does not. So threads first find the
largest addend of each element, and then add digits that are scaled to it. That also spares WebGPU,
which can add a float atomically only by trying until no other thread got in between.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from pytfjs.backends.gpu.accesses import loads_in, stores_in
from pytfjs.backends.gpu.shader import atomic_max, body_for_every_turn
from pytfjs.compiler.index import Index
from pytfjs.compiler.layout import Buffer
from pytfjs.compiler.nest import Binding, Nest, Step, with_used_slots
from pytfjs.compiler.scalar import INT32_MAX, Scalar, apply, bitcast, cast, load, select
from pytfjs.compiler.statements import Assign, Block, For, If, Slot, Statement, Store, statements_in
from pytfjs.core.shapes import ceil_div

# A loop this short, or one that so many threads run already, is faster as it is.
_SHORT_LOOP, _MANY_THREADS = 256, 8192
# The bits that an int32 sum may fill, and that the digits of an addend keep between them.
_SUM_BITS = 30
# Too many addends leave each digit fewer bits than this, and floats are added as they come.
_NARROWEST_DIGIT = 4
# The layout of a float32.
_FRACTION_BITS, _BIAS = 23, 127
_INFINITY, _NAN, _MINUS_INFINITY = 0x7F800000, 0x7FC00000, -0x00800000


def parallel_scatter(step: Step) -> list[Step]:
    """Steps that do the same. Any step but a scatter of additions stays as it is."""
    nest = _with_loop_as_axis(step.nest)
    step = step._replace(nest=nest)
    stores = stores_in(nest.body)
    if not stores or not all(s.atomic_add and s.target == stores[0].target for s in stores):
        return [step]
    if (
        stores[0].target.dtype != "float32"
        or _has_loops(nest.body)
        or _reads_its_results(nest.body)
    ):
        return [step]
    addends = 1 + sum(_most_at_one_address(nest, store.position[0]) for store in stores)
    digit_bits = min(_SUM_BITS - addends.bit_length(), _SUM_BITS // 2)
    if digit_bits < _NARROWEST_DIGIT:
        return [step]
    return _FixedPointSum(step, stores[0].target, digit_bits).steps()


def _with_loop_as_axis(nest: Nest) -> Nest:
    """A long loop that only adds to elements becomes an axis, whose threads add atomically."""
    match nest.body:
        case (For(counter) as only,) if body := body_for_every_turn(only):
            is_slow = counter.extent > _SHORT_LOOP and nest.size < _MANY_THREADS
            is_atomic = any(store.atomic_add for store in stores_in(body))
            if (is_slow or is_atomic) and all(map(_adds, stores_in(body))):
                added = _with_stores(body, _as_atomic_add)
                if not _has_loops(added) and not _reads_its_results(added):
                    return Nest((*nest.axes[:-1], counter, *nest.axes[-1:]), added, nest.slots)
    return nest


def _adds(store: Store) -> bool:
    if store.atomic_add or store.value.op != "add":
        return store.atomic_add
    before, address = store.value.args[0], store.position[0]
    return before.op == "load" and before.attr == store.target and before.args[1] is address


def _as_atomic_add(store: Store) -> list[Store]:
    addend = store.value if store.atomic_add else store.value.args[1]
    return [store._replace(value=addend, atomic_add=True)]


def _has_loops(block: Block) -> bool:
    return any(isinstance(statement, For) for statement in statements_in(block))


def _reads_its_results(block: Block) -> bool:
    return any(access.slot.is_written for access in loads_in(block))


def _most_at_one_address(nest: Nest, address: Index) -> int:
    """Along an axis that moves the address by a fixed step, no two indices meet."""
    assigned = (s.value for s in statements_in(nest.body) if isinstance(s, Assign))
    behind_locals = {variable for value in assigned for variable in value.variables}
    steady = (axis for axis in nest.axes if address.stride(axis) and axis not in behind_locals)
    return nest.size // max((axis.extent for axis in steady), default=1)


def _with_stores(block: Block, change: Callable[[Store], Sequence[Store]]) -> Block:
    result: list[Statement] = []
    for statement in block:
        if isinstance(statement, If):
            result.append(statement._replace(body=_with_stores(statement.body, change)))
        else:
            result += change(statement) if isinstance(statement, Store) else [statement]
    return tuple(result)


class _FixedPointSum:
    """Each step is the scatter with other stores, so none touches an element that it leaves alone.

    Where threads meet in a plain store, they store the same value.
    """

    def __init__(self, step: Step, target: Slot, digit_bits: int) -> None:
        self._step, self._target, self._bits = step, target, digit_bits
        first, count = len(step.bindings), 1 + ceil_div(_SUM_BITS, digit_bits)
        self._peaks, *self._digits = (Slot(first + n, "int32", True) for n in range(count))
        buffer, offset = step.bindings[target.number]
        words = (Binding(Buffer(buffer.size, "int32", "temporary"), offset) for _ in range(count))
        self._bindings = (*step.bindings, *words)

    def steps(self) -> list[Step]:
        # What an element holds beforehand is its first addend.
        changes: list[Callable[[Store], Sequence[Store]]] = [
            lambda store: self._peak_stores(self._starting(store)),
            self._peak_stores,
            lambda store: self._digit_stores(self._starting(store)),
            self._digit_stores,
            lambda store: [store._replace(value=self._total(store), atomic_add=False)],
        ]
        return list(map(self._step_with, changes))

    def _step_with(self, change: Callable[[Store], Sequence[Store]]) -> Step:
        axes, body, _ = self._step.nest
        nest, numbers = with_used_slots(axes, _with_stores(body, change))
        return self._step._replace(nest=nest, bindings=tuple(self._bindings[n] for n in numbers))

    def _starting(self, store: Store) -> Store:
        return store._replace(value=_read(self._target, store), atomic_add=False)

    def _peak_stores(self, store: Store) -> list[Store]:
        """As integers, the bits of magnitudes have the order of their values, with NaN last."""
        magnitude = bitcast(store.value, "int32") & INT32_MAX
        value = atomic_max(magnitude) if store.atomic_add else magnitude
        return [store._replace(target=self._peaks, value=value)]

    def _unit(self, peak: Scalar) -> Scalar:
        """The exponent of the first digit's unit. Both it and its inverse are normal floats."""
        exponent = (peak >> _FRACTION_BITS) - _BIAS + 1
        return apply("max", exponent - self._bits, 1 - _BIAS)

    def _digit_stores(self, store: Store) -> list[Store]:
        peak, bits = _read(self._peaks, store), bitcast(store.value, "int32")
        rest, stores = store.value * _power_of_two(-self._unit(peak)), []
        # Beside an infinity no digit matters, so the first two count those of each sign.
        infinities = iter([bits == _INFINITY, bits == _MINUS_INFINITY])
        for slot in self._digits:
            digit = apply("rint", rest)
            rest = (rest - digit) * 2.0**self._bits
            value = select(peak < _INFINITY, cast(digit, "int32"), next(infinities, 0))
            stores.append(store._replace(target=slot, value=value))
        return stores

    def _total(self, store: Store) -> Scalar:
        peak, sums = _read(self._peaks, store), [_read(slot, store) for slot in self._digits]
        total = cast(sums[-1], "float32")
        for digits in reversed(sums[:-1]):
            total = cast(digits, "float32") + total * 2.0**-self._bits
        rises, falls = sums[0] > 0, sums[1] > 0
        infinity = select(rises, _INFINITY, _MINUS_INFINITY)
        special = bitcast(select((peak > _INFINITY) | (rises & falls), _NAN, infinity), "float32")
        return select(peak < _INFINITY, total * _power_of_two(self._unit(peak)), special)


def _read(slot: Slot, store: Store) -> Scalar:
    """The slot's element at the place of a store."""
    return load(slot._replace(is_written=False), store.position, store.guard)


def _power_of_two(exponent: Scalar) -> Scalar:
    return bitcast((exponent + _BIAS) << _FRACTION_BITS, "float32")
