import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_close

import pytfjs as tf

L = tf.layers
THREADS = 8


@pytest.fixture(autouse=True)
def frequent_switches():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


def in_threads(work):
    start = threading.Barrier(THREADS)
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(lambda _: (start.wait(), work())[1], range(THREADS)))


def test_threads_that_meet_at_the_first_call_build_one_model():
    model = tf.sequential([L.identity(), L.embedding(4, 2, mask_zero=True), L.gru(2), L.dense(2)])
    x = np.array([[1, 3, 0], [2, 2, 2]])
    for result in in_threads(lambda: model.predict(x)):
        assert_close(result, model.predict(x))


def test_no_step_is_lost_among_threads_that_train_one_model():
    # The gradient of every weight is -1, so that each counts the steps.
    model = tf.sequential([L.dense(1, input_shape=[1], kernel_initializer="zeros")])
    model.compile(tf.train.sgd(1), lambda y_true, y_pred: -y_pred)
    in_threads(lambda: [model.train_on_batch([[1]], [0]) for _ in range(50)])
    assert [weight.item() for weight in model.weights] == [50 * THREADS] * 2
