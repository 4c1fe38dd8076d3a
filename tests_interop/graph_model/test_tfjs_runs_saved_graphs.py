"""What `save_graph_model` writes, TF.js runs with the same numbers, whatever the free sizes are."""

import numpy as np
import pytest
from graph_cases import FUNCTIONS, examples
from support import normal

import pytfjs as tf


@pytest.fixture(scope="module")
def outcomes(run_in_tfjs, tmp_path_factory):
    root = tmp_path_factory.mktemp("saved")
    for name, (function, shapes) in FUNCTIONS.items():
        tf.save_graph_model(function, root / name, shapes)
    return run_in_tfjs({root / name: examples(FUNCTIONS[name][1]) for name in FUNCTIONS}), root


@pytest.mark.parametrize("name", FUNCTIONS)
def test_tfjs_runs_a_saved_function(name, outcomes):
    (tfjs, root), (function, shapes) = outcomes, FUNCTIONS[name]
    tfjs.assert_equal(root / name, [tf.jit(function)(*call) for call in examples(shapes)])


def test_tfjs_runs_layers_that_it_lacks_and_fine_tuned_graphs(run_in_tfjs, tmp_path):
    x = tf.input(shape=[None, 4])
    states = tf.layers.gru(units=3, reset_after=True, return_sequences=True)(x)
    attended = tf.layers.multi_head_attention(num_heads=2, key_dim=2)(states, states)
    layers = tf.model(inputs=x, outputs=attended)
    tf.save_graph_model(layers, tmp_path / "layers")

    function, shapes = FUNCTIONS["network"]
    base = tf.load_graph_model(tf.save_graph_model(function, {}, shapes))
    pooled = next(name for name, op in base.nodes.items() if op == "Mean")
    head = tf.sequential([tf.layers.dense(units=4, activation="softmax")])
    tuned = {"whole": base.fine_tune(), "headed": base.fine_tune("*", pooled, head)}
    (pictures,), rows = examples(shapes)[1], normal(2, 5, 4)
    for name, model in tuned.items():
        model.compile(optimizer="adam", loss="categoricalCrossentropy")
        model.fit(pictures, np.eye(2, 4), epochs=2, verbose=0)
        model.save(tmp_path / name, include_optimizer=name == "whole")

    inputs = {"layers": rows, "whole": pictures, "headed": pictures}
    tfjs = run_in_tfjs({tmp_path / name: [[value]] for name, value in inputs.items()})
    for name, model in {"layers": layers, **tuned}.items():
        tfjs.assert_equal(tmp_path / name, [model.predict(inputs[name])])
