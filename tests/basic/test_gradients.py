"""Every gradient against finite differences, to second order."""

import numpy as np
import pytest
from support import assert_close, assert_gradient, normal

import pytfjs as tf

# Distinct, and away from whole numbers, so that a small step crosses no kink or tie.
X = np.float32([[0.31, -1.42, 2.25], [-0.63, 1.74, 0.55]])
Y = np.float32([1.27, -0.85, 0.74])
POSITIVE, WITHIN_ONE = abs(X) + 1, X / 4
WITH_ZEROS = np.float32([[0, 2, 3, 1, 2], [1.5, 0, 2, 0, 1]])

UNARY = {
    **dict.fromkeys(["neg", "abs", "square", "reciprocal", "exp", "expm1", "erf", "clone"], X),
    **dict.fromkeys(["sin", "cos", "atan", "sinh", "cosh", "tanh", "asinh"], X),
    **dict.fromkeys(["relu", "relu6", "leaky_relu", "elu", "selu", "sigmoid", "softplus"], X),
    **dict.fromkeys(["log_sigmoid", "sign", "ceil", "floor", "round", "step"], X),
    **dict.fromkeys(["zeros_like", "ones_like", "transpose", "reverse", "diag"], X),
    **dict.fromkeys(["sum", "mean", "prod", "max", "min", "logsumexp", "norm"], X),
    **dict.fromkeys(["sqrt", "rsqrt", "log", "log1p", "acosh"], POSITIVE),
    **dict.fromkeys(["tan", "asin", "acos", "atanh"], WITHIN_ONE),
}
BINARY = ["add", "sub", "mul", "div", "div_no_nan", "mod", "maximum", "minimum", "atan2", "prelu"]

CASES = {
    **{name: (getattr(tf, name), x) for name, x in UNARY.items()},
    **{name: (getattr(tf, name), X, Y) for name in [*BINARY, "squared_difference"]},
    "pow": (tf.pow, POSITIVE, Y),
    "pow of a negative base": (lambda x: x**3 + (x / 2) ** 4, X),
    "add_n": (lambda x: tf.add_n([x, x * x, x]), X),
    "clip_by_value": (lambda x: x.clip_by_value(-1, 2), X),
    "where": (lambda x, y: tf.where(X > 0, x, y), X, Y),
    "sum along an axis": (lambda x: x.sum(1, keep_dims=True), X),
    "prod of zeros": (lambda x: x.prod(-1), WITH_ZEROS),
    "max along an axis": (lambda x: x.max(0), X),
    "moments": (lambda x: tf.stack(tf.moments(x, 1)), X),
    "matrix norm": (lambda x: x.norm(np.inf, [0, 1]), X),
    "moving_average": (lambda v, x: tf.moving_average(v, x, 0.5, 2), X, X[::-1]),
    "cumsum": (lambda x: x.cumsum(0) + x.cumsum(1, True, True), X),
    "cumprod": (lambda x: x.cumprod(1) + x.cumprod(0, True), WITH_ZEROS),
    "cumprod reversed": (
        lambda x: x.cumprod(1, False, True) + x.cumprod(1, True, True),
        WITH_ZEROS,
    ),
    "reshape": (lambda x: x.reshape([3, -1]).expand_dims(1).squeeze(), X),
    "broadcast_to": (lambda y: y[:, None].broadcast_to([2, 3, 4]), Y),
    "fill": (lambda y: tf.fill([2, 2], y[0]), Y),
    "tile": (lambda x: x.tile([2, 3]), X),
    "concat": (lambda x, y: tf.concat([x, y[None]]), X, Y),
    "split": (lambda x: x.split([2, 1], -1)[0], X),
    "stack": (lambda x, y: tf.stack([y, x.unstack()[1]], 1), X, Y),
    "slice": (lambda x: x.slice([1, 1]), X),
    "pad": (lambda x: x.pad([[1, 0], [2, 1]], 3), X),
    "mirror_pad": (lambda x: x.mirror_pad([[1, 1], [2, 1]], "reflect"), X),
    "symmetric mirror_pad": (lambda x: x.mirror_pad([[0, 2], [3, 1]], "symmetric"), X),
    "gather": (lambda x: x.gather([[2, 0], [2, 2]], 1), X),
    "gather in batches": (lambda x: x.gather([[1, 1], [0, 3]], 2, 1), normal(2, 3, 4, 2)),
    "gather_nd": (lambda x: tf.gather_nd(x, [[1, 2], [1, 2], [0, 0]]), X),
    "boolean_mask": (lambda x: tf.boolean_mask(x, Y > 0, 1), X),
    "scatter_nd": (lambda x: tf.scatter_nd([[2], [2]], x, [4, 3]), X),
    "tensor_scatter_update": (
        lambda x, y: tf.tensor_scatter_update(x, [[0, 1], [1, 1], [0, 1]], y),
        X,
        Y,
    ),
    "sparse_to_dense": (lambda y: tf.sparse_to_dense([3, 0], y[:2], [5], y[2]), Y),
    "unsorted_segment_sum": (lambda y: y.unsorted_segment_sum([1, -1, 1], 3), Y),
    "bincount": (lambda y: tf.bincount([1, 7, 1], y, 3), Y),
    "dense_bincount": (lambda x: tf.dense_bincount([[1, 0, 1], [9, 1, 0]], x, 2), X),
    "topk": (lambda x: x.topk(2).values, X),
    "unique": (lambda y: y.gather([2, 0, 2]).unique().values, Y),
    "setdiff1d": (lambda y: tf.setdiff1d(y * [1, 0, 1], [0]).values, Y),
    "meshgrid": (lambda x, y: tf.stack(tf.meshgrid(x, y)), X, Y),
    "depth_to_space": (lambda x: x.depth_to_space(2), normal(1, 2, 3, 8)),
    "depth_to_space NCHW": (lambda x: x.depth_to_space(2, "NCHW"), normal(1, 8, 2, 3)),
    "space_to_batch_nd": (lambda x: x.space_to_batch_nd([2], [[1, 0]]), X),
    "batch_to_space_nd": (lambda x: x.batch_to_space_nd([2], [[1, 2]]), X),
    "complex product": (lambda x, y: tf.imag(tf.complex(x, -x * x) ** 2 * tf.complex(y, y)), X, Y),
    "complex quotient": (lambda x, y: tf.real(x / tf.complex(y, y * y)), X, Y),
    "complex abs": (lambda x: abs(tf.complex(x, x * x) + 1j), X),
}


