"""A graph that is wrong is refused with a ModelError that names the file and the cause."""

import pytest
from graph_support import Graph, floats

import pytfjs as tf


def refused(graph, message, *outputs, **fields):
    with pytest.raises(tf.ModelError, match=f"^test.json: .*{message}"):
        graph.load(*outputs, **fields)


def test_all_unknown_ops_are_reported_together():
    graph = Graph()
    graph.Wobble(graph.Frobnicate(graph.Wobble(graph.input("x"))))
    refused(graph, "'Frobnicate', 'Wobble'; define each with tf.register_op")


def test_a_dangling_reference():
    graph = Graph()
    graph.Neg("nowhere:0", name="y")
    refused(graph, "node 'y' .* reads 'nowhere:0'")


def test_a_cycle():
    graph = Graph()
    graph.AddV2(graph.input("x"), graph.Neg("y"), name="y")
    refused(graph, "cycle", "y")


def test_two_nodes_of_one_name():
    graph = Graph()
    graph.Neg(graph.input("x"), name="x")
    refused(graph, "two nodes are named 'x'")


def test_a_constant_without_its_weight():
    graph = Graph()
    graph.Neg(graph.Const(name="w"))
    refused(graph, "node 'w' .* has no weight")


def test_a_node_with_an_input_too_few():
    graph = Graph()
    graph.AddV2(floats(1), name="y")
    refused(graph, r"node 'y' .* takes 2 input\(s\), got 1")


@pytest.mark.parametrize("attrs", [{}, {"strides": "x"}, {"strides": {"list": {"i": ["one"]}}}])
def test_a_missing_or_malformed_attribute(attrs):
    graph = Graph()
    graph.Conv2D(graph.input("x"), floats(1), name="conv", padding="SAME", **attrs)
    refused(graph, "node 'conv'")


def test_a_signature_whose_output_is_not_in_the_graph():
    graph = Graph()
    graph.Neg(graph.input("x"))
    refused(graph, r"outputs that the graph lacks: \['y'\]", "y")


def test_a_layers_model_is_not_taken_for_a_graph():
    with pytest.raises(tf.ModelError, match="not a graph model"):
        tf.load_graph_model(tf.io.ModelArtifacts(topology={"class_name": "Sequential"}))


def test_a_long_chain_needs_no_recursion():
    graph = Graph()
    last = graph.input("x")
    for _ in range(5000):
        last = graph.Identity(last)
    graph.nodes.reverse()
    assert graph.load().predict(floats(4)).array() == [4]
