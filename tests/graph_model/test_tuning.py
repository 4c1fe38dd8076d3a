"""Fine-tuning graph models."""

import pickle

import numpy as np
import pytest
from graph_support import Graph, floats
from support import assert_close, normal

import pytfjs as tf

X = normal(16, 2)


def base():
    graph = Graph()
    centred = graph.AddV2(graph.input("x", [None, 2]), graph.constant(floats(1, 1), name="mean"))
    first = graph.constant(normal(2, 3), name="a/kernel"), graph.constant(normal(3), name="a/bias")
    hidden = graph._FusedMatMul(centred, *first, fused_ops=["BiasAdd"], name="hidden")
    y = graph.MatMul(graph.Mul(hidden, 0.5), graph.constant(normal(3, 1), name="b/kernel"))
    graph.AddV2(y, graph.constant(floats(0), name="b/bias"), name="y")
    return graph.load("y")


def fitted(model, y, epochs=100):
    model.compile(optimizer=tf.train.adam(0.1), loss="meanSquaredError")
    model.fit(X, y, epochs=epochs, shuffle=False, verbose=0)
    return model


def test_learnable_weights_leave_out_the_constants_of_preprocessing_and_formulas():
    assert base().learnable_weights() == ["a/kernel", "a/bias", "b/kernel", "b/bias"]
    assert base().learnable_weights("hidden") == ["a/kernel", "a/bias"]


@pytest.mark.usefixtures("every_backend")
def test_only_the_chosen_weights_of_the_copy_learn(tmp_path):
    original = base()
    before = original.predict(X)
    tuned = fitted(original.fine_tune("b/*"), before + 2, epochs=200)
    saved = tf.load_model(tuned.save(tmp_path))
    assert_close(saved.predict(X), before + 2, atol=0.01)
    assert_close(saved.weights["a/kernel"], original.weights["a/kernel"])
    assert_close(original.predict(X), before)


def test_a_new_head_on_an_inner_node_is_saved_with_the_graph(tmp_path):
    head = tf.sequential([tf.layers.dropout(rate=0), tf.layers.dense(units=2)])
    tuned = fitted(base().fine_tune(outputs="hidden", head=head), X * 2, epochs=300)
    assert not tuned.weights
    assert_close(tuned.predict(X), X * 2, atol=0.05)
    saved = tf.load_model(tuned.save(tmp_path))
    assert saved.outputs[0].shape == (None, 2)
    assert_close(saved.predict(X[:5]), tuned.predict(X[:5]), atol=1e-5)


def test_training_resumes_from_a_save_or_a_pickle(tmp_path):
    y = X[:, :1]
    tuned = fitted(base().fine_tune(), y, epochs=2)
    loaded = tf.load_model(tuned.save(tmp_path, include_optimizer=True)).fine_tune()
    copies = [tuned, loaded, pickle.loads(pickle.dumps(tuned))]
    for model in copies:
        model.fit(X, y, epochs=2, shuffle=False, verbose=0)
        assert_close(model.predict(X), tuned.predict(X))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"weights": "c/*"}, ValueError, "'c/\\*' matches none"),
        ({"weights": []}, ValueError, "nothing would learn"),
        ({"outputs": "hiden"}, ValueError, "did you mean 'hidden'"),
        ({"head": np.tanh}, TypeError, "head must be a layers model"),
    ],
)
def test_wrong_choices_are_named(options, error, message):
    with pytest.raises(error, match=message):
        base().fine_tune(**options)


def test_the_state_of_other_weights_is_not_taken_over():
    files = fitted(base().fine_tune("b/*"), X[:, :1], epochs=1).save({}, include_optimizer=True)
    assert tf.load_model(files).fine_tune("a/*").optimizer is None
