"""Kernels that TF.js's graph executor lacks or gets wrong, in terms of those that it has."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from pytfjs.core.registry import Attrs, Kernel
from pytfjs.core.shapes import broadcast_shapes, normalize_axis
from pytfjs.engine.dispatch import dispatch, execute, run
from pytfjs.engine.tensor import Tensor
from pytfjs.graph_model.export import windows
from pytfjs.graph_model.export.loops import unroll
from pytfjs.graph_model.export.recording import is_stand_in
from pytfjs.graph_model.export.spelling import NOISES
from pytfjs.kernels.composite import COMPOSITES
from pytfjs.kernels.einsum import parse
from pytfjs.kernels.slicing import selection, strided_subscript
from pytfjs.kernels.tensorflow_ops import OP_OF_KERNEL
from pytfjs.ops import basic as tf

F = TypeVar("F", bound=Callable[..., Any])

# Each takes a kernel's inputs and all its attributes, and gives None to keep the kernel as it is.
_RULES: dict[str, Callable[..., Tensor | Sequence[Tensor] | None]] = {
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
    rule = _RULES.get(kernel.name)
    if rule is None and kernel.name not in OP_OF_KERNEL:
        if is_constant:
            return execute(kernel, inputs, attrs)
        if kernel.name in COMPOSITES:
            rule = partial(COMPOSITES[kernel.name], run)
    results = rule and rule(*inputs, **{**kernel.attr_defaults, **attrs})
    return [results] if isinstance(results, Tensor) else results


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


@_rule("RealDiv")
def _real_div(a: Tensor, b: Tensor) -> Tensor | None:
    return run("RealDiv", tf.cast(a, "float32"), b) if a.dtype == b.dtype == "int32" else None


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


@_rule("LogicalXor")
def _logical_xor(a: Tensor, b: Tensor) -> Tensor:
    return run("NotEqual", a, b)


@_rule("FlipLeftRight")
def _flip_left_right(image: Tensor) -> Tensor:
    return run("Reverse", image, dims=(2,))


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
    rows = tf.reshape(sorted_sequence, (-1, sorted_sequence.shape[-1]))
    wanted = tf.reshape(values, (rows.shape[0], -1))
    found = run("LowerBound" if side == "left" else "UpperBound", rows, wanted)
    return tf.reshape(found, values.shape)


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


@_rule("Einsum")
def _einsum(*tensors: Tensor, equation: str) -> Tensor:
    """As matrix products: TF.js's Einsum multiplies out all terms, and takes few equations."""
    parsed = parse(equation, tuple(x.shape for x in tensors))
    if any(len(set(letters)) < len(letters) for letters in parsed.inputs):
        raise ValueError(f"einsum {equation!r} cannot be saved, since it takes a diagonal")
    letters, y = parsed.inputs[0], tensors[0]
    for position in range(1, len(tensors)):
        others, x = parsed.inputs[position], tensors[position]
        later = parsed.output + "".join(parsed.inputs[position + 1 :])
        batch = [c for c in letters if c in others and c in later]
        summed = [c for c in letters if c in others and c not in later]
        left, right = (
            [c for c in a if c not in b] for a, b in [(letters, others), (others, letters)]
        )
        sizes = dict(zip(letters + others, y.shape + x.shape, strict=True))
        a, b = _grouped(y, letters, batch, left, summed), _grouped(x, others, batch, summed, right)
        letters = "".join(batch + left + right)
        y = tf.reshape(run("BatchMatMul", a, b), [sizes[c] for c in letters])
    if spare := tuple(axis for axis, c in enumerate(letters) if c not in parsed.output):
        y, letters = run("Sum", y, axis=spare), "".join(c for c in letters if c in parsed.output)
    return _transposed(y, [letters.index(c) for c in parsed.output])


def _grouped(x: Tensor, letters: str, *groups: list[str]) -> Tensor:
    """One axis for each group of letters."""
    sizes = dict(zip(letters, x.shape, strict=True))
    ordered = _transposed(x, [letters.index(c) for group in groups for c in group])
    return tf.reshape(ordered, [math.prod(sizes[c] for c in group) for group in groups])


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
