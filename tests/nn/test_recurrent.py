from functools import partial

import numpy as np
import pytest
from support import assert_close, normal

import pytfjs as tf

pytestmark = pytest.mark.usefixtures("every_backend")

KERNEL, BIAS = normal(6, 12), normal(12)


def reference(data, c, h):
    write, value, forget, read = np.split(np.hstack([data, h]) @ KERNEL + BIAS, 4, 1)
    c = np.tanh(value) / (1 + np.exp(-write)) + c / (1 + np.exp(-forget - 0.5))
    return c, np.tanh(c) / (1 + np.exp(-read))


def test_each_lstm_cell_in_a_stack_feeds_the_next():
    data, c, h = normal(2, 3), normal(2, 2, 3, seed=1), normal(2, 2, 3, seed=2)
    cell = partial(tf.basic_lstm_cell, 0.5, KERNEL, BIAS)
    first = reference(data, c[0], h[0])
    second = reference(first[1], c[1], h[1])
    assert_close(tf.multi_rnn_cell([cell, cell], data, c, h), np.stack([first, second], 1))


def test_a_kernel_of_the_wrong_shape_is_named():
    with pytest.raises(ValueError, match=r"lstm_kernel must have shape \[5, 8\], got \[6, 12\]"):
        tf.basic_lstm_cell(0, KERNEL, BIAS, normal(1, 3), normal(1, 2), normal(1, 2))
