import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from support import assert_close
from train_support import X, line, slope_of

import pytfjs as tf


def after_gradients(optimizer, *gradients, start=1.0):
    w = tf.variable(start)
    for gradient in gradients:
        optimizer.apply_gradients({w: gradient})
    return w


@pytest.mark.usefixtures("every_backend")
@pytest.mark.parametrize(
    ("optimizer", "expected"),
    [
        (lambda: tf.train.sgd(0.1), 1 - 0.3 - 0.4),
        (lambda: tf.train.momentum(0.1, 0.5), 1 - 0.3 - 0.55),
        (lambda: tf.train.momentum(0.1, 0.5, use_nesterov=True), 1 - 0.45 - 0.675),
        (lambda: tf.train.adagrad(0.1, 0), 1 - 0.1 - 0.1 * 4 / 5),
        (lambda: tf.train.rmsprop(0.1, 0, 0.5), 1 - 0.1 - 0.15),
        (
            lambda: tf.train.rmsprop(0.1, 0.5, centered=True),
            1 - 0.2 - 0.4 / (10.25 - 2.75**2) ** 0.5,
        ),
        (lambda: tf.train.adadelta(0.1, 0, 1), 1 - 0.3 - 0.4),
        (lambda: tf.train.adam(0.1, 0.5, 0.5), 1 - 0.1 - 0.1 * (11 / 3) / (41 / 3) ** 0.5),
        (lambda: tf.train.adamw(0.1, 0, 0, weight_decay=1), (0.9 - 0.1) * 0.9 - 0.1),
        (lambda: tf.train.adamax(0.1, 0.5, 0.5, decay=1), 1 - 0.1 - 0.05 * (11 / 3) / 4),
    ],
)
def test_two_steps_follow_the_update_rule(optimizer, expected):
    assert_close(after_gradients(optimizer(), 3, 4), expected)


def test_centred_rmsprop_stays_put_on_a_zero_gradient():
    assert after_gradients(tf.train.rmsprop(0.1, centered=True), 0).item() == 1


def test_minimize_gives_the_cost_and_moves_only_the_listed_variables():
    a, b = tf.variable(1), tf.variable(2)
    cost = tf.train.sgd(0.5).minimize(lambda: a * b, return_cost=True, var_list=[a])
    assert (cost.item(), a.item(), b.item()) == (2, 0, 2)


def test_gradients_may_be_given_by_the_variables_names():
    w, optimizer = tf.variable(3, name="named_in_this_test"), tf.train.sgd(0.5)
    optimizer.apply_gradients(optimizer.compute_gradients(lambda: 2 * w).grads)
    optimizer.apply_gradients({"named_in_this_test": 1})
    assert w.item() == 1.5
    with pytest.raises(ValueError, match="0 variables are named 'absent'"):
        optimizer.apply_gradients({"absent": 1})


def test_a_gradient_of_the_wrong_shape_changes_nothing():
    a, b, optimizer = tf.variable(1), tf.variable([1, 2]), tf.train.sgd(1)
    with pytest.raises(ValueError, match=r"got a gradient of float32\[\]"):
        optimizer.apply_gradients([(a, 1), (b, 1)])
    assert (a.item(), optimizer.iterations) == (1, 0)


def test_a_compiled_step_sees_a_new_learning_rate():
    w, optimizer = tf.variable(0), tf.train.sgd(1)
    step = tf.jit(lambda: optimizer.minimize(lambda: -w))
    step()
    optimizer.learning_rate = 10
    step()
    assert (w.item(), optimizer.iterations) == (11, 2)


def test_other_options_may_change_between_steps():
    optimizer = tf.train.momentum(1, 0)
    w = after_gradients(optimizer, 1, start=0)
    optimizer.set_momentum(0.5)
    optimizer.apply_gradients({w: 1})
    assert w.item() == -2.5


