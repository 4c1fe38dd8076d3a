"""Inputs, outputs and signatures."""

import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from graph_support import Graph, floats, shape_attribute
from support import assert_close

import pytfjs as tf


def affine():
    graph = Graph()
    scaled = graph.Mul(graph.input("x", [None, 2]), floats(2, 3), name="scaled")
    graph.AddV2(scaled, floats(1, 1), name="y")
    return graph


def difference(**fields):
    graph = Graph()
    a, b = graph.input("a", [1]), graph.input("b", [1])
    graph.Sub(a, b, name="minus")
    graph.AddV2(a, b, name="plus")
    return graph.load(**fields)


def signature(**sides):
    return {side: {k: {"name": v} for k, v in names.items()} for side, names in sides.items()}


@pytest.mark.usefixtures("every_backend")
@pytest.mark.parametrize(
    "given",
    [
        np.array([[1, 2]], np.float32),
        np.array([[1, 2]], np.float64),
        np.array([[1, 2]], np.uint8),
        np.array([[1, 0, 2]], np.float32)[:, ::2],
        [[1, 2]],
        [np.array([[1, 2]])],
        {"x": [[1, 2]]},
        {"x:0": [[1, 2]]},
    ],
)
def test_predict_takes_arrays_lists_and_names(given):
    assert_close(affine().load().predict(given), [[3, 7]])


def test_a_free_size_takes_any_value():
    model = affine().load()
    for batch in (1, 3, 0):
        assert model.predict(np.ones((batch, 2))).shape == (batch, 2)


def test_inputs_and_outputs_describe_the_model():
    output = {
        "name": "y:0",
        "dtype": "DT_FLOAT",
        "tensorShape": shape_attribute([None, 2])["shape"],
    }
    model = affine().load(signature={"outputs": {"result": output}})
    assert [(i.name, i.shape, i.dtype) for i in model.inputs] == [("x", (None, 2), "float32")]
    assert [(o.name, o.shape, o.dtype) for o in model.outputs] == [("y", (None, 2), "float32")]
    assert (model.input_nodes, model.output_nodes) == (["x"], ["result"])


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        (np.ones((1, 3)), ValueError, r"input 'x' must have shape \[None, 2\], got \[1, 3\]"),
        (np.ones(2), ValueError, "input 'x' .* add a batch axis"),
        ([["a", "b"]], TypeError, "input 'x': the values must be float32, got string"),
        ([np.ones((1, 2))] * 2, ValueError, r"takes 1 input\(s\), \['x'\], and got 2"),
        ({"z": np.ones((1, 2))}, ValueError, "no node 'z'"),
        ({}, ValueError, r"also need the input\(s\) \['x'\]"),
    ],
)
def test_a_wrong_input_is_named(given, error, message):
    with pytest.raises(error, match=message):
        affine().load().predict(given)


def test_fractions_are_not_cut_off_to_fit_an_integer_input():
    graph = Graph()
    graph.Neg(graph.input("ids", [1], "int32"))
    assert graph.load().predict([3]).array() == [-3]
    with pytest.raises(TypeError, match="input 'ids': the values must be int32"):
        graph.load().predict([0.5])


def test_a_free_size_that_does_not_suit_the_graph_names_the_input_and_the_node():
    graph = Graph()
    graph.AddV2(graph.input("x"), floats(1, 2), name="sum")
    with pytest.raises(ValueError, match=r"test.json: with input 'x' of shape \[3\]: node 'sum'"):
        graph.load().predict(np.ones(3))


def test_without_a_signature_the_outputs_are_the_nodes_that_nothing_reads():
    assert [y.array() for y in difference().predict([[5], [3]])] == [[2], [8]]


def test_the_signature_sets_the_order_and_the_names():
    names = signature(inputs={"second": "b:0", "first": "a:0"}, outputs={"out": "minus:0"})
    model = difference(signature=names)
    assert model.predict([[5], [3]]).array() == [-2]
    assert model.execute({"first": [5], "second": [3]}, "out").array() == [2]


def test_a_signature_in_the_metadata_wins_and_structured_keys_give_a_dict():
    metadata = {"signature": signature(outputs={"o": "plus"}), "structuredOutputKeys": ["total"]}
    model = difference(signature=signature(outputs={"o": "minus"}), userDefinedMetadata=metadata)
    assert {k: v.array() for k, v in model.predict([[5], [3]]).items()} == {"total": [8]}


