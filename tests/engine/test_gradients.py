import numpy as np
import pytest
from support import assert_close, assert_gradient, normal

import pytfjs as tf

pytestmark = pytest.mark.usefixtures("every_backend")


def test_each_argument_gets_its_own_gradient_when_one_tensor_is_passed_twice():
    x = tf.scalar(3)
    assert [g.array() for g in tf.grads(lambda a, b: a * a * b)([x, x])] == [18, 9]


def test_an_inner_gradient_does_not_confuse_its_argument_with_the_outer_one():
    assert tf.grad(lambda x: x * tf.grad(lambda y: x + y)(x))(5).array() == 1


def test_an_unused_argument_has_a_zero_gradient():
    assert tf.grads(lambda a, b: a * 2)([[1], [1, 2]])[1].array() == [0, 0]


def test_dy_must_have_the_shape_of_the_result():
    with pytest.raises(ValueError, match=r"dy needs the result's shape \[2\], got \[1\]"):
        tf.grad(tf.neg)([1, 2], [1])


def test_variable_grads_leaves_out_frozen_variables():
    w, frozen = tf.variable(2, name="w"), tf.variable(5, trainable=False, name="frozen")
    value, slopes = tf.variable_grads(lambda: w * w * frozen)
    assert (value.array(), {name: g.array() for name, g in slopes.items()}) == (20, {"w": 20})


def test_a_custom_gradient_may_be_none_and_holds_through_jit():
    product = tf.custom_grad(lambda a, b, save: (a * b, lambda dy, saved: [dy * 7, None]))
    for function in (tf.grads(product), tf.jit(tf.grads(product)), tf.grads(tf.jit(product))):
        assert [g.array() for g in function([tf.scalar(2), tf.scalar(3)])] == [7, 0]


def test_jit_and_grad_commute_to_second_order():
    def cube(x):
        return x * x * x

    x = tf.tensor([1, 2])
    assert_close(tf.jit(tf.grad(cube))(x), [3, 12])
    assert_close(tf.grad(tf.jit(cube))(x), [3, 12])
    assert_close(tf.grad(tf.grad(tf.jit(cube)))(x), [6, 12])


def test_a_gradient_reaches_what_a_compiled_function_closes_over():
    assert tf.grad(lambda w: tf.jit(lambda x: x * (w + w))(tf.scalar(4)))(1).array() == 8


def test_a_gradient_reaches_the_variables_of_a_compiled_function():
    w = tf.variable([1, 2], name="w")
    loss = tf.jit(lambda x: tf.sum(w * w * x))
    assert tf.variable_grads(lambda: loss(tf.scalar(3))).grads["w"].array() == [6, 12]


def test_scan_matches_a_python_loop_in_both_directions():
    xs = normal(5, 3)
    for reverse in (False, True):
        last, sums = tf.scan(lambda s, x: (s + x, s + x), tf.zeros([3]), xs, reverse=reverse)
        step = -1 if reverse else 1
        assert_close(sums, np.cumsum(xs[::step], 0)[::step])
        assert_close(last, xs.sum(0))


def test_scan_can_swap_its_carries_and_nest():
    def inner(pair, _):
        return (pair[1], pair[0] + pair[1]), None

    def outer(pair, _):
        return tf.scan(inner, pair, length=3)[0], pair[0]

    _, every_third = tf.scan(outer, (tf.scalar(0), tf.scalar(1)), length=4)
    assert every_third.array() == [0, 2, 8, 34]


def test_scan_over_nothing_returns_its_first_carry():
    last, ys = tf.scan(lambda s, x: (s + x, s), tf.ones([2]), tf.zeros([0, 2]))
    assert (last.array(), ys.shape) == ([1, 1], (0, 2))


def test_scan_has_gradients_for_carries_sequences_and_what_it_closes_over():
    def recurrent(first, xs, w):
        last, ys = tf.scan(lambda h, x: (tf.tanh(h * w + x), h * x), first, xs)
        return last + ys

    assert_gradient(recurrent, normal(2), normal(3, 2), normal(2, seed=1), order=1)
    cubed = tf.grad(lambda w: tf.scan(lambda h, _: (h * w, None), tf.scalar(1), length=3)[0])
    assert_close(tf.grad(cubed)(2), 12)


def test_scan_refuses_a_carry_that_changes_shape():
    with pytest.raises(ValueError, match=r"carry starts as float32\[\], but"):
        tf.scan(lambda s, x: (s + x, None), tf.scalar(0), tf.ones([2, 3]))


def test_a_gradient_flows_through_a_list_of_tensors():
    assert tf.grad(lambda x: tf.sum([x, x * 2, 5]))(1).item() == 3


def test_scan_matches_a_carry_by_its_keys_in_any_order():
    def step(carry, x):
        return {"b": carry["b"] + x, "a": carry["a"]}, None

    last, _ = tf.scan(step, {"a": tf.scalar(0), "b": tf.scalar(10)}, tf.tensor([1, 2]))
    assert (last["a"].item(), last["b"].item()) == (0, 13)


def test_scan_carries_python_numbers():
    count, counts = tf.scan(lambda count, _: (count + 1, count), 0, length=3)
    assert (count.item(), counts.array()) == (3, [0, 1, 2])
