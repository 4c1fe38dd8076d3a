import numpy as np
import pytest
from nn.references import convolution, depthwise_convolution
from support import assert_close, normal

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
