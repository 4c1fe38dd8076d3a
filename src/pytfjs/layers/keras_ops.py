"""The functions of TensorFlow and keras.ops that a Keras model may record between its layers."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import pytfjs as tf
from pytfjs.engine.convert import as_tensor
from pytfjs.engine.tensor import Tensor
from pytfjs.io.bounds import limits
from pytfjs.layers.activations import activate, is_activation
from pytfjs.layers.catalog.linear import as_float
from pytfjs.layers.catalog.nonlinear import ELU, ReLU, softmax_over
from pytfjs.layers.catalog.normalization import unit_length
from pytfjs.layers.spelling import dtype_named, folded


def _sizes(values: Any) -> list[int]:
    return [-1 if size is None else int(size) for size in values]


def _broadcast_sizes(x: Tensor, shape: Any) -> list[int]:
    return [x.shape[axis] if n < 0 else n for axis, n in enumerate(_sizes(shape), -len(shape))]


def _index(key: Any) -> Any:
    if isinstance(key, dict):
        return slice(*(_index(key[bound]) for bound in ("start", "stop", "step")))
    if isinstance(key, list | tuple):
        return tuple(map(_index, key))
    if isinstance(key, Tensor):
        return key if key.is_traced or key.rank else int(key)
    return Ellipsis if isinstance(key, str) else key


def _split(x: Tensor, num_or_size_splits: Any = None, axis: int = 0, cuts: Any = None) -> Any:
    if isinstance(cuts, list | tuple):
        edges = [0, *cuts, x.shape[axis]]
        cuts = [end - start for start, end in itertools.pairwise(edges)]
    parts = num_or_size_splits or cuts
    limits.check("nodes", parts if isinstance(parts, int) else len(parts), "the parts of a split")
    return tf.split(x, parts, axis)


def _resize(x: Tensor, size: Any, method: str = "bilinear", **extras: Any) -> Tensor:
    is_plain = not any(extras.get(name) for name in _RESIZE_EXTRAS)
    if method not in ("bilinear", "nearest") or not is_plain:
        raise ValueError("only plain bilinear and nearest resizing are supported")
    resize = tf.image.resize_bilinear if method == "bilinear" else tf.image.resize_nearest_neighbor
    return resize(x, _sizes(size), False, True)


def _argmax(x: Tensor, axis: int = 0, dtype: Any = None, keepdims: bool = False) -> Tensor:
    y = tf.argmax(x, axis)
    return tf.expand_dims(y, axis) if keepdims else y


def _bias_add(x: Tensor, other: Any, data_format: str = "NHWC") -> Tensor:
    after_channels = x.rank - 2 if data_format.startswith("NC") else 0
    return x + tf.reshape(other, [-1, *[1] * after_channels])


def _normalize(x: Tensor, axis: Any = -1, order: float = 2, epsilon: float = 1e-7) -> Tensor:
    return x / tf.maximum(tf.norm(x, order, axis, True), epsilon)


def _pad(x: Tensor, paddings: Any, mode: Any = "constant", constant_values: float = 0) -> Tensor:
    if mode.lower() == "constant":
        return tf.pad(x, paddings, constant_values)
    return tf.mirror_pad(x, paddings, mode.lower())


def _matmul(a: Any, other: Any, **flags: Any) -> Tensor:
    flips = (flags.get(f"transpose_{side}") or flags.get(f"adjoint_{side}") for side in "ab")
    return tf.matmul(a, other, *map(bool, flips))


def _binary(name: str) -> Callable[..., Tensor]:
    # A file that leaves out `trainable` makes the layer Add, which takes a list, look like the op.
    return lambda x, other=None: functools.reduce(
        getattr(tf, name), x if other is None else [x, other]
    )


def _reduction(name: str) -> Callable[..., Tensor]:
    return lambda x, axis=None, keepdims=False: getattr(tf, name)(x, axis, keepdims)


def _unary(name: str) -> Callable[..., Tensor]:
    return lambda x: getattr(tf, name)(x)


_RESIZE_EXTRAS = (
    "antialias",
    "preserve_aspect_ratio",
    "crop_to_aspect_ratio",
    "pad_to_aspect_ratio",
)
_UNARY = "abs ceil cos erf exp floor log log1p logical_not neg round rsqrt sign sin sqrt square"
_BINARY = "add sub mul floor_div mod pow maximum minimum squared_difference logical_and logical_or"
_COMPARISONS = "equal not_equal less less_equal greater greater_equal"

# The only functions that a file can reach, by folded name. Their parameters are named as in
# TensorFlow and keras.ops, or by `PARAMETERS` where the two differ.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{folded(n): _unary(n) for n in f"{_UNARY} stop_gradient".split()},
    **{folded(n): _binary(n) for n in f"{_BINARY} {_COMPARISONS}".split()},
    **{n: _reduction(n) for n in ("all", "any", "logsumexp", "max", "mean", "min", "prod", "sum")},
    "argmax": _argmax,
    "biasadd": _bias_add,
    "broadcastto": lambda x, shape: tf.broadcast_to(x, _broadcast_sizes(x, shape)),
    "cast": lambda x, dtype: tf.cast(x, dtype_named(dtype)),
    "clip": lambda x, low, high: tf.minimum(tf.maximum(x, low), high),
    "concat": lambda xs, axis=0: tf.concat(xs, axis),
    "cumsum": lambda x, dtype=None, **options: tf.cumsum(x, **options),
    "depthtospace": lambda x, **options: tf.depth_to_space(x, **options),
    "div": lambda x, other: tf.div(as_float(as_tensor(x)), other),
    "elu": lambda x, alpha=1.0: ELU(alpha=alpha).call(x),
    "expanddims": lambda x, axis: tf.expand_dims(x, axis),
    "gather": lambda x, indices, **options: tf.gather(x, as_tensor(indices, "int32"), **options),
    "gelu": lambda x, approximate=False: activate("gelu_new" if approximate else "gelu", x),
    "getitem": lambda x, key: x[_index(key)],
    "oneslike": lambda x, dtype=None: tf.ones(x.shape, dtype_named(dtype or x.dtype)),
    "zeroslike": lambda x, dtype=None: tf.zeros(x.shape, dtype_named(dtype or x.dtype)),
    "identity": lambda x, dtype=None, dtype_hint=None: as_tensor(x),
    "l2normalize": lambda x, axis=None, epsilon=1e-12: unit_length(x, axis, epsilon),
    "leakyrelu": lambda x, alpha=0.2: tf.leaky_relu(x, alpha),
    "logsoftmax": lambda x, axis=-1: x - tf.logsumexp(x, axis, True),
    "matmul": _matmul,
    "norm": lambda x, ord="euclidean", axis=None, keepdims=False: tf.norm(x, ord, axis, keepdims),
    "normalize": _normalize,
    "pad": _pad,
    "relu": lambda x, alpha=0.0, **options: ReLU(negative_slope=alpha, **options).call(x),
    "reshape": lambda x, shape: tf.reshape(x, _sizes(shape)),
    "resize": _resize,
    "reverse": lambda x, axis=None: tf.reverse(x, axis),
    "shape": lambda x, dtype=None: as_tensor(x.shape, "int32"),
    "softmax": lambda x, axis=-1: softmax_over(x, axis),
    "split": _split,
    "squeeze": lambda x, axis=None: tf.squeeze(x, [axis] if isinstance(axis, int) else axis),
    "stack": lambda xs, axis=0: tf.stack(xs, axis),
    "std": lambda x, axis=None, keepdims=False: tf.sqrt(tf.moments(x, axis, keepdims)[1]),
    "tile": lambda x, multiples: tf.tile(x, _sizes(multiples)),
    "transpose": lambda x, perm=None, conjugate=False: tf.transpose(x, perm),
    "unstack": lambda x, num=None, axis=0: tf.unstack(x, axis),
    "variance": lambda x, axis=None, keepdims=False: tf.moments(x, axis, keepdims)[1],
    "where": lambda condition, x, other: tf.where(condition, x, other),
}
_SYNONYMS = {
    "add": "addv2",
    "abs": "absolute",
    "clip": "clipbyvalue",
    "concat": "concatenate",
    "div": "divide truediv truedivide realdiv",
    "floordiv": "floordivide",
    "gather": "take",
    "hard_sigmoid6": "hardsigmoid",
    "identity": "converttotensor",
    "max": "amax",
    "min": "amin",
    "mod": "floormod",
    "mul": "multiply",
    "neg": "negative",
    "pow": "power",
    "reverse": "flip",
    "sub": "subtract",
    "variance": "var",
}
_NAMES = {synonym: name for name, synonyms in _SYNONYMS.items() for synonym in synonyms.split()}
PARAMETERS = {
    **dict.fromkeys(("y", "x2", "b", "bias"), "other"),
    **dict.fromkeys(("clip_value_min", "x_min"), "low"),
    **dict.fromkeys(("clip_value_max", "x_max"), "high"),
    **dict.fromkeys(("out_type", "output_type"), "dtype"),
    "axes": "perm",
    "indices_or_sections": "cuts",
    "interpolation": "method",
    "negative_slope": "alpha",
    "newshape": "shape",
    "pad_width": "paddings",
    "repeats": "multiples",
    "slice_spec": "key",
}


def function_of(operation: str) -> Callable[..., Any]:
    return _FUNCTIONS.get(operation) or functools.partial(activate, operation)


def operation_named(name: str) -> str | None:
    """Our name for `math.reduce_mean`, `Mean` and so on; None if there is no such operation."""
    short = folded(name.rpartition(".")[2].removeprefix("reduce_"))
    short = _NAMES.get(short, short)
    return short if short in _FUNCTIONS or is_activation(short) else None
