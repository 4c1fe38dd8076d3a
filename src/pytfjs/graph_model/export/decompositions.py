"""Kernels that TF.js's graph executor lacks or gets wrong, in terms of those that it has."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from pytfjs.core.registry import Attrs, Kernel
from pytfjs.core.shapes import broadcast_shapes, normalize_axis
from pytfjs.engine.dispatch import dispatch, execute, infer, run
from pytfjs.engine.tensor import Tensor
from pytfjs.graph_model.export import windows
from pytfjs.graph_model.export.einsum import as_products
from pytfjs.graph_model.export.loops import unroll
from pytfjs.graph_model.export.recording import is_stand_in
from pytfjs.graph_model.export.spelling import NOISES
from pytfjs.kernels.composite import COMPOSITES
from pytfjs.kernels.slicing import selection, strided_subscript
from pytfjs.kernels.tensorflow_ops import OP_OF_KERNEL
from pytfjs.kernels.tensorflow_ops_dtypes import widening
from pytfjs.ops import basic as tf

F = TypeVar("F", bound=Callable[..., Any])

_INT32 = np.iinfo(np.int32)

# Each takes a kernel's inputs and all its attributes, and gives None to keep the kernel as it is.
_RULES: dict[str, Callable[..., Tensor | Sequence[Tensor] | None]] = {
    "Einsum": as_products,
    "Scan": unroll,
    **windows.RULES,
}


def _rule(name: str) -> Callable[[F], F]:
    def register(function: F) -> F:
        _RULES[name] = function
        return function

    return register


def for_tfjs(kernel: Kernel, inputs: Sequence[Tensor], attrs: Attrs) -> Sequence[Tensor] | None:
    """The `rewrite` for `trace_with_free_sizes`."""
    if is_stand_in(kernel):
        return None
    is_constant = not any(tensor.is_traced for tensor in inputs)
    if is_constant and kernel.name in NOISES:
        return execute(kernel, inputs, attrs)  # a seed gives the same numbers at each call
    if (widened := in_one_dtype(kernel, inputs, attrs)) is not None:
        return widened
    rule = _RULES.get(kernel.name)
    if rule is None and kernel.name not in OP_OF_KERNEL:
        if is_constant:
            return execute(kernel, inputs, attrs)
        if kernel.name in COMPOSITES:
            rule = partial(COMPOSITES[kernel.name], run)
    results = rule and rule(*inputs, **{**kernel.attr_defaults, **attrs})
    return [results] if isinstance(results, Tensor) else results


def in_one_dtype(kernel: Kernel, inputs: Sequence[Tensor], attrs: Attrs) -> list[Tensor] | None:
    """The call on widened inputs, if they need that. TF.js rounds `sinh` of integers, for one."""
    if kernel.name not in OP_OF_KERNEL or kernel.define is None:
        return None
    specs = tuple(x.spec for x in inputs)
    dtype, places = widening(kernel, specs, infer(kernel, specs, attrs) or ())
    if not places:
        return None
    cast = [tf.cast(x, dtype) if place in places else x for place, x in enumerate(inputs)]
    return dispatch(kernel, cast, attrs)


@_rule("FusedBatchNorm")
def _batch_norm(
    x: Tensor,
    mean: Tensor,
    variance: Tensor,
    offset: Tensor,
    scale: Tensor,
    variance_epsilon: float,
) -> Tensor:
    factor = scale / tf.sqrt(variance + variance_epsilon)
    return x * factor + (offset - mean * factor)


@_rule("ClipByValue")
def _clip(x: Tensor, **bounds: float) -> Tensor | None:
    """The bounds are saved in the tensor's dtype."""
    fitted = {name: min(max(bound, _INT32.min), _INT32.max) for name, bound in bounds.items()}
    return run("ClipByValue", x, **fitted) if x.dtype == "int32" and fitted != bounds else None


@_rule("Step")
def _step(x: Tensor, alpha: float) -> Tensor:
    y = tf.where(x > 0, 1.0, tf.where(x <= 0, float(alpha), x))
    return tf.cast(y, x.dtype) if float(alpha).is_integer() else y


