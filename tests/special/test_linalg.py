import numpy as np
import pytest
from support import assert_close, assert_gradient, normal

import pytfjs as tf

pytestmark = pytest.mark.usefixtures("every_backend")


def reflected(x):
    """Householder's method, with a reflection at every column."""
    q, r = np.eye(len(x)), np.array(x, float)
    for j in range(min(r.shape)):
        mirror = np.where(np.arange(len(r)) >= j, r[:, j], 0)
        mirror[j] += np.linalg.norm(mirror) * (1 if r[j, j] > 0 else -1)
        reflection = np.eye(len(r)) - 2 * np.outer(mirror, mirror) / (mirror @ mirror)
        q, r = q @ reflection, reflection @ r
    return q, r


@pytest.mark.parametrize(
    "x", [normal(4, 4), normal(5, 2), normal(2, 5), np.eye(4, 3), [[0, 2, 2], [1, 1, 1], [0, 1, 2]]]
)
def test_qr_has_the_signs_of_householders_method(x):
    (q, r), inner = reflected(x), min(np.shape(x))
    expected = [q, r, q[:, :inner], r[:inner]]
    for actual, wanted in zip([*tf.linalg.qr(x, True), *tf.linalg.qr(x)], expected, strict=True):
        assert_close(actual, wanted, atol=1e-5)


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("x", [normal(2, 1, 5, 3), np.zeros((3, 2)), np.ones((3, 2))])
def test_qr_factors_batches_and_matrices_of_low_rank(x, full):
    q, r = map(np.asarray, tf.linalg.qr(x, full))
    assert_close(q @ r, x, atol=1e-5)
    assert np.allclose(q.mT @ q, np.eye(q.shape[-1]), atol=1e-5)


def test_gram_schmidt_keeps_nearly_parallel_vectors_orthogonal():
    vectors = tf.linalg.gram_schmidt([[1, 1, 1], [1, 1, 1.0001]])
    assert_close(vectors, [np.ones(3) / 3**0.5, np.array([-1, -1, 2]) / 6**0.5], atol=1e-4)


@pytest.mark.parametrize(("lower", "upper"), [(0, 0), (1, -1), (-1, 2)])
@pytest.mark.parametrize("shape", [(3, 4), (2, 35, 37)])
def test_band_part_keeps_the_diagonals_asked_for(lower, upper, shape):
    x = normal(*shape)
    expected = np.tril(np.triu(x, -lower if lower >= 0 else -99), upper if upper >= 0 else 99)
    assert_close(tf.linalg.band_part(x, lower, upper), expected)
    assert_close(tf.jit(tf.linalg.band_part)(x, np.int32(lower), np.int32(upper)), expected)


def joined_factors(x, full):
    return tf.concat([factor.flatten() for factor in tf.linalg.qr(x, full)])


@pytest.mark.parametrize(
    ("function", "shape"),
    [
        (lambda x: joined_factors(x, False), (3, 3)),
        (lambda x: joined_factors(x, False), (2, 4, 2)),
        (lambda x: joined_factors(x, False), (2, 4)),
        (lambda x: joined_factors(x, True), (4, 2)),
        (tf.linalg.gram_schmidt, (2, 3)),
        (lambda x: tf.square(tf.linalg.band_part(x, 1, 0)), (3, 3)),
    ],
)
def test_gradients_match_finite_differences(function, shape):
    assert_gradient(function, normal(*shape) + 4 * np.eye(*shape[-2:]))


def test_confusion_matrix_counts_labels_by_row():
    assert tf.math.confusion_matrix([0, 2, 2], [1, 2, 2], 3).array() == [
        [0, 1, 0],
        [0, 0, 0],
        [0, 0, 2],
    ]


@pytest.mark.parametrize(
    ("op", "arguments", "message"),
    [
        (tf.linalg.qr, ([1, 2],), "rank 2 or more"),
        (tf.linalg.band_part, (np.eye(2), 3, 0), "num_lower can be at most 2"),
        (tf.linalg.gram_schmidt, (np.ones((3, 2)),), "no more of them"),
        (tf.grad(lambda x: tf.linalg.qr(x)[0]), (np.zeros((2, 2)),), "full rank"),
        (tf.math.confusion_matrix, ([0], [0, 1], 2), "one length"),
        (tf.math.confusion_matrix, ([0], [2], 2), r"must be in \[0, 2\)"),
    ],
)
def test_bad_arguments_are_named(op, arguments, message):
    with pytest.raises((ValueError, IndexError), match=message):
        np.asarray(op(*arguments))
