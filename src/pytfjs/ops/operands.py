"""Conversions that most ops and gradients begin or end with."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache, reduce
from math import copysign, nan
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

import numpy as np

from pytfjs.core.dtypes import DType, upcast
from pytfjs.core.shapes import Shape
from pytfjs.engine.convert import TensorLike, as_tensor, is_differentiated
from pytfjs.engine.dispatch import run
from pytfjs.engine.tape import gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.engine.variable import Variable

# A shape, a list of axes or the like, as users may give it.
Integers: TypeAlias = "int | Sequence[int] | Tensor | np.ndarray[Any, Any]"

_NUMBERS = frozenset({int, float})
_LISTS = (list, tuple, range)
# Which Python numbers leave a tensor beside them its dtype.
_FITTING = frozenset({(int, "float32"), (float, "float32"), (int, "int32")})

# The tensors that stand for Python numbers, by id. They are nobody's to count or dispose.
SHARED_CONSTANTS: WeakValueDictionary[int, Tensor] = WeakValueDictionary()


@lru_cache(256)
def _constant(value: float, dtype: DType, _sign: float) -> Tensor:
    """Shared between calls, so it must never reach the user. The sign tells -0.0 from 0.0."""
    constant = as_tensor(value, dtype)
    SHARED_CONSTANTS[constant.id] = constant
    return constant


def operands(a: TensorLike, b: TensorLike) -> tuple[Tensor, Tensor]:
    """Like `alike`, for arithmetic, in which bool counts as int32. Most eager ops pay for this."""
    first: Any = a.read() if type(a) is Variable else a
    second: Any = b.read() if type(b) is Variable else b
    if type(first) is Tensor:
        dtype = first.spec.dtype
        if type(second) is Tensor:
            if dtype == second.spec.dtype != "bool":
                return first, second
        elif (type(second), dtype) in _FITTING:
            return first, _constant(second, dtype, copysign(1, second))
    elif type(second) is Tensor and (type(first), second.spec.dtype) in _FITTING:
        return _constant(first, second.spec.dtype, copysign(1, first)), second
    first, second = alike((first, second))
    if first.spec.dtype == "bool":
        return as_type(first, "int32"), as_type(second, "int32")
    return first, second


def alike(values: Sequence[Any]) -> list[Tensor]:
    """Tensors of one dtype, for a kernel's inputs. Python ints beside int32 keep int32."""
    items = [value if type(value) in _NUMBERS else as_tensor(value) for value in values]
    dtypes: set[DType] = {item.spec.dtype for item in items if type(item) is Tensor}
    if len(dtypes) > 1 and "int32" in dtypes:
        for position, value in enumerate(values):
            if isinstance(value, list | tuple) and np.asarray(value).dtype.kind == "i":
                items[position] = as_tensor(value, "int32")
        dtypes = {item.spec.dtype for item in items if type(item) is Tensor}
    kinds = set(map(type, items))
    if float in kinds or (int in kinds and "int32" not in dtypes):
        dtypes.add("float32")
    dtype = reduce(upcast, sorted(dtypes))
    return [
        as_type(item, dtype) if type(item) is Tensor else _constant(item, dtype, copysign(1, item))
        for item in items
    ]


def as_type(x: Tensor, dtype: DType) -> Tensor:
    return x if x.spec.dtype == dtype else run("Cast", x, dtype=dtype)


def as_indices(value: TensorLike) -> Tensor:
    """Like `as_tensor`, but whole numbers that are no tensor yet become int32."""
    if isinstance(value, Tensor):
        return value.read()
    array = np.asarray(value)
    kind = array.dtype.kind
    is_whole = kind in "iu" or (kind == "f" and (array == np.floor(array)).all())
    return as_tensor(array, "int32" if is_whole else None)


def counting(stop: int) -> Tensor:
    """The int32 positions 0, 1, 2 and so on, below `stop`."""
    return run("Range", start=0, stop=stop, dtype="int32")


def tensor_list(op: str, tensors: Iterable[TensorLike]) -> list[Tensor]:
    """The tensors of an op that takes one or more. Plain values follow the rules of `alike`."""
    if not isinstance(tensors, Iterable):
        raise TypeError(f"{op}: tensors must be a list of tensors, got {type(tensors).__name__}")
    values = list(tensors)
    if not values:
        raise ValueError(f"{op}: tensors must hold at least one tensor")
    converted = [value.read() for value in values if isinstance(value, Tensor)]
    return converted if len(converted) == len(values) else alike(values)


class _NegativeZero(float):
    """Its own hash keeps a cache from giving it what was prepared for 0.0, which it equals."""

    def __hash__(self) -> int:
        return hash("-0.0")


def frozen(value: Any) -> Any:
    """An argument as a kernel attribute: lists, arrays and tensors become nested tuples."""
    if isinstance(value, (Tensor, np.ndarray, np.generic)):
        value = np.asarray(value).tolist()
    if type(value) is float:
        # No NaN equals another, so caches only know one again if it is the same object.
        if value != value:
            return nan
        return _NegativeZero(value) if value == 0 and copysign(1, value) < 0 else value
    return tuple([frozen(item) for item in value]) if isinstance(value, _LISTS) else value


def integers(op: str, name: str, value: Any) -> Any:
    """An argument of whole numbers as an int or nested tuples of them. None stays None."""
    if type(value) is int or value is None:
        return value
    if not isinstance(value, _LISTS):
        value = frozen(value)
        if isinstance(value, int | float) and value % 1 == 0:
            return int(value)
        if not isinstance(value, tuple):
            raise TypeError(f"{op}: {name} takes whole numbers, got {value!r}")
    return tuple([item if type(item) is int else integers(op, name, item) for item in value])


def integer(op: str, name: str, value: Any) -> int:
    """An argument that is one whole number."""
    number = value if type(value) is int else integers(op, name, value)
    if type(number) is not int:
        raise TypeError(f"{op}: {name} must be a whole number, got {value!r}")
    return number


def integer_list(op: str, name: str, value: Any) -> tuple[int, ...]:
    """An argument such as a shape: a flat list of whole numbers, or one that stands for a list."""
    if type(value) is not list and type(value) is not tuple:
        value = integers(op, name, value)
        if not isinstance(value, tuple):
            return (integer(op, name, value),)
    return tuple([item if type(item) is int else integer(op, name, item) for item in value])


def real_number(op: str, name: str, value: Any) -> float:
    """An argument that is one number, as a kernel attribute."""
    is_smooth = isinstance(value, Tensor) and value.dtype == "float32"
    if is_smooth and is_differentiated(value):
        raise TypeError(
            f"{op}: {name} must be a plain number, and this tensor would lose its gradient. "
            "If that is meant, pass float() of it"
        )
    number = value if type(value) is int else frozen(value)
    if not isinstance(number, int | float):
        raise TypeError(f"{op}: {name} must be a number, got {value!r}")
    return number


def sum_to_shape(dy: Tensor, shape: Shape) -> Tensor:
    """Undo broadcasting: add up the gradients of all the copies of each element."""
    if dy.shape == shape:
        return dy
    padded = (1,) * (dy.rank - len(shape)) + shape
    axes = tuple(axis for axis, size in enumerate(padded) if size != dy.shape[axis])
    total = run("Sum", dy, axis=axes) if axes else dy
    return total if total.shape == shape else run("Reshape", total, shape=shape)


def zero_gradient_for(*kernel_names: str) -> None:
    """Register that the results of these kernels stay the same when their inputs move a little."""
    gradient(*kernel_names)(lambda dy: {})
