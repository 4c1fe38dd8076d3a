import numpy as np
import pytest
from support import assert_close

import pytfjs as tf

# Of a normal distribution that is cut at two standard deviations.
TRUNCATED = 0.8796


@pytest.mark.parametrize(
    ("name", "deviation"),
    [
        ("glorot_uniform", (2 / 600) ** 0.5),
        ("glorot_normal", (2 / 600) ** 0.5 * TRUNCATED),
        ("he_uniform", (2 / 200) ** 0.5),
        ("he_normal", (2 / 200) ** 0.5 * TRUNCATED),
        ("lecun_uniform", (1 / 200) ** 0.5),
        ("lecun_normal", (1 / 200) ** 0.5 * TRUNCATED),
        ("random_uniform", 0.05 / 3**0.5),
        ("random_normal", 0.05),
        ("truncated_normal", 0.05 * TRUNCATED),
    ],
)
def test_a_random_initializer_has_its_spread(name, deviation):
    values = getattr(tf.initializers, name)(seed=1).apply([2, 2, 50, 100]).numpy()
    assert_close([values.std(), values.mean()], [deviation, 0], rtol=0, atol=0.03 * deviation)


@pytest.mark.parametrize("shape", [(3, 5), (5, 3)])
def test_orthogonal_has_unit_singular_values_times_its_gain(shape):
    matrix = tf.initializers.orthogonal(gain=2).apply(shape)
    assert_close(np.linalg.svd(matrix, compute_uv=False), [2, 2, 2])


def test_the_programs_seed_repeats_a_models_first_weights():
    def first_kernel():
        tf.set_seed(3)
        return tf.sequential([tf.layers.dense(4, input_shape=[4])]).weights[0].array()

    assert first_kernel() == first_kernel()
    tf.set_seed(None)


def test_l1_and_l2_each_leave_the_other_out():
    x = tf.tensor([3, -4])
    assert tf.regularizers.l1(l1=1).apply(x).item() == 7
    assert tf.regularizers.l2(l2=1).apply(x).item() == 25


@pytest.mark.parametrize(
    ("constraint", "expected"),
    [
        (tf.constraints.non_neg(), [[3, 0], [4, 0]]),
        (tf.constraints.unit_norm(), [[0.6, 0], [0.8, -1]]),
        (tf.constraints.max_norm(max_value=1), [[0.6, 0], [0.8, -0.5]]),
        (tf.constraints.min_max_norm(min_value=1, max_value=3, rate=0.5), [[2.4, 0], [3.2, -0.75]]),
    ],
)
def test_a_constraint_projects_the_columns(constraint, expected):
    assert_close(constraint.apply(tf.tensor([[3, 0], [4, -0.5]])), expected)
