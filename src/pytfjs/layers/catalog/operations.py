"""Plain functions as layers: the user's own, and the ops that Keras models have between layers."""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

import pytfjs as tf
from pytfjs.engine.convert import as_tensor
from pytfjs.engine.tensor import Tensor
from pytfjs.io.bounds import limits
from pytfjs.layers.activations import activate, is_activation
from pytfjs.layers.base import Layer
from pytfjs.layers.catalog.linear import as_float
from pytfjs.layers.catalog.nonlinear import ELU, ReLU, softmax_over
from pytfjs.layers.catalog.normalization import unit_length
from pytfjs.layers.options import Config
from pytfjs.layers.serialization import UnknownNames, built_in, reading
from pytfjs.layers.spelling import dtype_named, folded
from pytfjs.layers.symbolic import leaves_of


@built_in
class Lambda(Layer):
    """A `function` of tensors. A file holds only its name: `custom_objects` gives it at loading.

    >>> tf.layers.Lambda(lambda x: x + 1)(tf.tensor([1])).array()
    [2.0]
    """

    function: Callable[..., Any]
    arguments: Mapping[str, Any] | None = None

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "Lambda":
        name = config.get("name")
        function = reading.get().custom_objects.get(str(name))
        if function is None:
            raise UnknownNames([f"function for the Lambda layer {name!r} (its code is never run)"])
        return super().from_config({**config, "function": function})

    def call(self, inputs: Any) -> Any:
        return self.function(inputs, **(self.arguments or {}))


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


def _resize(x: Tensor, size: Any, method: str = "bilinear", **ignored_unless_set: Any) -> Tensor:
    is_plain = not any(ignored_unless_set.get(k) for k in _RESIZE_EXTRAS)
    if method not in ("bilinear", "nearest") or not is_plain:
        raise ValueError("only plain bilinear and nearest resizing are supported")
    resize = tf.image.resize_bilinear if method == "bilinear" else tf.image.resize_nearest_neighbor
    return resize(x, _sizes(size), False, True)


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
# TensorFlow and keras.ops, or by `_PARAMETERS` where the two differ.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{folded(n): _unary(n) for n in f"{_UNARY} stop_gradient".split()},
    **{folded(n): _binary(n) for n in f"{_BINARY} {_COMPARISONS}".split()},
    **{n: _reduction(n) for n in ("all", "any", "logsumexp", "max", "mean", "min", "prod", "sum")},
    "argmax": lambda x, axis=0, dtype=None, keepdims=False: _kept(
        tf.argmax(x, axis), axis, keepdims
    ),
    "broadcastto": lambda x, shape: tf.broadcast_to(x, _broadcast_sizes(x, shape)),
    "cast": lambda x, dtype: tf.cast(x, dtype_named(dtype)),
    "clip": lambda x, low, high: tf.minimum(tf.maximum(x, low), high),
    "concat": lambda xs, axis=0: tf.concat(xs, axis),
    "depthtospace": lambda x, block_size, data_format="NHWC": tf.depth_to_space(
        x, block_size, data_format
    ),
    "div": lambda x, other: tf.div(as_float(as_tensor(x)), other),
    "elu": lambda x, alpha=1.0: ELU(alpha=alpha).call(x),
    "expanddims": lambda x, axis: tf.expand_dims(x, axis),
    "gelu": lambda x, approximate=False: activate("gelu_new" if approximate else "gelu", x),
    "getitem": lambda x, key: x[_index(key)],
    "oneslike": lambda x, dtype=None: tf.ones(x.shape, dtype_named(dtype or x.dtype)),
    "zeroslike": lambda x, dtype=None: tf.zeros(x.shape, dtype_named(dtype or x.dtype)),
    "identity": lambda x, dtype=None, dtype_hint=None: as_tensor(x),
    "l2normalize": lambda x, axis=None, epsilon=1e-12: unit_length(x, axis, epsilon),
    "leakyrelu": lambda x, alpha=0.2: tf.leaky_relu(x, alpha),
    "matmul": _matmul,
    "relu": lambda x, alpha=0.0, **options: ReLU(negative_slope=alpha, **options).call(x),
    "reshape": lambda x, shape: tf.reshape(x, _sizes(shape)),
    "resize": _resize,
    "shape": lambda x, dtype=None: as_tensor(x.shape, "int32"),
    "softmax": lambda x, axis=-1: softmax_over(x, axis),
    "split": _split,
    "squeeze": lambda x, axis=None: tf.squeeze(x, [axis] if isinstance(axis, int) else axis),
    "stack": lambda xs, axis=0: tf.stack(xs, axis),
    "tile": lambda x, multiples: tf.tile(x, _sizes(multiples)),
    "transpose": lambda x, perm=None, conjugate=False: tf.transpose(x, perm),
    "where": lambda condition, x, other: tf.where(condition, x, other),
}
_SYNONYMS = {
    "add": "addv2 biasadd",
    "abs": "absolute",
    "clip": "clipbyvalue",
    "concat": "concatenate",
    "div": "divide truediv truedivide realdiv",
    "floordiv": "floordivide",
    "hard_sigmoid6": "hardsigmoid",
    "identity": "converttotensor",
    "max": "amax",
    "min": "amin",
    "mod": "floormod",
    "mul": "multiply",
    "neg": "negative",
    "pow": "power",
    "sub": "subtract",
}
_NAMES = {synonym: name for name, synonyms in _SYNONYMS.items() for synonym in synonyms.split()}
_PARAMETERS = {
    **dict.fromkeys(("y", "x2", "b", "bias"), "other"),
    **dict.fromkeys(("clip_value_min", "x_min"), "low"),
    **dict.fromkeys(("clip_value_max", "x_max"), "high"),
    **dict.fromkeys(("out_type", "output_type"), "dtype"),
    "axes": "perm",
    "indices_or_sections": "cuts",
    "interpolation": "method",
    "negative_slope": "alpha",
    "newshape": "shape",
    "repeats": "multiples",
    "slice_spec": "key",
}


