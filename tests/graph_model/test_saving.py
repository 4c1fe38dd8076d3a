"""Saving graph models, and saving functions and layers models as graph models."""

import json
import re

import numpy as np
import pytest
from graph_cases import FUNCTIONS, examples
from graph_support import Graph, floats
from support import assert_close, normal

import pytfjs as tf


def reloaded(model, inputs=None):
    return tf.load_graph_model(tf.save_graph_model(model, {}, inputs))


def listed(result):
    if isinstance(result, dict):
        return list(result.values())
    return [result] if isinstance(result, tf.Tensor) else result


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_saved_function_gives_the_same_for_other_sizes(name):
    function, shapes = FUNCTIONS[name]
    call = examples(shapes)[1]
    pairs = listed(reloaded(function, shapes).predict(call)), listed(tf.jit(function)(*call))
    for saved, original in zip(*pairs, strict=True):
        assert saved.dtype == original.dtype
        assert_close(saved, original, rtol=1e-4, atol=1e-5)


def test_scales_biases_and_activations_are_merged_into_products():
    ops = [op for op in reloaded(*FUNCTIONS["network"]).nodes.values() if op != "Const"]
    fused = ["_FusedConv2D", "FusedDepthwiseConv2dNative", "Mean", "_FusedMatMul"]
    assert ops == ["Placeholder", *fused, "Softmax", "Identity"]


def test_the_names_come_from_the_parameters_and_the_result():
    weight = tf.variable([2.0])
    function = tf.jit(lambda ids, gain: {"total": tf.cast(ids, "float32") * gain * weight})
    weight.assign([3.0])
    model = reloaded(function, [tf.TensorInfo("", (None, 1), "int32"), np.float32(0)])
    assert model.inputs == [
        tf.TensorInfo("ids", (None, 1), "int32"),
        tf.TensorInfo("gain", (), "float32"),
    ]
    assert model.predict({"gain": 2, "ids": [[1], [2]]})["total"].array() == [[6], [12]]


def test_a_layers_model_is_saved_with_its_own_inputs():
    model = tf.sequential([tf.layers.flatten(input_shape=[2, 3]), tf.layers.dense(units=2)])
    graph = reloaded(model)
    assert (graph.inputs[0].shape, graph.outputs[0].shape) == ((None, 2, 3), (None, 2))
    assert_close(graph.predict(normal(5, 2, 3)), model.predict(normal(5, 2, 3)))


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: tf.stack(tf.unstack(x)), ValueError, "give the inputs fixed sizes"),
        (lambda x: x * x.shape[0] ** 0.5, ValueError, "Multiply depends on a free size"),
        (lambda x: x + tf.random_gamma([2], 1), ValueError, "RandomGamma cannot be saved"),
        (lambda x: tf.variable(0.0).assign(x[0, 0]), ValueError, "cannot assign a variable"),
        (lambda x: [x, [x]], TypeError, "must be a tensor, or a list or dict of them"),
    ],
)
def test_what_a_graph_cannot_hold_is_refused_before_anything_is_written(
    function, error, message, tmp_path
):
    with pytest.raises(error, match=message):
        tf.save_graph_model(function, tmp_path / "model", [None, 2])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("function", "shape"),
    [
        (lambda x: x if x.shape[0] == 1 else x - tf.mean(x, 0), "[1, 166, 149]"),
        (lambda x: x * x.max().item() if len(x) == 1 else x, "[1, 166, 149]"),
        (lambda x: x / max(x.shape[0] - 1, 0.5), "[1, 166, 149]"),
        (lambda x: x * (2 if len(x) == 32 else 3), "[32, 166, 149]"),
        (lambda x: tf.squeeze(tf.sum(x, [1, 2])), "[1, 166, 149]"),
        (lambda x: x[:, ::2] if x.shape[1] > 1000 else x, "[3, 2048, 2048]"),
        (lambda x: -x if x.shape[1] == x.shape[2] else x, "[3, 1, 1]"),
    ],
)
def test_a_branch_for_some_size_is_refused_and_the_size_named(function, shape):
    with pytest.raises(ValueError, match=re.escape(f"something else for inputs of shape {shape}")):
        reloaded(function, [None, None, None])


def test_a_branch_that_only_swaps_operands_is_refused():
    with pytest.raises(ValueError, match="other ops for other sizes"):
        reloaded(lambda a, b: a - b if len(a) < 100 else b - a, [[None], [None]])


def test_a_branch_on_finding_nothing_is_refused():
    def count(x):
        found = tf.where(x > 0)
        return tf.sum(found) if len(found) else tf.scalar(-1, "int32")

    with pytest.raises(ValueError, match="when it finds 0"):
        reloaded(count, [4])


def test_a_shortcut_that_changes_no_result_is_saved():
    model = reloaded(lambda x: x[0] if len(x) == 1 else tf.mean(x, 0), [None, 2])
    assert model.predict([[1, 2]]).array() == [1, 2]


def test_a_size_for_which_the_saved_model_would_fail_is_named():
    with pytest.warns(UserWarning, match=re.escape("fails for inputs of shape [1]")):
        reloaded(lambda x: tf.slice(x, min(len(x) - 1, 1), 1), [None])


def test_a_size_is_taken_from_the_tensor_that_has_it_for_small_inputs_too():
    def function(x):
        longer = tf.concat([x, x[:2]])  # by two, unless x is shorter than that
        return longer, tf.range(0, len(longer))

    assert reloaded(function, [None]).predict([7])[1].array() == [0, 1]


def test_a_size_is_told_from_a_number_that_equals_it():
    model = reloaded(lambda x: x * len(x) + 3 + 10, [None])
    assert model.predict([1, 2]).array() == [15, 17]


def test_a_graph_model_is_saved_as_it_was_loaded(tmp_path):
    graph = Graph()
    graph.Mul(graph.input("x"), floats(0.1, 3))
    path = graph.load(userDefinedMetadata={"a": 1}).save(
        tmp_path, quantize="float16", metadata={"b": 2}
    )
    assert json.loads(path.read_text())["modelTopology"] == graph.topology()
    model = tf.load_model(tmp_path)
    assert model.metadata == {"a": 1, "b": 2}
    assert model.predict([1, 1]).array() == [np.float16(0.1), 3]


def test_a_model_keeps_its_labels_when_it_becomes_a_graph():
    layers = tf.sequential([tf.layers.dense(units=2, input_shape=[3])])
    files = layers.save({}, metadata={"labels": ["no", "yes"]})
    graph = reloaded(tf.load_model({**files, "metadata.json": b"{}"}))
    assert graph.metadata == {"labels": ["no", "yes"]}
    assert graph.side_files == {"metadata.json": b"{}"}