@_rule("EluGrad")
def _elu_grad(dy: Tensor, y: Tensor) -> Tensor:
    return tf.where(y < 0, dy * (y + 1), dy)


@_rule("ValidText")
def _valid_text(x: Tensor) -> Tensor:
    return x  # the concatenation after it does this in TF.js


@_rule("DepthToSpace")
def _depth_to_space(x: Tensor, block_size: int, data_format: str) -> Tensor | None:
    """TF.js's op takes only floats, with the channels last."""
    if data_format == "NCHW":
        y = run("DepthToSpace", _transposed(x, [0, 2, 3, 1]), block_size=block_size)
        return _transposed(y, [0, 3, 1, 2])
    if x.dtype == "float32":
        return None
    batch, height, width, _ = x.shape
    blocks = _transposed(tf.reshape(x, (batch * height, width, block_size, -1)), [0, 2, 1, 3])
    return tf.reshape(blocks, (batch, height * block_size, width * block_size, -1))


@_rule("StridedSlice")
def _strided_slice(x: Tensor, **attrs: Any) -> Tensor | None:
    """TF.js misreads some combinations of an ellipsis with added or dropped axes."""
    if not attrs["ellipsis_mask"] | attrs["new_axis_mask"] | attrs["shrink_axis_mask"]:
        return None
    subscript = strided_subscript(**attrs)
    spare = x.rank - sum(isinstance(item, int | slice) for item in subscript)
    slices: list[slice] = []
    for item in subscript:
        if item is ...:
            slices += [slice(None)] * spare
        elif item is not None:
            slices.append(slice(item, item + 1 or None) if isinstance(item, int) else item)
    part = x[tuple(slices)] if any(item != slice(None) for item in slices) else x
    return tf.reshape(part, selection(x.shape, subscript)[1])


@_rule("MatrixBandPart")
def _band_part(x: Tensor, num_lower: Tensor, num_upper: Tensor) -> Tensor:
    """TF.js's graph op takes `num_lower` for both."""
    rows, columns = (tf.range(0, size, 1, "int32") for size in x.shape[-2:])
    below = rows[:, None] - columns
    is_kept = ((num_lower < 0) | (below <= num_lower)) & ((num_upper < 0) | (-below <= num_upper))
    return tf.where(is_kept, x, tf.cast(0, x.dtype))


@_rule("Diag")
def _diag(x: Tensor) -> Tensor:
    steps = tf.range(0, x.size, 1, "int32")
    matrix = tf.where(tf.equal(steps[:, None], steps), x.flatten(), tf.cast(0, x.dtype))
    return tf.reshape(matrix, x.shape * 2)


@_rule("SearchSorted")
def _search_sorted(sorted_sequence: Tensor, values: Tensor, side: str) -> Tensor:
    return run("LowerBound" if side == "left" else "UpperBound", sorted_sequence, values)


def _bound(name: str, sorted_sequence: Tensor, values: Tensor) -> Tensor | None:
    """TF.js gives a matrix for any rank."""
    if sorted_sequence.rank == values.rank == 2:
        return None
    rows = tf.reshape(sorted_sequence, (-1, sorted_sequence.shape[-1]))
    return tf.reshape(run(name, rows, tf.reshape(values, (rows.shape[0], -1))), values.shape)


def _scatter(name: str, *inputs: Tensor, **attrs: Any) -> Tensor | None:
    """TF.js reads a vector as many indices of one number each, not as one index."""
    *target, indices, updates = inputs
    return run(name, *target, indices[None], updates[None], **attrs) if indices.rank == 1 else None


_RULES.update({name: partial(_bound, name) for name in ("LowerBound", "UpperBound")})
_RULES.update({name: partial(_scatter, name) for name in ("ScatterNd", "TensorScatterUpdate")})


@_rule("DenseBincount")
def _dense_bincount(x: Tensor, weights: Tensor, size: int, binary_output: bool) -> Tensor | None:
    """TF.js ignores `binary_output` for a vector."""
    if not binary_output or x.rank > 1:
        return None
    weights = weights[None] if weights.size else weights
    return run("DenseBincount", x[None], weights, size=size, binary_output=True)[0]