@pytest.mark.parametrize("names", [("sum", "gap"), ("Identity_1:0", "Identity:0")])
def test_structured_keys_find_their_outputs_in_whatever_order_the_converter_lists_those(names):
    graph = Graph()
    a, b = graph.input("a", [1]), graph.input("b", [1])
    graph.Identity(graph.Sub(a, b), name="Identity")
    graph.Identity(graph.AddV2(a, b), name="Identity_1")
    model = graph.load(
        signature=signature(outputs=dict(zip(names, ["Identity_1:0", "Identity:0"], strict=True))),
        userDefinedMetadata={"structuredOutputKeys": ["gap", "sum"]},
    )
    assert {k: v.array() for k, v in model.predict([[5], [3]]).items()} == {"gap": [2], "sum": [8]}


def test_execute_runs_from_and_to_any_node():
    model = affine().load()
    assert model.execute({"scaled": [[1, 2]]}).array() == [[2, 3]]
    scaled, x = model.execute([[1, 2]], ["scaled", "x"])
    assert (scaled.array(), x.array()) == ([[2, 6]], [[1, 2]])


def test_a_misspelt_node_gets_a_suggestion():
    with pytest.raises(ValueError, match="no node 'scald'; did you mean 'scaled'"):
        affine().load().execute([[1, 2]], "scald")


def test_an_input_with_a_default_may_be_left_out():
    graph = Graph()
    graph.Mul(graph.input("x"), graph.PlaceholderWithDefault(2.0, name="gain"))
    model = graph.load()
    assert model.predict(floats(3)).array() == [6]
    assert model.predict({"x": floats(3), "gain": 5}).array() == [15]


def test_results_share_nothing_with_the_inputs_or_the_weights():
    graph = Graph()
    model = graph.load(graph.Identity(graph.input("x")), graph.Identity(floats(7)))
    x = floats(1)
    echo, weight = model.predict(x)
    x[0] = 2
    weight.dispose()
    assert echo.array() == [1]
    assert model.predict(x)[1].array() == [7]


def test_threads_and_processes_can_share_a_model():
    model = pickle.loads(pickle.dumps(affine().load()))
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda n: model.predict(np.full((1, 2), n)).array(), range(8))
    assert list(results) == [[[2 * n + 1, 3 * n + 1]] for n in range(8)]


def test_gradients_flow_through_a_model():
    assert_close(tf.grad(affine().load().predict)(tf.tensor([[1, 1]])), [[2, 3]])


def test_a_disposed_model_says_so():
    model = affine().load()
    model.predict([[1, 2]])
    model.dispose()
    with pytest.raises(ValueError, match="disposed"):
        model.predict([[1, 2]])


def test_a_name_from_tfjs_is_answered_with_the_python_one():
    graph = Graph()
    graph.Neg(graph.input("x"))
    with pytest.raises(AttributeError, match=r"in Python it is GraphModel\.execute"):
        graph.load().executeAsync([1])


def test_sizes_after_a_search_follow_what_each_call_finds():
    graph = Graph()
    found = graph.Where(graph.Greater(graph.input("x"), 0.0))
    graph.Fill(graph.Mul(graph.Shape(found), np.int32([1, 2])), 7.0)
    model = graph.load()
    for values, count in [([1, 1, 0], 2), ([0, 1, 0], 1), ([0, 1, 1], 2)]:
        filled = model.predict(values)
        assert filled.array() == [[7, 7]] * count
        filled.dispose()


def test_a_dropped_model_frees_its_weights_without_the_collector():
    graph = Graph()
    double = graph.function("double", ["v"], lambda g, v: [g.AddV2(v, v)])
    product = graph.MatMul(graph.input("x"), graph.constant(np.ones([2, 2], "f"), name="w"))
    graph.PartitionedCall(product, f=double)
    model = graph.load()
    assert model.predict([[1, 2]]).array() == [[6, 6]]
    weight = weakref.ref(model.weights["w"])
    gc.disable()
    try:
        del model
        assert weight() is None
    finally:
        gc.enable()
