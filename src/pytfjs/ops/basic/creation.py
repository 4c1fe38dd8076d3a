"""Making tensors, and changing their dtype."""

from __future__ import annotations

import math
from typing import Any, TypeAlias

import numpy as np

from pytfjs.core.dtypes import DType, as_dtype
from pytfjs.core.shapes import Spec
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.tape import Gradients, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.engine.variable import Variable
from pytfjs.kernels.creation import zero_of
from pytfjs.ops.basic.ranked import of_rank
from pytfjs.ops.binding import method
from pytfjs.ops.operands import (
    Integers,
    as_type,
    frozen,
    integer,
    integer_list,
    real_number,
    zero_gradient_for,
)

__all__ = [
    "cast",
    "clone",
    "fill",
    "linspace",
    "ones",
    "ones_like",
    "range",
    "scalar",
    "tensor",
    "tensor1d",
    "tensor2d",
    "tensor3d",
    "tensor4d",
    "tensor5d",
    "tensor6d",
    "variable",
    "zeros",
    "zeros_like",
]


DTypeLike: TypeAlias = "DType | str | type | np.dtype[Any]"


def tensor(
    values: TensorLike, shape: Integers | None = None, dtype: DTypeLike | None = None
) -> Tensor:
    """A tensor of the values, which are copied. With `shape`, they may be a flat list.

    Python numbers become float32 unless `dtype` says otherwise. NumPy arrays and Pillow images
    keep their kind: float64 becomes float32, and int64 or uint8 becomes int32.

    >>> tf.tensor([1, 2, 3, 4], [2, 2], "int32").array()
    [[1, 2], [3, 4]]
    """
    if dtype is None:
        x = as_tensor(values)
    else:
        wanted = as_dtype(dtype)
        x = as_type(as_tensor(values, wanted), wanted)
    if x is values:
        x = clone(x)
    if shape is None:
        return x
    sizes = integer_list("tensor", "shape", shape)
    # Only the innermost lists may stand for several axes.
    outer = x.shape[:-1]
    if min(sizes, default=0) < 0 or x.size != math.prod(sizes) or sizes[: len(outer)] != outer:
        raise ValueError(f"tensor: values of shape {list(x.shape)} do not fit shape {list(sizes)}")
    return run("Reshape", x, shape=sizes)


