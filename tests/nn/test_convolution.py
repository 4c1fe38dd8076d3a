import numpy as np
import pytest
from nn.references import assert_transposes, convolution, depthwise_convolution
from support import assert_close, assert_gradient, normal

import pytfjs as tf

pytestmark = pytest.mark.usefixtures("every_backend")

# The shapes of x and the filter, then strides, pad and dilations.
CASES = [
    ((1, 1, 1, 1), (1, 1, 1, 1), 1, "valid", 1),
    ((2, 7, 5, 3), (3, 2, 3, 5), (2, 1), "same", 1),
    ((1, 8, 9, 2), (4, 1, 2, 3), (2, 3), 1, 1),
    ((1, 7, 8, 17), (2, 3, 17, 1), 1, [(0, 0), (2, 0), (1, 3), (0, 0)], (3, 2)),
    ((0, 4, 4, 2), (3, 3, 2, 2), 2, "same", 1),
    ((1, 4, 4, 0), (3, 3, 0, 2), 1, "same", 1),
    ((3, 29, 30, 35), (3, 3, 35, 2), 2, "same", 1),
]
KINDS = [(tf.conv2d, convolution), (tf.depthwise_conv2d, depthwise_convolution)]


@pytest.mark.parametrize(("op", "reference"), KINDS)
@pytest.mark.parametrize(("shape", "taps", "strides", "pad", "dilations"), CASES)
def test_convolutions_match_numpy(op, reference, shape, taps, strides, pad, dilations):
    x, filter = normal(*shape), normal(*taps)
    y = op(x, filter, strides, pad, dilations=dilations)
    assert_close(y, reference(x, filter, strides, pad, dilations), atol=1e-4)


def test_a_dilated_depthwise_filter_on_many_channels():
    x, filter = normal(1, 17, 17, 960), normal(3, 3, 960, 1)
    y = tf.depthwise_conv2d(x, filter, 1, "same", dilations=4)
    assert_close(y, depthwise_convolution(x, filter, 1, "same", 4), atol=1e-5)


def test_dilation_widens_a_valid_window():
    y = tf.conv2d(normal(69, 69, 1), normal(3, 3, 1, 1), 1, "valid", dilations=2)
    assert y.shape == (65, 65, 1)


@pytest.mark.parametrize(("op", "reference"), KINDS)
def test_channels_first_takes_its_padding_in_that_order(op, reference):
    x, filter = normal(2, 5, 6, 3), normal(2, 3, 3, 2)
    y = op(x.transpose(0, 3, 1, 2), filter, 1, [[0, 0], [0, 0], [1, 0], [0, 2]], "NCHW")
    expected = reference(x, filter, 1, [(0, 0), (1, 0), (0, 2), (0, 0)])
    assert_close(y, expected.transpose(0, 3, 1, 2), atol=1e-5)


@pytest.mark.parametrize(("mode", "size"), [(None, 2), ("floor", 2), ("round", 3), ("ceil", 3)])
def test_the_rounding_mode_sets_the_output_size(mode, size):
    y = tf.conv2d(normal(5, 5, 1), normal(2, 2, 1, 1), 2, 0, dim_rounding_mode=mode)
    assert y.shape == (size, size, 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"dilations": [5, 4]}, r"Conv2D: a window of \[6, 5\] does not fit"),
        ({"dilations": 2, "strides": 2}, "conv2d: strides or dilations must be 1"),
        ({"strides": [1, 0]}, "strides must be one or 2 positive integers"),
        ({"pad": "full"}, "pad must be 'same', 'valid'"),
        ({"pad": 1.5}, "pad must be"),
        ({"dim_rounding_mode": "ceil"}, "dim_rounding_mode needs pad"),
        ({"data_format": "HWCN"}, "data_format must be NHWC or NCHW"),
        ({"x": np.ones((3, 3))}, "conv2d: x needs rank 3 or 4"),
        ({"x": np.ones((3, 3, 2))}, "x has 2 channels, but filter takes 1"),
        ({"x": np.ones((3, 3, 1), int)}, "x must be float32"),
    ],
)
def test_bad_arguments_are_named(change, message):
    good = {"x": normal(3, 3, 1), "filter": normal(2, 2, 1, 1), "strides": 1, "pad": "valid"}
    with pytest.raises((ValueError, TypeError), match=message):
        tf.conv2d(**good | change)


@pytest.mark.parametrize(("op", "reference"), KINDS)
@pytest.mark.parametrize(
    ("shape", "taps", "strides", "pad", "dilations"),
    [*CASES, ((2, 7, 7, 3), (1, 2, 3, 2), (2, 4), "valid", 1)],
)
def test_gradients_are_the_transposes_of_the_reference(
    op, reference, shape, taps, strides, pad, dilations
):
    x, filter = normal(*shape), normal(*taps)
    dy = normal(*reference(x, filter, strides, pad, dilations).shape, seed=1)
    slopes = tf.grads(lambda x, f: op(x, f, strides, pad, dilations=dilations))([x, filter], dy)
    assert_transposes(lambda x: reference(x, filter, strides, pad, dilations), dy, slopes[0], shape)
    assert_transposes(lambda f: reference(x, f, strides, pad, dilations), dy, slopes[1], taps)


