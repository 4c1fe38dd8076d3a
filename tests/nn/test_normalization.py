import numpy as np
import pytest
from support import assert_close, assert_gradient, normal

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
    for softmax in (tf.softmax, tf.jit(tf.softmax)):
        assert_close(softmax(x), weights / weights.sum(-1, keepdims=True))


def test_softmax_takes_only_the_last_axis():
    with pytest.raises(ValueError, match="softmax: dim must be the last axis"):
        tf.softmax(normal(2, 3), 0)


def test_batch_norm_gradients_hold_to_second_order_for_all_inputs():
    mean, offset, scale, variance = normal(3), normal(2, 1), normal(1, seed=1), [0.5, 1, 2]
    assert_gradient(tf.batch_norm, normal(4, 2, 3), mean, variance, offset, scale)


def test_a_batch_norm_twin_takes_only_its_rank():
    assert tf.batch_norm3d(normal(2, 2, 2), 0, 1).rank == 3
    with pytest.raises(ValueError, match="batch_norm2d: expected a tensor of rank 2"):
        tf.batch_norm2d(normal(2, 2, 2), 0, 1)


@pytest.mark.parametrize("shape", SHAPES)
def test_log_softmax_matches_numpy(shape):
    x = 100 * normal(*shape).astype(float)
    for log_softmax in (tf.log_softmax, tf.jit(tf.log_softmax)):
        assert_close(log_softmax(x), x - np.logaddexp.reduce(x, -1, keepdims=True), atol=1e-4)


@pytest.mark.parametrize("op", [tf.softmax, tf.log_softmax])
def test_softmax_gradients_hold_to_second_order(op):
    assert_gradient(op, normal(3, 5))


def test_huge_logits_give_finite_probabilities_and_gradients():
    value, slope = tf.value_and_grad(tf.softmax)([1000, 1000, -1000], [1, 0, 0])
    assert_close(value, [0.5, 0.5, 0])
    assert_close(slope, [0.25, -0.25, 0])


def test_dropout_keeps_the_mean_and_its_gradient_has_the_same_mask():
    value, slope = tf.value_and_grad(lambda x: tf.dropout(x, 0.2, seed=1))(tf.ones([20_000]))
    assert set(value.array()) == {0, 1.25}
    assert abs(value.numpy().mean() - 1) < 0.02
    assert_close(slope, value)


def test_dropout_makes_one_choice_for_each_element_of_the_noise_shape():
    kept = tf.dropout(tf.ones([50, 4]), 0.5, [None, 1], seed=1).numpy()
    assert set(kept.sum(1)) == {0, 8}


def test_compiled_dropout_chooses_anew_at_each_call():
    drop = tf.jit(lambda x: tf.dropout(x, 0.5))
    assert drop(tf.ones([200])).array() != drop(tf.ones([200])).array()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((1,), r"rate must be in \[0, 1\)"), ((0.5, [2, 3]), "noise_shape .* must broadcast")],
)
def test_dropout_names_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        tf.dropout(normal(3), *arguments)
