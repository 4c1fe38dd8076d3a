import numpy as np
import pytest
from nn.references import assert_transposes, distinct, pooling, windows
from support import assert_close, assert_gradient, normal

import pytfjs as tf

pytestmark = pytest.mark.usefixtures("every_backend")

# The shape of x, then the window's size, strides and pad.
CASES = [
    ((1, 1, 1, 1), 1, 1, "valid"),
    ((2, 7, 5, 3), (3, 2), (2, 1), "same"),
    ((1, 8, 7, 2), (2, 3), (3, 2), 1),
    ((0, 4, 4, 2), 2, 2, "valid"),
    ((4, 31, 30, 35), 3, 2, "same"),
]
OPS = {"max": tf.max_pool, "avg": tf.avg_pool}


@pytest.mark.parametrize("kind", OPS)
@pytest.mark.parametrize(("shape", "size", "strides", "pad"), CASES)
def test_pools_match_numpy(kind, shape, size, strides, pad):
    x = normal(*shape)
    assert_close(OPS[kind](x, size, strides, pad), pooling(kind, x, size, strides, pad))


@pytest.mark.parametrize("kind", OPS)
def test_padding_does_not_count(kind):
    assert_close(OPS[kind](-np.ones((2, 2, 1)), 3, 1, "same"), -np.ones((2, 2, 1)))


def test_a_maximum_passes_over_nan():
    assert tf.max_pool([[[1], [np.nan], [3]]], [1, 2], 1, 0).data().tolist() == [1, 3]


def test_a_maximum_of_integers_is_exact():
    x = np.array([[[2**24], [2**24 + 1], [-(2**31)]]])
    assert tf.max_pool(x, [1, 2], 1, "same").data().tolist() == [2**24 + 1, 2**24 + 1, -(2**31)]


def at_maxima(x, probe, *window):
    """The probe's values where each window has its first maximum of `x`."""
    values, probes = windows(x, *window, fill=-np.inf), windows(probe, *window)
    flat = (values.shape[0] * values.shape[1], *values.shape[2:])
    return np.take_along_axis(probes.reshape(flat), values.reshape(flat).argmax(0)[None], 0)[0]


@pytest.mark.parametrize("kind", OPS)
@pytest.mark.parametrize(("shape", "size", "strides", "pad"), CASES)
def test_gradients_match_numpy_and_give_a_tie_to_the_first(kind, shape, size, strides, pad):
    x, window = normal(*shape).round(), (size, strides, pad)
    dy = normal(*pooling(kind, x, *window).shape, seed=1)
    slope = tf.grad(lambda x: OPS[kind](x, *window))(x, dy)
    if kind == "max":
        assert_transposes(lambda probe: at_maxima(x, probe, *window), dy, slope, shape)
    else:
        assert_transposes(lambda probe: pooling(kind, probe, *window), dy, slope, shape)


def test_the_gradient_of_an_average_leaves_out_padding():
    slope = tf.grad(lambda x: tf.avg_pool(x, 3, 1, "same"))(tf.ones([2, 2, 1]))
    assert_close(slope, np.ones((2, 2, 1)))


@pytest.mark.parametrize(("kind", "op"), [("max", tf.max_pool3d), ("avg", tf.avg_pool3d)])
def test_volume_pools_match_numpy_in_either_layout(kind, op):
    x, window = normal(2, 5, 4, 6, 3), ((1, 3, 2), (3, 1, 2), "same")
    expected = pooling(kind, x, *window)
    assert_close(op(x, *window), expected)
    assert_close(op(np.moveaxis(x, -1, 1), *window, None, "NCDHW"), np.moveaxis(expected, -1, 1))


@pytest.mark.parametrize("kind", OPS)
def test_dilated_pools_match_numpy(kind):
    x = normal(2, 7, 8, 3)
    y = tf.pool(x, (3, 2), kind, "same", (2, 3))
    assert_close(y, pooling(kind, x, (3, 2), 1, "same", (2, 3)))


@pytest.mark.parametrize("whole_batch", [False, True])
def test_argmax_gives_the_flat_position_of_each_maximum(whole_batch):
    x = normal(2, 5, 6, 3)
    result, indexes = tf.max_pool_with_argmax(x, 3, 2, "same", whole_batch)
    positions = np.arange(x.size).reshape(x.shape) % (x.size if whole_batch else x[0].size)
    assert_close(result, pooling("max", x, 3, 2, "same"))
    assert indexes.array() == at_maxima(x, positions, 3, 2, "same").tolist()


@pytest.mark.parametrize(
    ("shape", "strides", "dilations"), [((1, 1, 1, 1), 1, 1), ((2, 9, 20, 19), 2, (1, 3))]
)
def test_dilation_matches_numpy(shape, strides, dilations):
    x, filter = normal(*shape), normal(3, 2, shape[-1])
    under = windows(x, (3, 2), strides, "same", dilations, fill=-np.inf)
    expected = (under + filter[:, :, None, None, None]).max((0, 1))
    assert_close(tf.dilation2d(x, filter, strides, "same", dilations), expected)


def test_dilation_gives_its_gradient_to_the_sum_that_is_larger_before_rounding():
    slope = tf.grad(lambda x: tf.dilation2d(x, [[[1], [1]]], 1, "valid"))
    assert slope([[[0], [1e-9]]]).data().tolist() == [0, 1]


# Squaring makes the gradient depend on `dy`, which is what brings in the second-order kernels.
@pytest.mark.parametrize(
    ("op", "shape"),
    [
        (lambda x: tf.max_pool(x, 3, 2, "same"), (1, 4, 5, 2)),
        (lambda x: tf.avg_pool(x, 3, 2, "same"), (1, 4, 5, 2)),
        (lambda x: tf.max_pool3d(x, 2, 1, "same", None, "NCDHW"), (1, 2, 2, 3, 2)),
        (lambda x: tf.avg_pool3d(x, 2, 2, 1), (1, 2, 3, 2, 1)),
        (lambda x: tf.pool(x, 2, "avg", "same", 2), (1, 4, 5, 2)),
        (lambda x: tf.max_pool_with_argmax(x, 3, 2, "same").result, (1, 4, 5, 2)),
    ],
)
def test_gradients_hold_to_second_order(op, shape):
    assert_gradient(lambda x: op(x).square(), distinct(*shape))


def test_the_gradient_of_a_dilated_maximum_holds_to_third_order():
    x = distinct(3, 4, 1)
    assert_gradient(lambda x: tf.pool(x, 2, "max", "same", 2).sin(), x, order=3)


def test_dilation_gradients_hold_to_third_order():
    x, filter = 16 * distinct(1, 3, 4, 2), distinct(2, 2, 2)
    assert_gradient(lambda x, f: tf.dilation2d(x, f, (1, 2), "same").sin(), x, filter, order=3)


def test_an_unknown_pooling_type_is_named():
    with pytest.raises(ValueError, match="pooling_type must be avg or max, got 'min'"):
        tf.pool(normal(2, 2, 1), 2, "min", "same")


def test_a_stride_far_beyond_the_input_costs_its_gradient_no_memory():
    slope = tf.grad(lambda x: tf.avg_pool(x, 1, 10**6, "valid"))(tf.ones([2, 2, 1]))
    assert slope.data().tolist() == [1, 0, 0, 0]
