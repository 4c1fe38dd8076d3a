"""One element's value: float32, int32 or bool. These are all the operations an emitter needs.

| op | meaning |
|---|---|
| `const` | `attr[0]` |
| `load` | `attr[args[1:]]` where the guard `args[0]` holds; else zero, and nothing is read |
| `local` | a variable of a loop program |
| `index`, `not_negative` | an `Index` as int32; whether it is at least zero |
| `add`, `sub`, `mul`, `neg`, `abs` | IEEE on floats, wrapping on integers |
| `div` | IEEE on floats; on integers it truncates, and the divisor is never 0 or -1 |
| `fma` | `a * b + c`, fused where the target can |
| `min`, `max` | NaN if either is |
| `sqrt`, `floor`, `ceil`, `rint`, `is_nan` | on floats; `rint` takes halves to even |
| `lt`, `le`, `eq` | false if either is NaN |
| `and`, `or`, `xor`, `not` | logical on bool, bitwise on integers |
| `shl`, `shr`, `sar` | by 0 to 31 places; `shr` fills with zeros and `sar` with the sign |
| `cast` | to int32 it truncates and saturates, and NaN gives 0; to bool it is `!= 0` |
| `bitcast` | between float32 and int32 |
| `select` | `args[1]` if `args[0]`, else `args[2]`; both are evaluated |
| `checked` | `args[1]`; if `args[0]` holds, the call fails with the IndexError `attr` |
| `reduce` | `args[0]` combined by `attr.kind` over `attr.over`; `dot` sums `args[0] * args[1]` |
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np

from pytfjs.compiler.terms import Term, intern
from pytfjs.core.dtypes import DType, upcast

if TYPE_CHECKING:
    from pytfjs.compiler.index import Index

ReduceKind: TypeAlias = Literal["sum", "prod", "min", "max", "dot"]

INT32_MIN, INT32_MAX = -(2**31), 2**31 - 1


class Reduction(NamedTuple):
    kind: ReduceKind
    over: tuple[Index, ...]  # outermost first

    @property
    def of_parts(self) -> ReduceKind:
        """How partial results combine."""
        return "sum" if self.kind == "dot" else self.kind


def _binary(op: str, swap: bool = False) -> Callable[[Scalar, ScalarLike], Scalar]:
    return lambda self, other: apply(op, other, self) if swap else apply(op, self, other)


class Scalar(Term):
    __slots__ = ("dtype",)

    def __init__(self, op: str, args: tuple[Any, ...], attr: Any, dtype: DType) -> None:
        super().__init__(op, args, attr)
        self.dtype = dtype
        if op == "reduce":
            self.variables = self.variables.difference(attr.over)
        elif op == "local":
            self.variables = frozenset([self])

    def with_args(self, args: tuple[Any, ...]) -> Scalar:
        match self.op:
            case "load":
                return load(self.attr, args[1:], args[0])
            case "not_negative":
                return not_negative(args[0])
            case "index":
                return as_scalar(args[0])
            case "select":
                return select(args[0], args[1], args[2], is_rare=self.attr is not None)
            case "cast":
                return cast(args[0], self.dtype)
            case "checked":
                return checked(args[0], args[1], self.attr)
            case "reduce" | "bitcast":
                return intern(Scalar, self.op, args, self.attr, self.dtype)
        return apply(self.op, *args)

    __add__, __radd__ = _binary("add"), _binary("add", swap=True)
    __sub__, __rsub__ = _binary("sub"), _binary("sub", swap=True)
    __mul__, __rmul__ = _binary("mul"), _binary("mul", swap=True)
    __and__, __rand__ = _binary("and"), _binary("and", swap=True)
    __or__, __ror__ = _binary("or"), _binary("or", swap=True)
    __xor__, __rxor__ = _binary("xor"), _binary("xor", swap=True)
    __lshift__, __rlshift__ = _binary("shl"), _binary("shl", swap=True)
    __rshift__ = _binary("sar")
    __lt__, __gt__ = _binary("lt"), _binary("lt", swap=True)
    __le__, __ge__ = _binary("le"), _binary("le", swap=True)

    def __eq__(self, other: ScalarLike) -> Scalar:  # type: ignore[override]
        return apply("eq", self, other)

    def __ne__(self, other: ScalarLike) -> Scalar:  # type: ignore[override]
        return ~apply("eq", self, other)

    def __truediv__(self, other: ScalarLike) -> Scalar:
        return apply("div", cast(self, "float32"), other)

    def __rtruediv__(self, other: ScalarLike) -> Scalar:
        return apply("div", other, cast(self, "float32"))

    def __neg__(self) -> Scalar:
        return apply("neg", self)

    def __abs__(self) -> Scalar:
        return apply("abs", self)

    def __invert__(self) -> Scalar:
        return apply("not", self)

    __hash__ = object.__hash__


ScalarLike: TypeAlias = "Scalar | Index | float"


def const(value: float, dtype: DType) -> Scalar:
    if dtype == "float32":
        with np.errstate(over="ignore"):
            number = float(np.float32(value))
        # The text tells -0.0 from 0.0, and every NaN is the same object.
        attr: tuple[Any, ...] = (math.nan if math.isnan(number) else number, repr(number))
    elif dtype == "int32":
        attr = ((int(value) - INT32_MIN) % 2**32 + INT32_MIN,)
    else:
        attr = (bool(value),)
    return intern(Scalar, "const", (), attr, dtype)


TRUE, FALSE = const(True, "bool"), const(False, "bool")


def is_const(term: Scalar, value: float) -> bool:
    return term.op == "const" and bool(term.attr[0] == value)


def is_zero(term: Scalar) -> bool:
    """Whether the term is the constant whose bits are all zero."""
    return is_const(term, 0) and math.copysign(1, term.attr[0]) > 0


def _dtype_of(value: ScalarLike) -> DType:
    if isinstance(value, Scalar):
        return value.dtype
    if isinstance(value, bool | np.bool_):
        return "bool"
    return "int32" if isinstance(value, Term | int | np.integer) else "float32"


def as_scalar(value: ScalarLike) -> Scalar:
    """A number as a constant, or an index as its int32 value."""
    if isinstance(value, Scalar):
        return value
    if not isinstance(value, Term):
        return const(value, _dtype_of(value))
    if value.is_constant:
        return const(value.offset, "int32")
    return intern(Scalar, "index", (value,), None, "int32")


def cast(value: ScalarLike, dtype: DType) -> Scalar:
    if isinstance(value, Term):
        term = as_scalar(value)
        if term.dtype == dtype:
            return term
        if term.op != "const":
            return intern(Scalar, "cast", (term,), None, dtype)
        value = term.attr[0]
    if dtype == "int32" and isinstance(value, float):
        value = 0 if math.isnan(value) else min(max(value, INT32_MIN), INT32_MAX)
    return const(value, dtype)


def bitcast(value: ScalarLike, dtype: DType) -> Scalar:
    term = as_scalar(value)
    return term if term.dtype == dtype else intern(Scalar, "bitcast", (term,), None, dtype)


def _promoted(values: tuple[ScalarLike, ...], dtype: DType = "bool") -> tuple[Scalar, ...]:
    for value in values:
        dtype = upcast(dtype, _dtype_of(value))
    return tuple([cast(value, dtype) for value in values])


_NARROWEST: dict[str, DType] = {
    **dict.fromkeys(["add", "sub", "mul", "div", "neg", "abs", "lt", "le"], "int32"),
    **dict.fromkeys(["shl", "shr", "sar"], "int32"),
    **dict.fromkeys(["fma", "sqrt", "floor", "ceil", "rint", "is_nan"], "float32"),
}
_PREDICATES = frozenset({"lt", "le", "eq", "is_nan"})
_BITWISE = frozenset({"and", "or", "xor", "not", "shl", "shr", "sar"})
_FOLDS: dict[str, Callable[..., Any]] = {
    name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "abs", "lt", "le", "eq")
}


def apply(op: str, *values: ScalarLike) -> Scalar:
    """An operation on operands that are first brought to one dtype."""
    args = _promoted(values, _NARROWEST.get(op, "bool"))
    dtype = args[0].dtype
    if dtype == "float32" and op in _BITWISE:
        raise TypeError("bitwise and logical operations need bool or int32 values, got float32")
    if dtype == "bool" and op in ("min", "max"):
        op = "and" if op == "min" else "or"
    result: DType = "bool" if op in _PREDICATES else dtype
    if op in _FOLDS and all(arg.op == "const" for arg in args):
        return const(_FOLDS[op](*(arg.attr[0] for arg in args)), result)
    simpler = _simplify(op, args)
    return intern(Scalar, op, args, None, result) if simpler is None else simpler


def _simplify(op: str, args: tuple[Scalar, ...]) -> Scalar | None:
    """Only rules that hold for every value, NaN and signed zero included."""
    a, b = args[0], args[-1]
    if a.dtype == "bool":
        if op == "not" and a.op == "const":
            return const(not a.attr[0], "bool")
        if op in ("and", "or"):
            for known, other in ((a, b), (b, a)):
                if known.op == "const":
                    return other if known.attr[0] == (op == "and") else known
            return a if a is b else None
    elif op in ("mul", "div") and is_const(b, 1):
        return a
    elif op == "mul" and is_const(a, 1):
        return b
    return None


def select(
    condition: ScalarLike, if_true: ScalarLike, if_false: ScalarLike, is_rare: bool = False
) -> Scalar:
    """With `is_rare`, a backend may skip computing `if_true` where the condition fails."""
    test = cast(condition, "bool")
    a, b = _promoted((if_true, if_false))
    if test.op == "const" or a is b:
        return a if a is b or test.attr[0] else b
    if a.op == "load" and a.args[0] is test and is_zero(b):
        return a
    return intern(Scalar, "select", (test, a, b), "rare" if is_rare else None, a.dtype)


def not_negative(index: Index) -> Scalar:
    if index.low >= 0 or index.high < 0:
        return TRUE if index.low >= 0 else FALSE
    if len(index.args) == 1 and index.op == "sum" and index.args[0].op == "div":
        # A bound on a quotient is one on its dividend, which is simpler to vectorise.
        (sign,), (dividend,), divisor = index.attr[0], index.args[0].args, index.args[0].attr
        if abs(sign) == 1:
            return not_negative(
                dividend * sign + index.offset * divisor + (sign < 0) * (divisor - 1)
            )
    return intern(Scalar, "not_negative", (index,), None, "bool")


def load(source: Any, index: tuple[Index, ...], guard: Scalar = TRUE) -> Scalar:
    """A read of an array, or later of a buffer. The index must be valid where the guard holds."""
    if is_const(guard, False):
        return const(0, source.dtype)
    return intern(Scalar, "load", (guard, *index), source, source.dtype)


def checked(failed: Scalar, value: Scalar, message: str) -> Scalar:
    if is_const(failed, False):
        return value
    return intern(Scalar, "checked", (failed, value), message, value.dtype)


def conjuncts(condition: Scalar) -> list[Scalar]:
    """The conditions that must all hold."""
    if condition.op == "and":
        return [*conjuncts(condition.args[0]), *conjuncts(condition.args[1])]
    return [] if is_const(condition, True) else [condition]


def reduction(kind: ReduceKind, over: tuple[Index, ...], *operands: Scalar) -> Scalar:
    if not over:
        return operands[0] * operands[1] if kind == "dot" else operands[0]
    return intern(Scalar, "reduce", operands, Reduction(kind, over), operands[0].dtype)


def identity_of(kind: ReduceKind, dtype: DType) -> Scalar:
    """The result of reducing nothing."""
    if kind in ("min", "max") and dtype != "bool":
        return cast(math.inf if kind == "min" else -math.inf, dtype)
    return const(kind in ("prod", "min"), dtype)


def accumulate(kind: ReduceKind, total: Scalar, *operands: Scalar) -> Scalar:
    """One step of a reduction."""
    if len(operands) == 2:
        a, b = operands
        return apply("fma", a, b, total) if total.dtype == "float32" else a * b + total
    if kind == "sum" and operands[0].op == "mul":
        return accumulate("dot", total, *operands[0].args)
    op = {"sum": "add", "prod": "mul"}.get(kind, kind)
    return apply(op, total, operands[0])
