import dataclasses
import pickle
import weakref
from typing import NamedTuple

import numpy as np
import pytest
from support import assert_close, normal

import pytfjs as tf

pytestmark = pytest.mark.usefixtures("every_backend")


class Pair(NamedTuple):
    first: object
    second: object


def counted(function):
    def wrapper(*args, **kwargs):
        wrapper.calls += 1
        return function(*args, **kwargs)

    wrapper.calls = 0
    return wrapper


def test_python_runs_once_for_each_shape_and_plain_value():
    scale = counted(lambda x, by: x * by)
    compiled = tf.jit(scale)
    results = [compiled(tf.ones([n]), by=by).array() for n, by in [(1, 2), (1, 2), (2, 2), (1, 3)]]
    assert (results, scale.calls) == ([[2], [2], [2, 2], [3]], 3)


def test_nested_arguments_and_results_keep_their_form():
    swap = tf.jit(
        lambda pair, named: {"pair": Pair(pair.second, [-pair.first]), "tag": named["tag"]}
    )
    for _ in range(2):
        result = swap(Pair(tf.scalar(1), tf.tensor(["text"])), {"tag": "plain"})
        pair = result["pair"]
        assert (pair.first.array(), pair.second[0].array(), result["tag"]) == (
            ["text"],
            -1,
            "plain",
        )


def test_a_function_needs_no_tensor_arguments():
    assert tf.jit(lambda: tf.sum(tf.ones([100, 100])))().array() == 10_000


def test_python_control_flow_on_a_traced_value_is_an_error():
    with pytest.raises(tf.TracingError, match=r"tf\.where"):
        tf.jit(lambda x: x if x > 0 else -x)(tf.scalar(1))


def test_a_traced_tensor_is_an_error_outside_its_function():
    leaked = []
    tf.jit(lambda x: leaked.append(x + 1))(tf.scalar(1))
    with pytest.raises(tf.TracingError):
        leaked[0] + 1


def test_variables_are_updated_in_order_at_each_call():
    a, b = tf.variable([1, 1]), tf.variable([0, 0])

    @tf.jit
    def step():
        old = a.read()
        a.assign(a + b)
        b.assign(old)
        return a * 10

    assert [step().array()[0] for _ in range(4)] == [10, 20, 30, 50]


def test_prepared_weights_follow_an_assignment():
    x, w = normal(9, 20), tf.variable(normal(20, 30))
    layer = tf.jit(lambda x: x @ (w * 2))
    layer(x)
    w.assign(normal(20, 30, seed=1))
    assert_close(layer(x), x @ normal(20, 30, seed=1) * 2, atol=1e-4)


def test_shapes_that_depend_on_values_are_specialised_when_reached():
    @counted
    def positives(x):
        kept = tf.gather(x, tf.where(x > 0)[:, 0])
        return tf.unique(kept * len(kept)).values

    compiled = tf.jit(positives)
    cases = {
        (1, -1, 2): [2, 4],
        (3, 3, 3): [9],
        (5, 5, -1): [10],
        (4, -1, 3): [8, 6],
        (0, 0, 0): [],
    }
    for _ in range(2):
        for values, expected in cases.items():
            assert compiled(tf.tensor(values)).array() == expected
    assert positives.calls == 4


def test_a_bad_index_is_an_error_and_the_function_still_works():
    pick = tf.jit(lambda x, i: tf.gather(x, i))
    x = tf.tensor(normal(5, 40))
    with pytest.raises(IndexError):
        pick(x, np.array([1, 5], np.int32)).numpy()
    assert_close(pick(x, np.array([1, 4], np.int32)), x.numpy()[[1, 4]])


def test_a_long_chain_of_ops_compiles_without_deep_recursion():
    def chain(x):
        for _ in range(1500):
            x = x + 1
        return x

    assert tf.jit(chain)(tf.zeros([3])).array() == [1500] * 3


def test_ops_with_a_rarely_taken_path_can_feed_each_other():
    x = np.array([0.5, 1e9, -3] * 11, np.float32)
    assert_close(tf.jit(lambda x: tf.sin(tf.cos(tf.sin(x))))(x), np.sin(np.cos(np.sin(x))))


def test_the_sign_of_a_zero_argument_counts_and_nan_is_traced_once():
    traces = []
    divide = tf.jit(lambda x, by: traces.append(by) or x / by)
    results = [divide(tf.scalar(1), float(by)).item() for by in ("0", "-0", "nan", "nan")]
    assert (results[:2], len(traces)) == ([np.inf, -np.inf], 3)


def test_a_variable_made_in_every_call_starts_afresh():
    @tf.jit
    def plus_one(x):
        total = tf.variable(x)
        total.assign(total + 1)
        return total

    assert [plus_one(tf.scalar(x)).item() for x in (1, 10, 20, 30)] == [2, 11, 21, 31]


def test_a_variable_made_on_first_use_keeps_its_value():
    made = []

    @tf.jit
    def running_sum(x):
        if not made:
            made.append(tf.variable(0))
        made[0].assign(made[0] + x)
        return made[0]

    assert [running_sum(tf.scalar(x)).item() for x in (1, 10, 20, 30)] == [1, 11, 31, 61]


def test_a_compiled_method_belongs_to_its_object_and_goes_with_it():
    @dataclasses.dataclass
    class Scaler:
        factor: tf.Tensor

        @tf.jit
        def apply(self, x):
            return self.factor * x

    assert [Scaler(tf.scalar(n)).apply(tf.scalar(2)).item() for n in (3, 4)] == [6, 8]
    scaler = Scaler(tf.ones([100]))
    scaler.apply(tf.scalar(2))
    reference = weakref.ref(scaler)
    del scaler
    assert reference() is None


@tf.jit
def successor(x):
    return x + 1


def test_compiled_functions_can_be_sent_to_other_processes():
    assert pickle.loads(pickle.dumps(successor)) is successor
    assert pickle.loads(pickle.dumps(tf.jit(tf.neg)))(tf.scalar(1)).item() == -1


def test_a_list_of_traced_tensors_and_numbers_becomes_one_tensor():
    rotation = tf.jit(lambda c, s: tf.tensor([[c, -s, 0], [s, c, 0]]))
    assert rotation(tf.scalar(3), tf.scalar(4)).array() == [[3, -4, 0], [4, 3, 0]]