def _kept(y: Tensor, axis: int, keepdims: bool) -> Tensor:
    return tf.expand_dims(y, axis) if keepdims else y


def operation_named(name: str) -> str | None:
    """Our name for `math.reduce_mean`, `Mean` and so on; None if there is no such operation."""
    short = folded(name.rpartition(".")[2].removeprefix("reduce_"))
    short = _NAMES.get(short, short)
    return short if short in _FUNCTIONS or is_activation(short) else None


def _known_operation(name: str) -> str:
    if (known := operation_named(name)) is None:
        raise UnknownNames([f"operation {name!r}"])
    return known


@built_in
class Operation(Layer):
    """One of a fixed set of TensorFlow and keras.ops functions, as a Keras model records it."""

    function: Annotated[str, _known_operation]
    # Arguments that belong to every call: by name, and by their place among the tensors.
    arguments: Config | None = None
    constants: Mapping[str, Any] | None = None

    def as_tensors(self, inputs: Any) -> Any:
        """As they are, since the first argument may be a number or a list of anything."""
        return inputs

    def bound(self, args: Sequence[Any], kwargs: Config) -> tuple[list[Any], Config]:
        """A call's arguments, completed and under our names."""
        given = list(args)
        if self.constants is not None:
            given = list(leaves_of(given))
            for position, value in sorted(self.constants.items()):
                given.insert(int(position), value)
        named = {**(self.arguments or {}), **kwargs}.items()
        return given, {_PARAMETERS.get(k, k): v for k, v in named if v is not None and k != "name"}

    def call(self, *args: Any, training: bool, mask: Any, **kwargs: Any) -> Any:
        function = _FUNCTIONS.get(self.function) or functools.partial(activate, self.function)
        given, named = self.bound(args, kwargs)
        return function(*given, **named)
