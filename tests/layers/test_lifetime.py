import gc
import weakref

import pytest
from support import assert_close, normal

import pytfjs as tf

L = tf.layers
X = normal(4, 3, 2)


@pytest.fixture(autouse=True)
def without_the_cycle_collector():
    gc.disable()
    yield
    gc.enable()


def stacked():
    inner = tf.sequential([L.bidirectional(L.lstm(2), input_shape=[3, 2])])
    return tf.sequential([inner, L.batch_normalization(), L.dense(2, name="last")])


def reading_its_own_output():
    x, dense = tf.input([3, 2]), L.dense(2, name="last")
    return tf.model(x, L.global_max_pooling1d()(dense(dense(x))))


def loaded():
    return tf.load_model(stacked().save({}))


@pytest.mark.parametrize("make", [stacked, reading_its_own_output, loaded])
def test_a_dropped_model_is_freed_at_once_whatever_it_has_done(make):
    model = make()
    model.compile("adam", "mse")
    model.fit(X, X[:, 0], validation_data=(X, X[:, 0]), verbose=0)
    model.predict(X)
    model.execute(X, "last")
    model.save({}, include_optimizer=True)
    parts = [model, model.optimizer, *model.layers, *model.weights]
    references = [weakref.ref(part) for part in [*parts, *(w.value.storage for w in model.weights)]]
    del model, parts
    assert [reference() for reference in references] == [None] * len(references)


def test_layers_that_outlive_their_model_are_still_connected():
    first, *_, last = loaded().layers
    assert last.output is last.output
    model = tf.model(first.get_input_at(-1), last.output)
    assert_close(model.predict(X), last(model.layers[-2](first(X))))


def test_a_layer_remembers_calls_whose_results_were_not_kept():
    dense = L.dense(1)
    for shape in ([2], [3, 2]):
        dense(tf.input(shape))
    assert [dense.get_output_at(n).shape for n in (0, 1)] == [(None, 1), (None, 3, 1)]


def test_a_shared_layer_does_not_keep_the_models_that_it_was_part_of():
    shared = tf.sequential([L.dense(1, input_shape=[2])]).layers[0]
    model = tf.sequential([L.dense(2, input_shape=[5]), shared])
    weight = weakref.ref(model.weights[0])
    del model
    assert weight() is None
