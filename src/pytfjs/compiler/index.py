"""Positions in arrays: integer sums of loop variables, simplified by their known ranges.

An `Index` is one of these:

- `var`: a loop variable;
- `sum`: a constant plus multiples of the other kinds, which are its atoms;
- `div`, `mod`: the floor quotient and remainder by a positive constant;
- `min`, `max`, `mul` of two indices;
- `dynamic`: an int32 scalar that is known to lie in a range.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, TypeAlias

from pytfjs.compiler import scalar
from pytfjs.compiler.terms import Term, intern, named_variable
from pytfjs.core.shapes import Shape

_serial_numbers = itertools.count()


class Index(Term):
    __slots__ = ("high", "low", "serial")

    def __init__(self, op: str, args: tuple[Any, ...], attr: Any, low: int, high: int) -> None:
        super().__init__(op, args, attr)
        self.low, self.high = low, high  # both included
        self.serial = next(_serial_numbers)
        if op == "var":
            self.variables = frozenset([self])

    @property
    def extent(self) -> int:
        return self.high - self.low + 1

    @property
    def offset(self) -> int:
        """The constant part."""
        return int(self.attr[1]) if self.op == "sum" else 0

    @property
    def multiples(self) -> Iterable[tuple[Index, int]]:
        """Each atom with its coefficient."""
        return zip(self.args, self.attr[0], strict=True) if self.op == "sum" else ((self, 1),)

    @property
    def is_constant(self) -> bool:
        return self.op == "sum" and not self.args

    def stride(self, variable: Index) -> int | None:
        """How much one step of a variable adds; None if that is not the same for every step."""
        found = 0
        for atom, coefficient in self.multiples:
            if atom is variable:
                found = coefficient
            elif variable in atom.variables:
                return None
        return found

    def with_args(self, args: tuple[Any, ...]) -> Index:
        match self.op:
            case "sum":
                return linear(zip(args, self.attr[0], strict=True), self.attr[1])
            case "div":
                return _divide(args[0], self.attr)
            case "mod":
                return _remainder(args[0], self.attr)
            case "min":
                return least(*args)
            case "max":
                return greatest(*args)
            case "mul":
                return _product(*args)
        return dynamic(args[0], self.low, self.high)

    def __add__(self, other: IndexLike) -> Index:
        if isinstance(other, Index):
            return linear(((self, 1), (other, 1)))
        return linear(((self, 1),), _whole(other)) if other else self

    def __sub__(self, other: IndexLike) -> Index:
        return linear(((self, 1), (as_index(other), -1)))

    def __rsub__(self, other: int) -> Index:
        return linear(((self, -1),), _whole(other))

    def __neg__(self) -> Index:
        return linear(((self, -1),))

    def __mul__(self, other: IndexLike) -> Index:
        if isinstance(other, Index):
            return _product(self, other)
        return linear(((self, _whole(other)),))

    def __floordiv__(self, divisor: int) -> Index:
        return _divide(self, divisor)

    def __mod__(self, divisor: int) -> Index:
        return _remainder(self, divisor)

    def __ge__(self, other: IndexLike) -> scalar.Scalar:
        return scalar.not_negative(self - other)

    def __gt__(self, other: IndexLike) -> scalar.Scalar:
        return self >= other + 1

    def __le__(self, other: IndexLike) -> scalar.Scalar:
        return scalar.not_negative(other - self)

    def __lt__(self, other: IndexLike) -> scalar.Scalar:
        return self <= other - 1

    def __eq__(self, other: IndexLike) -> scalar.Scalar:  # type: ignore[override]
        return (self >= other) & (self <= other)

    def __ne__(self, other: IndexLike) -> scalar.Scalar:  # type: ignore[override]
        return ~(self == other)

    __radd__ = __add__
    __rmul__ = __mul__
    __hash__ = object.__hash__


IndexLike: TypeAlias = Index | int


def _whole(number: int) -> int:
    if not hasattr(number, "__index__"):
        raise TypeError(f"an index combines with integers only, got {number!r}: use `as_scalar`")
    return int(number)


def as_index(value: IndexLike) -> Index:
    if isinstance(value, Index):
        return value
    number = _whole(value)
    return intern(Index, "sum", (), ((), number), number, number)


def variable(extent: int, name: Hashable = None, start: int = 0) -> Index:
    """A variable over `extent` values: a new one, or the one with this name and range."""
    if name is None:
        return Index("var", (), next(_serial_numbers), start, start + extent - 1)
    return named_variable(Index, "var", name, start, start + extent - 1)


def axes_of(shape: Shape) -> tuple[Index, ...]:
    """An index over a shape. Arrays of one shape share it, so most fusion substitutes nothing."""
    return tuple(
        variable(size, ("axis", axis)) if size > 1 else as_index(0)
        for axis, size in enumerate(shape)
    )


def linear(multiples: Iterable[tuple[Index, int]], offset: int = 0) -> Index:
    """`offset` plus each index times its coefficient."""
    totals: dict[Index, int] = {}
    for index, factor in multiples:
        if index.op == "sum":
            offset += factor * index.attr[1]
            for atom, coefficient in zip(index.args, index.attr[0], strict=True):
                totals[atom] = totals.get(atom, 0) + factor * coefficient
        else:
            totals[index] = totals.get(index, 0) + factor
    atoms = [atom for atom, coefficient in totals.items() if coefficient]
    if len(atoms) == 1 and not offset and totals[atoms[0]] == 1:
        return atoms[0]
    atoms.sort(key=lambda atom: atom.serial)
    coefficients = tuple([totals[atom] for atom in atoms])
    low = high = offset
    for atom, coefficient in zip(atoms, coefficients, strict=True):
        low += coefficient * (atom.low if coefficient > 0 else atom.high)
        high += coefficient * (atom.high if coefficient > 0 else atom.low)
    return intern(Index, "sum", tuple(atoms), (coefficients, offset), low, high)


def _split(index: Index, divisor: int) -> tuple[Index, Index]:
    """`whole` and `rest` such that `index` is `whole * divisor + rest`."""
    if divisor < 1:
        raise ValueError(f"an index needs a positive divisor, got {divisor}")
    multiples = list(index.multiples)
    whole = linear((atom, c // divisor) for atom, c in multiples if c % divisor == 0)
    rest = linear(((atom, c) for atom, c in multiples if c % divisor), index.offset)
    if rest.extent > 2**31:
        raise ValueError("a position within the kernel would not fit int32")
    carried = rest.low // divisor
    return whole + carried, rest - carried * divisor


def _divide(index: Index, divisor: int) -> Index:
    whole, rest = _split(index, divisor)
    if rest.high < divisor:
        return whole
    # Small terms that cannot carry into the quotient drop out: (8 * i + lane) // 16 is i // 2.
    for _, coefficient in rest.multiples:
        factor = math.gcd(coefficient, divisor)
        if factor > 1:
            coarse, fine = _split(rest, factor)
            if fine.high < factor:
                return whole + _divide(coarse, divisor // factor)
    return whole + intern(Index, "div", (rest,), divisor, 0, rest.high // divisor)


def _remainder(index: Index, divisor: int) -> Index:
    _, rest = _split(index, divisor)
    return rest if rest.high < divisor else intern(Index, "mod", (rest,), divisor, 0, divisor - 1)


def _product(a: Index, b: Index) -> Index:
    if a.is_constant or b.is_constant:
        return b * a.offset if a.is_constant else a * b.offset
    corners = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
    return intern(Index, "mul", (a, b), None, min(corners), max(corners))


def least(first: IndexLike, second: IndexLike) -> Index:
    a, b = as_index(first), as_index(second)
    gap = a - b
    if gap.high <= 0 or gap.low >= 0:
        return a if gap.high <= 0 else b
    return intern(Index, "min", (a, b), None, min(a.low, b.low), min(a.high, b.high))


def greatest(first: IndexLike, second: IndexLike) -> Index:
    a, b = as_index(first), as_index(second)
    gap = a - b
    if gap.high <= 0 or gap.low >= 0:
        return b if gap.high <= 0 else a
    return intern(Index, "max", (a, b), None, max(a.low, b.low), max(a.high, b.high))


def clamp(index: IndexLike, low: int, high: int) -> Index:
    if isinstance(index, Index) and low <= index.low and index.high <= high:
        return index
    return least(greatest(index, low), high)


def dynamic(value: scalar.Scalar, low: int, high: int) -> Index:
    """An int32 scalar as an index. The caller vouches for its range."""
    if value.op == "const" or low == high:
        return as_index(value.attr[0] if value.op == "const" else low)
    return intern(Index, "dynamic", (value,), None, low, high)


def ravel(index: Sequence[IndexLike], shape: Shape) -> Index:
    """The row-major position of an element."""
    flat = as_index(0)
    for position, size in zip(index, shape, strict=True):
        flat = flat * size + position
    return flat


def unravel(flat: Index, shape: Shape) -> tuple[Index, ...]:
    """The element at a row-major position."""
    index = []
    for size in reversed(shape[1:]):
        index.append(flat % max(size, 1))
        flat = flat // max(size, 1)
    return (flat, *reversed(index)) if shape else ()


def recombined(index: Index) -> Index:
    """Cancel quotients against remainders, which an address in a contiguous array allows."""
    for atom, coefficient in index.multiples:
        if atom.op == "mod":
            dividend, divisor = atom.args[0], atom.attr
            expanded = index + (dividend - dividend // divisor * divisor - atom) * coefficient
            if _count_divisions(expanded) < _count_divisions(index):
                return recombined(expanded)
    return index


def _count_divisions(index: Index) -> int:
    atoms = [atom for atom, _ in index.multiples if atom.op in ("div", "mod")]
    return sum(1 + _count_divisions(atom.args[0]) for atom in atoms)
