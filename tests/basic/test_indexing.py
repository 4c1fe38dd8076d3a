import numpy as np
import pytest
from support import assert_close, assert_gradient, normal

import pytfjs as tf

X = normal(4, 5, 6)
MASK = X[..., 0] > 0
KEYS = [
    np.s_[()],
    np.s_[1],
    np.s_[-1, 2, 3],
    np.s_[1:3],
    np.s_[::-1, 1::2, 4:0:-3],
    np.s_[..., None, 2],
    np.s_[None, :, -100:100],
    np.s_[3:1],
    np.s_[np.int64(2), np.int32(1) :],
    np.s_[[2, -1, 2]],
    np.s_[:, [[0, 1], [4, -2]]],
    np.s_[[0, 1], [2, 3]],
    np.s_[:, [0, 1], [2, 3]],
    np.s_[[0, 1], :, [[2], [3]]],
    np.s_[1, :, [2, 3]],
    np.s_[:, 1, None, [2, 3]],
    np.s_[None, ..., [5, 0]],
    np.s_[MASK],
    np.s_[MASK, 1:3],
    np.s_[:, MASK[0]],
    np.s_[[True, False, True, False], 2],
    np.s_[X > 100],
]


@pytest.mark.usefixtures("every_backend")
@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_indexing_follows_numpy_eager_and_compiled(key):
    assert_close(tf.tensor(X)[key], X[key])
    assert_close(tf.jit(lambda x: x[key])(X), X[key])


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_indexing_is_differentiable(key):
    assert_gradient(lambda x: x[key] ** 2, X)


def test_an_index_may_be_a_traced_tensor():
    row = tf.jit(lambda x, i: x[i, 0])
    for i in (2, -1):
        assert_close(row(X, tf.scalar(i, "int32")), X[i, 0])


@pytest.mark.parametrize(
    ("key", "message"),
    [
        (4, "index 4 is out of range for axis 0 of size 4"),
        (np.s_[0, 0, 0, 0], "too many indices"),
        (np.s_[..., 0, ...], "one ellipsis"),
        ([0, 4], r"must be in \[0, 4\)"),
        (1.5, "int32 positions or a bool mask"),
        ([True, False], "mask of shape"),
    ],
)
def test_a_bad_index_is_an_index_error(key, message):
    with pytest.raises(IndexError, match=message):
        tf.tensor(X)[key]


def test_iterating_gives_the_rows():
    x = normal(70, 2)
    assert_close(tf.stack(list(tf.tensor(x))), x)


def test_a_slice_outlives_its_disposed_source():
    x = tf.tensor([[1, 2], [3, 4]])
    row = x[1]
    x.dispose()
    assert row.array() == [3, 4]