@pytest.mark.parametrize(
    ("clipping", "expected"),
    [
        ({"clipvalue": 3.5}, [3, -3.5, 3.5]),
        ({"clipnorm": 10}, [3, -4, 10]),
        ({"global_clipnorm": 6.5}, [1.5, -2, 6]),
        ({"global_clipnorm": 100}, [3, -4, 12]),
    ],
)
def test_clipping_limits_the_gradients(clipping, expected):
    a, b = tf.variable([0, 0]), tf.variable([0])
    tf.train.sgd(1, **clipping).apply_gradients({a: [3, -4], b: [12]})
    assert_close(-tf.concat([a, b]), expected)


def test_a_schedule_sets_the_rate_of_each_step():
    optimizer = tf.train.sgd(tf.train.piecewise_constant([1, 2], [100, 10, 1]))
    assert after_gradients(optimizer, -1, -1, -1, -1, start=0).item() == 112


def test_any_function_of_the_step_is_a_schedule():
    assert after_gradients(tf.train.sgd(lambda step: step + 1), -1, -1, start=0).item() == 3


def test_a_staircase_holds_its_rate_for_a_whole_period():
    schedule = tf.train.exponential_decay(8, 2, 0.5, staircase=True)
    assert_close(schedule([0, 1, 2, 5]), [8, 8, 4, 2])


def test_the_state_has_the_names_and_order_of_tfjs():
    a, b, optimizer = tf.variable(1, name="a"), tf.variable(1, name="b"), tf.train.adam()
    optimizer.minimize(lambda: a * b)
    assert [name for name, _ in optimizer.get_weights()] == ["iter", "a/m", "b/m", "a/v", "b/v"]


def test_a_new_optimizer_goes_on_from_the_state_of_another():
    first, second = tf.train.momentum(1, 0.5), tf.train.momentum(1, 0.5)
    after_gradients(first, 4)
    second.set_weights(first.get_weights())
    assert (after_gradients(second, 0, start=0).item(), second.iterations) == (-2, 2)


def test_state_of_another_shape_is_refused():
    optimizer = tf.train.momentum(1, 0.5)
    after_gradients(optimizer, 4)
    with pytest.raises(ValueError, match=r"state for it is float32\[2\]"):
        optimizer.set_weights([np.int32(7), [1, 2]])
    assert optimizer.iterations == 1


def test_an_optimizer_pickles_together_with_its_variables():
    optimizer = tf.train.momentum(1, 0.5)
    w, twin = pickle.loads(pickle.dumps((after_gradients(optimizer, 4, start=0), optimizer)))
    twin.apply_gradients({w: 0})
    assert (w.item(), optimizer.iterations) == (-6, 1)


def test_a_subclass_defines_only_its_update():
    @dataclass(eq=False)
    class Sign(tf.Optimizer):
        label: str = "sign"

        def update(self, weight, gradient, slots, step):
            return (weight - step.rate * tf.sign(gradient),)

    assert after_gradients(Sign(0.25), 7, 9).item() == 0.5


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: tf.train.sgd(-1), "learning_rate must be a number of at least 0"),
        (lambda: tf.train.adam(beta1=1), "beta1 must be .* below 1"),
        (lambda: tf.train.adam("fast"), "learning_rate .* got 'fast'"),
        (lambda: tf.train.cosine_decay(1, 0), "decay_steps must be an integer of at least 1"),
        (lambda: tf.train.piecewise_constant([1], [1]), "one value more"),
    ],
)
def test_a_bad_option_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_subclass_may_replace_apply_gradients_as_in_tfjs():
    class Halving(tf.Optimizer):
        def __init__(self):
            pass

        def apply_gradients(self, gradients):
            for variable, _ in gradients:
                variable.assign(variable / 2)

    model = line(8, Halving())
    model.fit(X, X, epochs=2, verbose=0)
    assert slope_of(tf.load_model(model.save({}, include_optimizer=True))) == 2
