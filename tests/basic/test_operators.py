import operator

import numpy as np
import pytest
from support import assert_close, normal

import pytfjs as tf

ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow"]
COMPARISONS = ["lt", "le", "gt", "ge", "eq", "ne"]


def ints(values):
    return tf.tensor(values, dtype="int32")


@pytest.mark.parametrize("name", ARITHMETIC + COMPARISONS)
def test_operator_follows_numpy_with_any_operand_on_either_side(name):
    apply, a, b = getattr(operator, name), np.float32([1, 2.5, 7]), np.float32([2, 2.5, 3])
    for left, right in [(tf.tensor(a), b), (a, tf.tensor(b)), (tf.variable(a), b.tolist())]:
        result = apply(left, right)
        assert isinstance(result, tf.Tensor)
        assert_close(result, apply(a, b))
    assert_close(apply(tf.tensor(a), 2), apply(a, 2))
    assert_close(apply(np.float32(2), tf.tensor(a)), apply(2, a))


def test_unary_and_logical_operators():
    x, p, q = tf.tensor([1, -2]), tf.tensor([True, True, False]), tf.tensor([True, False, False])
    assert [(-x).array(), (+x).array(), abs(x).array()] == [[-1, 2], [1, -2], [1, 2]]
    assert (p & q).array() == [True, False, False]
    assert (p | q).array() == [True, True, False]
    assert (p ^ q).array() == (~q & p).array() == [False, True, False]
    assert (ints([5, 6]) & 3).array() == [1, 2]


@pytest.mark.parametrize(
    "shapes", [[(2, 3), (3, 4)], [(3,), (3, 4)], [(5, 2, 3), (3,)], [(3,), (3,)]]
)
def test_matmul_operator_takes_vectors_as_numpy_does(shapes):
    a, b = (normal(*shape) for shape in shapes)
    assert_close(tf.tensor(a) @ b, a @ b)


def test_python_ints_keep_an_int32_tensor_exact():
    x = ints([16777217])
    for result in (x + 2, 2 + x, x + [2], tf.maximum(x, 0) + 2, tf.where([True], x, 0) + 2):  # noqa: RUF005
        assert (result.dtype, result.array()) == ("int32", [16777219])
    assert (x * 1.0).dtype == "float32"


def test_dividing_pixels_by_a_number_gives_fractions():
    pixels = ints([51, 255])
    assert_close(pixels / 255, [0.2, 1])
    assert_close(pixels.div(255), [0.2, 1])
    assert_close(pixels.div(pixels.numpy().max()), [0.2, 1])
    assert_close(pixels / ints([255]), [0.2, 1])
    assert pixels.div(ints([255])).array() == (pixels // 255).array() == [0, 1]


def test_bool_tensors_count_as_integers_in_arithmetic():
    flags = tf.tensor([True, False])
    assert (flags + flags).array() == [2, 0]


def test_the_sign_of_a_zero_operand_is_kept():
    x = tf.tensor([1])
    assert [(x / 0.0).item(), (x / -0.0).item()] == [np.inf, -np.inf]


def test_a_tensor_is_hashable_and_unequal_to_other_objects():
    x = tf.tensor([1, 2])
    assert {x: 1}[x] == 1
    assert x not in [None, object()]
