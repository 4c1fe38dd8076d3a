import numpy as np
import pytest
from nn.references import pooling
from support import assert_close, normal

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