def scalar(value: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """A tensor of rank 0.

    >>> tf.scalar(3).array()
    3.0
    """
    x = tensor(value, None, dtype)
    if x.rank:
        raise ValueError(f"scalar: value must be one number or string, got shape {list(x.shape)}")
    return x


def tensor1d(values: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """`tensor` for a flat list.

    >>> tf.tensor1d([1, 2]).array()
    [1.0, 2.0]
    """
    x = tensor(values, None, dtype)
    if x.rank != 1:
        raise ValueError(f"tensor1d: values must be a flat list, got shape {list(x.shape)}")
    return x


tensor2d = of_rank(2, tensor)
tensor3d = of_rank(3, tensor)
tensor4d = of_rank(4, tensor)
tensor5d = of_rank(5, tensor)
tensor6d = of_rank(6, tensor)


@method
def variable(
    initial_value: TensorLike,
    trainable: bool = True,
    name: str | None = None,
    dtype: DTypeLike | None = None,
) -> Variable:
    """A tensor that can be assigned to, and that optimizers update if it is trainable.

    >>> v = tf.variable([1, 2])
    >>> v.assign([3, 4])
    >>> v.array()
    [3.0, 4.0]
    """
    return Variable(tensor(initial_value, None, dtype), trainable, name)


def fill(
    shape: Integers, value: complex | str | bytes | Tensor, dtype: DTypeLike | None = None
) -> Tensor:
    """A tensor with one value everywhere.

    >>> tf.fill([2], 7).array()
    [7.0, 7.0]
    """
    sizes = integer_list("fill", "shape", shape)
    one = scalar(value, dtype)
    if isinstance(value, Tensor) or one.dtype == "complex64":
        return run("BroadcastTo", one, shape=sizes)
    return run("Fill", shape=sizes, value=frozen(one.item()), dtype=one.dtype)


def zeros(shape: Integers, dtype: DTypeLike = "float32") -> Tensor:
    """A tensor of zeros, or of empty strings.

    >>> tf.zeros([2], "int32").array()
    [0, 0]
    """
    kind = as_dtype(dtype)
    return run("Fill", shape=integer_list("zeros", "shape", shape), value=zero_of(kind), dtype=kind)


def ones(shape: Integers, dtype: DTypeLike = "float32") -> Tensor:
    """A tensor of ones.

    >>> tf.ones([1, 2]).array()
    [[1.0, 1.0]]
    """
    return run("Fill", shape=integer_list("ones", "shape", shape), value=1, dtype=as_dtype(dtype))


@method
def zeros_like(x: TensorLike) -> Tensor:
    """Zeros in the shape and dtype of `x`.

    >>> tf.zeros_like([3, 4]).array()
    [0.0, 0.0]
    """
    return run("ZerosLike", as_tensor(x))


@method
def ones_like(x: TensorLike) -> Tensor:
    """Ones in the shape and dtype of `x`.

    >>> tf.ones_like([3, 4]).array()
    [1.0, 1.0]
    """
    return run("OnesLike", as_tensor(x))


def range(start: float, stop: float, step: float = 1, dtype: DTypeLike = "float32") -> Tensor:
    """The numbers from `start` up to, but without, `stop`. A step of 1 also counts down.

    >>> tf.range(0, 6, 2).array(), tf.range(3, 0).array()
    ([0.0, 2.0, 4.0], [3.0, 2.0, 1.0])
    """
    start, stop = real_number("range", "start", start), real_number("range", "stop", stop)
    step = -1 if stop < start and step == 1 else real_number("range", "step", step)
    return run("Range", start=start, stop=stop, step=step, dtype=as_dtype(dtype))


def linspace(start: float, stop: float, num: int) -> Tensor:
    """`num` evenly spaced numbers from `start` to `stop`, both included.

    >>> tf.linspace(0, 1, 3).array()
    [0.0, 0.5, 1.0]
    """
    start, stop = real_number("linspace", "start", start), real_number("linspace", "stop", stop)
    return run("LinSpace", start=start, stop=stop, num=integer("linspace", "num", num))


@method
def clone(x: TensorLike) -> Tensor:
    """A new tensor with the same values, which outlives a `dispose` of `x`.

    >>> tf.clone([1, 2]).array()
    [1.0, 2.0]
    """
    return run("Identity", as_tensor(x))


@gradient("Identity")
def identity_gradient(dy: Tensor) -> Gradients:
    return {"x": lambda: dy}


@method
def cast(x: TensorLike, dtype: DTypeLike) -> Tensor:
    """The values in another dtype.

    To int32, floats are truncated and saturate, and NaN becomes 0. Complex numbers lose their
    imaginary part.

    >>> tf.cast([1.9, -1.9], "int32").array()
    [1, -1]
    """
    wanted = as_dtype(dtype)
    # Python's integers would lose digits on a way through float32.
    is_whole = not isinstance(x, Tensor) and wanted == "int32" and np.asarray(x).dtype.kind == "i"
    x = as_tensor(x, "int32" if is_whole else None)
    return run("Identity", x) if x.dtype == wanted else run("Cast", x, dtype=wanted)


@gradient("Cast")
def cast_gradient(dy: Tensor, x_spec: Spec, dtype: DType) -> Gradients:
    if dtype in ("int32", "bool"):
        return {}
    return {"x": lambda: as_type(dy, "complex64" if x_spec.dtype == "complex64" else "float32")}


zero_gradient_for("StopGradient", "ZerosLike", "OnesLike")