@_rule("RFFT")
def _real_fft(x: Tensor, fft_length: int) -> Tensor | None:
    """TF.js ignores the length."""
    if x.shape[-1] == fft_length:
        return None
    return run("RFFT", _with_length(x, fft_length), fft_length=fft_length)


@_rule("IRFFT")
def _inverse_real_fft(x: Tensor, fft_length: int) -> Tensor:
    """TF.js ignores the length, and merges the other axes. So this restores the whole spectrum."""
    real, imag = (_with_length(run(part, x), fft_length // 2 + 1) for part in ("Real", "Imag"))
    if fft_length > 2:
        mirrored = (..., slice((fft_length - 1) // 2, 0, -1))
        real, imag = tf.concat([real, real[mirrored]], -1), tf.concat([imag, -imag[mirrored]], -1)
    return run("Real", run("IFFT", run("Complex", real, imag)))


def _with_length(x: Tensor, length: int) -> Tensor:
    """Cut or padded along the last axis."""
    if x.shape[-1] >= length:
        return x[..., :length]
    return tf.pad(x, [*[(0, 0)] * (x.rank - 1), (0, length - x.shape[-1])])


@_rule("UnsortedSegmentSum")
def _segment_sum(x: Tensor, segment_ids: Tensor, num_segments: int) -> Tensor:
    ids = tf.reshape(segment_ids, (-1, 1))
    rows = tf.reshape(x, (ids.shape[0], *x.shape[segment_ids.rank :]))
    # Negative ids go to a spare last row.
    places = tf.where(ids < 0, tf.cast(num_segments, "int32"), ids)
    return run("ScatterNd", places, rows, shape=(num_segments + 1, *rows.shape[1:]))[:-1]


@_rule("OneHot")
def _one_hot(indices: Tensor, depth: int, on_value: float, off_value: float, dtype: Any) -> Any:
    """TF.js refuses a depth of 1, and on some backends cuts the two values down to integers."""
    if depth > 1 and (on_value, off_value) == (1, 0):
        return None
    is_on = tf.equal(indices[..., None], tf.range(0, depth, 1, "int32"))
    return tf.cast(tf.where(is_on, float(on_value), float(off_value)), dtype)


@_rule("BatchMatMul")
def _matmul(a: Tensor, b: Tensor, **transposes: bool) -> Tensor | None:
    """TF.js broadcasts a batch only as a whole."""
    batches = a.shape[:-2], b.shape[:-2]
    if batches[0] == batches[1] or () in batches:
        return None
    batch = broadcast_shapes(*batches)
    a, b = (run("BroadcastTo", x, shape=batch + x.shape[-2:]) for x in (a, b))
    return run("BatchMatMul", a, b, **transposes)


def _transposed(x: Tensor, order: list[int]) -> Tensor:
    return x if order == sorted(order) else run("Transpose", x, perm=tuple(order))


def _along_last_axis(name: str, attribute: str, logits: Tensor, **attrs: int) -> Tensor | None:
    order = list(range(logits.rank))
    axis = normalize_axis(attrs[attribute], logits.rank)
    if axis == order[-1]:
        return None
    order[axis], order[-1] = order[-1], axis
    return _transposed(run(name, _transposed(logits, order)), order)


_RULES["Softmax"] = partial(_along_last_axis, "Softmax", "dim")
_RULES["LogSoftmax"] = partial(_along_last_axis, "LogSoftmax", "axis")


def _noise(name: str, key: Tensor, first: Tensor, second: Tensor, shape: tuple[int, ...]) -> Tensor:
    (standard,) = dispatch(NOISES[name], [key], {"shape": shape})
    if name != "RandomUniform":
        return first + second * standard
    if first.dtype == "int32":
        count = tf.cast(second, "float32") - first + 1
        return tf.minimum(first + tf.cast(standard * count, "int32"), second)
    return first + (second - first) * standard


_RULES.update({name: partial(_noise, name) for name in NOISES})


@_rule("KeyedMultinomial")
def _multinomial(key: Tensor, logits: Tensor, num_samples: int, normalized: bool) -> Any:
    if not normalized:
        return None
    return run("KeyedMultinomial", key, tf.log(logits), num_samples=num_samples, normalized=False)