@pytest.mark.parametrize("name", CASES)
def test_gradient_matches_finite_differences(name):
    function, *inputs = CASES[name]
    # The sine makes the gradient of a linear op depend on the input, so the second order counts.
    assert_gradient(lambda *xs: tf.sin(function(*xs) / 4), *inputs, step=3e-3)


@pytest.mark.usefixtures("every_backend")
@pytest.mark.parametrize(
    "name", ["pow", "cumprod", "gather in batches", "tensor_scatter_update", "topk"]
)
def test_compiled_gradient_matches_the_eager_one(name):
    function, *inputs = CASES[name]
    slopes = tf.grads(lambda *xs: tf.sin(function(*xs)))
    for compiled, eager in zip(tf.jit(slopes)(inputs), slopes(inputs), strict=True):
        assert_close(compiled, eager, atol=1e-4)


@pytest.mark.parametrize("op", [tf.is_inf, tf.is_nan, tf.is_finite, tf.Tensor.to_int])
def test_gradient_of_a_test_or_an_integer_is_zero(op):
    assert tf.grad(op)([1, np.inf, np.nan]).array() == [0, 0, 0]


def test_div_no_nan_has_no_nan_in_its_gradients():
    assert [g.array() for g in tf.grads(tf.div_no_nan)([1, 0])] == [0, 0]


def test_rows_that_go_to_no_segment_at_all_get_no_gradient():
    assert tf.grad(lambda x: x.unsorted_segment_sum([-1], 0))([5]).array() == [0]


@pytest.mark.parametrize(
    "op",
    [
        lambda a: tf.clip_by_value(X, 0, a),
        lambda a: tf.leaky_relu(X, a),
        lambda a: tf.random_normal([2], mean=a),
    ],
)
def test_a_plain_number_refuses_a_tensor_whose_gradient_it_would_lose(op):
    with pytest.raises(TypeError, match="would lose its gradient"):
        tf.grad(op)(1)
    assert tf.grad(lambda a: op(float(a)))(1).array() == 0
