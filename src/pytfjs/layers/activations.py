"""Activation functions, by the names that TF.js and Keras give them."""

import math
from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

import pytfjs as tf
from pytfjs.engine.tensor import Tensor
from pytfjs.layers.base import Layer
from pytfjs.layers.serialization import UnknownNames, from_spec, reading
from pytfjs.layers.spelling import folded

Function: TypeAlias = Callable[[Tensor], Tensor]


def _hard_sigmoid6(x: Tensor) -> Tensor:
    return tf.relu6(x + 3) / 6


def _tanh_gelu(x: Tensor) -> Tensor:
    return 0.5 * x * (1 + tf.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


_FUNCTIONS: dict[str, Function] = {
    "linear": lambda x: x,
    "celu": lambda x: tf.elu(x),
    "elu": lambda x: tf.elu(x),
    "exponential": lambda x: tf.exp(x),
    "gelu": lambda x: 0.5 * x * (1 + tf.erf(x * math.sqrt(0.5))),
    "gelu_new": _tanh_gelu,
    "hard_sigmoid": lambda x: tf.clip_by_value(0.2 * x + 0.5, 0, 1),
    # What Keras 3 means by `hard_sigmoid`.
    "hard_sigmoid6": _hard_sigmoid6,
    "hard_swish": lambda x: x * _hard_sigmoid6(x),
    "hard_tanh": lambda x: tf.clip_by_value(x, -1, 1),
    "leaky_relu": lambda x: tf.leaky_relu(x, 0.2),
    "log_sigmoid": lambda x: tf.log_sigmoid(x),
    "log_softmax": lambda x: tf.log_softmax(x),
    "mish": lambda x: x * tf.tanh(tf.softplus(x)),
    "relu": lambda x: tf.relu(x),
    "relu6": lambda x: tf.relu6(x),
    "selu": lambda x: tf.selu(x),
    "sigmoid": lambda x: tf.sigmoid(x),
    "softmax": lambda x: tf.softmax(x),
    "softplus": lambda x: tf.softplus(x),
    "softsign": lambda x: x / (1 + tf.abs(x)),
    "swish": lambda x: x * tf.sigmoid(x),
    "tanh": lambda x: tf.tanh(x),
    "tanh_shrink": lambda x: x - tf.tanh(x),
}
_SYNONYMS = {
    "silu": "swish",
    "hard_silu": "hard_swish",
    # Keras 3 saves `tf.nn.softmax` and its twin under their names within TensorFlow.
    "softmax_v2": "softmax",
    "log_softmax_v2": "log_softmax",
}
_NAMES = {folded(name): _SYNONYMS.get(name, name) for name in (*_FUNCTIONS, *_SYNONYMS)}


def is_activation(name: str) -> bool:
    return folded(name) in _NAMES


def known_activation(activation: Any) -> str | Function:
    """The name in its one spelling, or the user's function or layer."""
    match activation:
        case None:
            return "linear"
        case {"class_name": "function", "config": str(name)}:
            activation = name
        case dict():
            return from_spec(Layer, activation)
    if isinstance(activation, str):
        custom = reading.get().custom_objects
        activation = custom.get(activation) or custom.get(activation.rpartition(">")[2], activation)
    if callable(activation):
        function: Function = activation
        # An op such as `tf.relu` goes by its name, under which it can be saved.
        name = getattr(function, "__name__", "")
        return name if name in _FUNCTIONS and function is getattr(tf, name, None) else function
    if not isinstance(activation, str) or not is_activation(activation):
        raise UnknownNames([f"activation {activation!r:.80}"])
    return _NAMES[folded(activation)]


ActivationLike: TypeAlias = Annotated[Function | str | None, known_activation]


def activate(activation: ActivationLike, x: Tensor) -> Tensor:
    function = known_activation(activation)
    return _FUNCTIONS[function](x) if isinstance(function, str) else function(x)