@pytest.mark.parametrize(
    ("op", "shape", "taps"),
    [
        (lambda x, f: tf.conv2d(x, f, (2, 1), "same"), (2, 5, 4, 2), (3, 2, 2, 3)),
        (lambda x, f: tf.conv2d(x, f, 1, 1, "NCHW", 2), (1, 2, 4, 4), (2, 2, 2, 1)),
        (lambda x, f: tf.depthwise_conv2d(x, f, 2, "same"), (1, 5, 4, 2), (3, 2, 2, 2)),
        (lambda x, f: tf.conv3d(x, f, (1, 2, 1), "same"), (1, 2, 4, 3, 2), (2, 3, 1, 2, 2)),
    ],
)
def test_gradients_hold_to_second_order(op, shape, taps):
    assert_gradient(op, normal(*shape), normal(*taps))


def test_the_input_gradient_of_a_dilated_filter_lands_on_its_taps():
    slope = tf.grad(lambda x: tf.conv2d(x, tf.ones([2, 2, 1, 1]), 1, "valid", dilations=2))
    assert slope(tf.ones([3, 3, 1])).data().tolist() == [1, 0, 1, 0, 0, 0, 1, 0, 1]


def test_the_kernels_take_strides_and_dilations_together():
    filter, dy = normal(3, 2, 2, 1), normal(1, 4, 3, 1)
    attrs = {"strides": (2, 3), "dilations": (2, 2), "pad": "same", "input_shape": (1, 8, 7, 2)}
    dx = tf.run_kernel("Conv2DBackpropInput", {"dy": dy, "filter": filter}, attrs)
    assert_transposes(lambda x: convolution(x, filter, (2, 3), "same", 2), dy, dx, (1, 8, 7, 2))


@pytest.mark.parametrize(
    ("op", "shape", "taps", "strides"),
    [
        (tf.conv2d_transpose, (2, 16, 14, 19), (4, 4, 19, 5), 2),
        (tf.conv3d_transpose, (1, 3, 6, 5, 2), (2, 3, 1, 2, 3), (1, 2, 3)),
    ],
)
def test_transposed_convolutions_are_transposes(op, shape, taps, strides):
    filter = normal(*taps)
    x = normal(*convolution(normal(*shape), filter, strides, "same").shape)
    y = op(x, filter, shape, strides, "same")
    assert_transposes(lambda y: convolution(y, filter, strides, "same"), x, y, shape)


def test_a_transposed_convolution_leaves_out_pixels_beyond_its_output_shape():
    def spread(x):
        return tf.conv2d_transpose(x, tf.ones([1, 2, 1, 1]), [1, 4, 1], 2, "same")

    y, slope = tf.value_and_grad(spread)([[[1], [2], [3]]])
    assert (y.data().tolist(), slope.data().tolist()) == ([1, 1, 2, 2], [2, 2, 0])


def test_a_transposed_convolution_refuses_an_output_shape_that_needs_more_pixels():
    with pytest.raises(ValueError, match=r"must have shape \[1, 5, 5, 1\], got \[1, 2, 2, 1\]"):
        tf.conv2d_transpose(normal(2, 2, 1), normal(2, 2, 1, 1), [9, 9, 1], 2, "same")


@pytest.mark.parametrize("pad", ["same", 2, [(0, 0), (3, 1), (0, 0)]])
def test_conv1d_matches_numpy(pad):
    x, filter = normal(2, 9, 3), normal(4, 3, 5)
    assert_close(tf.conv1d(x, filter, 2, pad), convolution(x, filter, 2, pad), atol=1e-5)


def test_conv1d_takes_channels_first():
    x, filter = normal(2, 9, 3), normal(4, 3, 5)
    y = tf.conv1d(x.mT, filter, 1, 1, "NCW", 2)
    assert_close(y, convolution(x, filter, 1, 1, 2).mT, atol=1e-5)


def test_conv3d_matches_numpy():
    x, filter = normal(2, 5, 6, 7, 3), normal(1, 3, 2, 3, 17)
    y = tf.conv3d(x, filter, (3, 1, 2), "same")
    assert_close(y, convolution(x, filter, (3, 1, 2), "same"), atol=1e-5)


def test_a_separable_convolution_mixes_after_spreading():
    x, spread, mix = normal(2, 5, 5, 3), normal(3, 3, 3, 2), normal(1, 1, 6, 4)
    expected = depthwise_convolution(x, spread, 2, "same") @ mix[0, 0]
    assert_close(tf.separable_conv2d(x, spread, mix, 2, "same"), expected, atol=1e-5)
