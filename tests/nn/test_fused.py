import numpy as np
import pytest
from nn.references import convolution, depthwise_convolution
from support import assert_close, assert_gradient, normal

import pytfjs as tf

pytestmark = pytest.mark.usefixtures("every_backend")

SLOPES = normal(3, seed=2)
ACTIVATIONS = {
    "linear": lambda y: y,
    "relu": lambda y: np.maximum(y, 0),
    "relu6": lambda y: np.clip(y, 0, 6),
    "elu": lambda y: np.where(y < 0, np.expm1(y), y),
    "sigmoid": lambda y: 1 / (1 + np.exp(-y)),
    "leakyrelu": lambda y: np.where(y < 0, 0.3 * y, y),
    "prelu": lambda y: np.where(y < 0, SLOPES * y, y),
}


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("wrap", [lambda f: f, tf.jit], ids=["eager", "compiled"])
def test_each_activation_follows_the_bias(activation, wrap):
    a, b, bias = 3 * normal(5, 4), normal(4, 3), normal(3)
    product = wrap(lambda a: tf.fused.matmul(a, b, False, False, bias, activation, SLOPES, 0.3))
    assert_close(product(a), ACTIVATIONS[activation](a @ b + bias), atol=1e-5)


@pytest.mark.parametrize(
    ("op", "reference"),
    [(tf.fused.conv2d, convolution), (tf.fused.depthwise_conv2d, depthwise_convolution)],
)
def test_a_bias_follows_the_channels_when_they_come_first(op, reference):
    x, filter = normal(2, 3, 3, 1), normal(2, 2, 1, 3)
    y = op(x.transpose(0, 3, 1, 2), filter, 1, "same", "NCHW", bias=SLOPES, activation="relu")
    expected = np.maximum(reference(x, filter, 1, "same") + SLOPES, 0)
    assert_close(y, expected.transpose(0, 3, 1, 2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"activation": "swish"}, "activation must be one of"),
        ({"activation": "prelu"}, "needs prelu_activation_weights"),
        ({"bias": normal(4, 1, 3)}, r"bias \[4, 1, 3\] must broadcast to \[1, 3\]"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        tf.fused.matmul(normal(1, 2), normal(2, 3), **options)


def by_name(name, first, second, **attrs):
    def kernel(a, b, bias):
        inputs = {first: a, second: b, "bias": bias}
        return tf.run_kernel(name, inputs, {"activation": "sigmoid", **attrs})

    return kernel


@pytest.mark.parametrize(
    ("op", "left", "right"),
    [
        (lambda a, b, bias: tf.fused.matmul(a, b, bias=bias, activation="sigmoid"), (2, 4), (4, 3)),
        (by_name("_FusedMatMul", "a", "b"), (2, 4), (4, 3)),
        (by_name("FusedConv2D", "x", "filter", strides=1, pad=0), (1, 2, 3, 1), (2, 2, 1, 3)),
        (
            by_name("FusedDepthwiseConv2D", "x", "filter", strides=1, pad=0),
            (1, 2, 3, 1),
            (2, 2, 1, 3),
        ),
    ],
)
def test_gradients_hold_to_second_order(op, left, right):
    assert_gradient(op, normal(*left), normal(*right), normal(3))
