"""What `save_graph_model` writes, TF.js runs with the same numbers, whatever the free sizes are."""

import pytest
from graph_cases import FUNCTIONS, examples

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
