import numpy as np
import pytest
from support import assert_close, assert_gradient, normal

import pytfjs as tf

pytestmark = pytest.mark.usefixtures("every_backend")


def window_sums(values, radius):
    channels = range(values.shape[-1])
    sums = [values[..., max(c - radius, 0) : c + radius + 1].sum(-1) for c in channels]
    return np.stack(sums, -1)


def reference(x, dy, radius, bias, alpha, beta):
    """The result and its gradient."""
    x = x.astype(np.float64)
    norm = bias + alpha * window_sums(x * x, radius)
    y = x * norm**-beta
    return y, dy * norm**-beta - 2 * alpha * beta * x * window_sums(dy * y / norm, radius)


def pixel(*channels):
    return tf.tensor([[[channels]]])


@pytest.mark.parametrize(
    ("shape", "radius", "bias", "alpha", "beta"),
    [
        ((2, 3, 1), 5, 1, 1, 0.5),
        ((3, 5, 7), 0, 2, 0.5, 1),
        ((2, 3, 3, 19), 3, 0.5, 0.1, 0.6),
        ((1, 2, 2, 40), 50, 1, 0.01, 2),
        ((4, 27, 27, 96), 2, 2, 1e-2, 0.75),
    ],
)
def test_result_and_gradient_match_the_definition(shape, radius, bias, alpha, beta):
    x, dy = normal(*shape), normal(*shape, seed=1)
    lrn = tf.value_and_grad(lambda x: x.local_response_normalization(radius, bias, alpha, beta))
    expected = reference(x, dy, radius, bias, alpha, beta)
    for actual, wanted in zip(lrn(x, dy), expected, strict=True):
        assert_close(actual, wanted, atol=1e-5)


def test_the_window_reaches_one_radius_to_each_side():
    y = tf.local_response_normalization(pixel(1, 2, 3), 1)
    assert_close(y.data(), [0.408248, 0.516398, 0.801784])


def test_a_window_wider_than_the_channels_takes_them_all():
    y = tf.local_response_normalization(pixel(1, 2, 3), 2**31 - 2)
    assert_close(y.data(), [0.258199, 0.516398, 0.774597])


def test_an_outlier_costs_other_windows_no_precision():
    y = tf.local_response_normalization(pixel(1e4, 1, 1, 1, 1), 1)
    assert_close(y.data(), [1, 0.0001, 0.5, 0.5, 0.577350])


def test_an_overflowed_square_gives_no_nan():
    y = tf.local_response_normalization(pixel(-2e38, 1, 1e38, 1, 1, 1, 1), 5, beta=1)
    assert_close(y.data(), np.zeros(7))


def test_nan_reaches_only_its_own_windows():
    x = normal(1, 1, 40)
    x[..., 17] = np.nan
    y = tf.local_response_normalization(x, 2)
    assert np.flatnonzero(np.isnan(y.data())).tolist() == [15, 16, 17, 18, 19]


def test_the_gradient_kernel_uses_y_as_given():
    x, dy = pixel(1, 2, 3), pixel(1, 1, 1)

    def lrn_grad(y):
        return tf.run_kernel("LRNGrad", {"x": x, "y": y, "dy": dy}, {"depth_radius": 1})

    with_zeros = lrn_grad(pixel(0, 0, 0))
    with_result = lrn_grad(tf.local_response_normalization(x, 1))
    assert_close(with_zeros.data(), [0.408248, 0.258199, 0.267261])
    assert_close(with_result.data(), [0.305780, -0.061277, -0.007829])


def test_a_window_of_zeros_without_bias_spoils_no_gradient_where_dy_is_zero():
    lrn = tf.grad(lambda x: tf.local_response_normalization(x, 1, bias=0))
    assert_close(lrn(pixel(0, 0, 0, 1), pixel(0, 0, 0, 1)).data(), np.zeros(4))


@pytest.mark.parametrize(("radius", "beta"), [(1, 0.75), (2, 0.6)])
def test_gradients_hold_to_second_order(radius, beta):
    assert_gradient(
        lambda x: tf.local_response_normalization(x, radius, 1.5, 0.7, beta), normal(2, 2, 5)
    )


def test_a_compiled_gradient_equals_the_eager_one():
    slope, x = tf.grad(lambda x: tf.local_response_normalization(x, 2)), normal(2, 3, 3, 19)
    assert_close(tf.jit(slope)(x), slope(x))


def test_an_empty_batch_stays_empty():
    assert tf.local_response_normalization(normal(0, 2, 2, 3)).shape == (0, 2, 2, 3)


@pytest.mark.parametrize(
    ("shape", "radius", "message"),
    [((1, 1, 4), 0.1, "depth_radius"), ((1, 1, 4), -1, "depth_radius"), ((1, 4), 1, "rank 3 or 4")],
)
def test_bad_arguments_are_named(shape, radius, message):
    with pytest.raises(ValueError, match=message):
        tf.local_response_normalization(normal(*shape), radius)
