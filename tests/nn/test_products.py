import numpy as np
import pytest
from support import assert_close, normal

import pytfjs as tf

pytestmark = pytest.mark.usefixtures("every_backend")


@pytest.mark.parametrize(
    ("left", "right", "flip_left", "flip_right"),
    [
        ((1, 1), (1, 1), False, False),
        ((3, 0), (0, 2), False, False),
        ((1, 300), (300, 37), False, False),
        ((2, 1, 33, 19), (3, 19, 35), True, False),
        ((3, 41, 67), (67, 5), False, True),
        ((131, 257), (257, 99), True, True),
    ],
)
def test_matmul_matches_numpy(left, right, flip_left, flip_right):
    a, b = normal(*left), normal(*right, seed=1)
    y = tf.matmul(a.mT if flip_left else a, b.mT if flip_right else b, flip_left, flip_right)
    assert_close(y, a.astype(float) @ b, atol=1e-4)


@pytest.mark.parametrize("size", [2, 3000])
def test_matmul_counts_exactly_in_integers(size):
    flags = np.ones((1, size), bool)
    assert tf.matmul(flags, flags.T).array() == [[size]]
    assert tf.matmul(flags * 4099, flags.T * 41).array() == [[size * 4099 * 41]]


def test_matmul_names_the_sizes_that_differ():
    with pytest.raises(ValueError, match=r"a \[2, 3\] and b \[4, 2\] must match, got 3 and 4"):
        tf.matmul(normal(2, 3), normal(4, 2))
