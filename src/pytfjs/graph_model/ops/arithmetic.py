"""Ops that compute values, and differ from their kernels in more than the spelling."""

from __future__ import annotations

from pytfjs.core.dtypes import DType
from pytfjs.core.shapes import normalize_axis
from pytfjs.engine.dispatch import run
from pytfjs.engine.tensor import Tensor
from pytfjs.graph_model.registry import Ints, graph_op
from pytfjs.ops import basic


@graph_op("Div", "RealDiv")
def divide(a: Tensor, b: Tensor) -> Tensor:
    return basic.div(a, b)


@graph_op("DivNoNan")
def divide_unless_by_zero(a: Tensor, b: Tensor) -> Tensor:
    return basic.div_no_nan(a, b)


@graph_op("Erfc")
def complementary_erf(x: Tensor) -> Tensor:
    """TF.js lacks this op and the next, which Keras's `gelu` and `softsign` are converted to."""
    return 1 - basic.erf(x)


@graph_op("Softsign")
def softsign(x: Tensor) -> Tensor:
    return x / (1 + basic.abs(x))


@graph_op("EuclideanNorm")
def euclidean_norm(x: Tensor, axis: Ints, *, keep_dims: bool = False) -> Tensor:
    return run("Sqrt", run("Sum", run("Square", x), axis=axis, keep_dims=keep_dims))


@graph_op("Select")
def select(condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """Unlike SelectV2, this lets a vector choose whole rows."""
    if condition.shape == a.shape[:1] and a.rank > 1:
        condition = run("Reshape", condition, shape=condition.shape + (1,) * (a.rank - 1))
    return run("Select", condition, a, b)


@graph_op("Zeros")
def zeros(shape: Ints, *, T: DType = "float32") -> Tensor:
    return basic.zeros(shape, T)


@graph_op("Ones")
def ones(shape: Ints, *, T: DType = "float32") -> Tensor:
    return basic.ones(shape, T)


@graph_op("Fill")
def fill(shape: Ints, value: Tensor, *, T: DType | None = None) -> Tensor:
    """The value may be computed, so it stays a tensor."""
    return run("BroadcastTo", basic.cast(basic.reshape(value, ()), T or value.dtype), shape=shape)


@graph_op("OneHot")
def one_hot(
    indices: Tensor,
    depth: int,
    on_value: float = 1,
    off_value: float = 0,
    *,
    axis: int = -1,
    T: DType = "int32",
) -> Tensor:
    values = {"on_value": on_value, "off_value": off_value, "dtype": T}
    y = run("OneHot", basic.cast(indices, "int32"), depth=depth, **values)
    order = list(range(indices.rank))
    order.insert(normalize_axis(axis, y.rank), indices.rank)
    return y if order == sorted(order) else run("Transpose", y, perm=tuple(order))


@graph_op("Bincount")
def bincount(x: Tensor, size: int, weights: Tensor) -> Tensor:
    return basic.bincount(x, weights, size)


@graph_op("RFFT")
def real_fft(x: Tensor, fft_length: int | None = None) -> Tensor:
    return run("RFFT", x, fft_length=fft_length or x.shape[-1])


@graph_op("IRFFT")
def inverse_real_fft(x: Tensor, fft_length: int | None = None) -> Tensor:
    return run("IRFFT", x, fft_length=fft_length or 2 * (x.shape[-1] - 1))
