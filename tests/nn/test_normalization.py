import numpy as np
import pytest
from support import assert_close, normal

import pytfjs as tf

pytestmark = pytest.mark.usefixtures("every_backend")

SHAPES = [(1,), (0, 3), (3, 5, 7), (300, 203)]


@pytest.mark.parametrize("shape", SHAPES)
def test_batch_norm_matches_numpy(shape):
    x = normal(*shape)
    mean, root, offset, scale = normal(4, shape[-1])
    expected = (x - mean) / np.sqrt(root**2 + 0.1) * scale + offset
    assert_close(tf.batch_norm(x, mean, root**2, offset, scale, 0.1), expected, atol=1e-5)


def test_batch_norm_refuses_statistics_larger_than_x():
    with pytest.raises(ValueError, match=r"mean \[2, 3\] must broadcast to x \[3\]"):
        tf.batch_norm(normal(3), normal(2, 3), 1)


@pytest.mark.parametrize("shape", SHAPES)
def test_softmax_matches_numpy(shape):
    x = 5 * normal(*shape)
    weights = np.exp(x.astype(float))
    assert_close(tf.softmax(x), weights / weights.sum(-1, keepdims=True))


def test_softmax_takes_only_the_last_axis():
    with pytest.raises(ValueError, match="softmax: dim must be the last axis"):
        tf.softmax(normal(2, 3), 0)
