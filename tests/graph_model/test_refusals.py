"""A graph that is wrong is refused with a ModelError that names the file and the cause."""

import pytest
from graph_support import Graph, floats
from hypothesis import given, settings
from hypothesis import strategies as st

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


def test_functions_that_call_each_other():
    graph = Graph()
    for name, other in ("ab", "ba"):
        graph.function(
            name, ["v"], lambda g, v, f=other: [g.PartitionedCall(v, f={"func": {"name": f}})]
        )
    graph.PartitionedCall(graph.input("x"), f={"func": {"name": "a"}})
    refused(graph, "call itself")


def test_calls_that_nest_past_the_limit():
    graph = Graph()
    inner = graph.function("f0", ["v"], lambda g, v: [v])
    for depth in range(1, 1000):
        inner = graph.function(
            f"f{depth}", ["v"], lambda g, v, f=inner: [g.PartitionedCall(v, f=f)]
        )
    graph.PartitionedCall(graph.input("x"), f=inner)
    refused(graph, "raise tf.io.limits.nesting")


def test_a_function_that_the_library_lacks():
    graph = Graph()
    graph.PartitionedCall(graph.input("x"), f={"func": {"name": "gone"}})
    refused(graph, "the function 'gone', which the library lacks")


def test_an_output_number_that_the_node_lacks():
    graph = Graph()
    graph.Neg(graph.Neg(graph.input("x"), name="y") + ":1")
    refused(graph, "node 'y' .* has no output 1")


def endless(step):
    graph = Graph()
    cond = graph.function("cond", ["v"], lambda g, v: [g.NotEqual(v, 0.0)])
    graph.While(graph.input("x"), cond=cond, body=graph.function("body", ["v"], step))
    return graph.load()


def test_a_loop_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(tf.io.limits, "loop_iterations", 50)
    with pytest.raises(tf.ModelError, match=r"raise tf\.io\.limits\.loop_iterations"):
        endless(lambda g, v: [g.Neg(v)]).predict(floats(1))


def test_a_loop_that_changes_nothing_stops_at_once():
    with pytest.raises(tf.ModelError, match="never ends"):
        endless(lambda g, v: [v]).predict(floats(1))


def pieces_of(value):
    """Every (container, key) within some JSON."""
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    return [place for key in keys for place in [(value, key), *pieces_of(value[key])]]


JUNK = [None, -1, 2**70, 0.5, "", "x", "x:9", "^x", "Merge", "Enter", "While", [], ["x"], [[]], {}]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.data())
def test_a_damaged_graph_runs_or_gives_a_model_error(data):
    graph = Graph()
    x = graph.input("x", [1])
    merge = graph.Merge(graph.Enter(x, frame_name="f"), "next")
    switch = graph.Switch(merge, graph.LoopCond(graph.Less(merge, 3.0)))
    graph.NextIteration(graph.AddV2(f"{switch}:1", 1.0), name="next")
    branch = graph.function("f", ["v"], lambda g, v: [g.Sum(v, [0], keep_dims=True)])
    y = graph.If(True, graph.Exit(switch), then_branch=branch, else_branch=branch)
    artifacts = graph.artifacts(graph.Pack(y, y, axis=0))
    container, key = data.draw(
        st.sampled_from(pieces_of([artifacts.topology, artifacts.fields])[1:])
    )
    if data.draw(st.booleans()):
        del container[key]
    else:
        container[key] = data.draw(st.sampled_from(JUNK))
    try:
        model = tf.load_graph_model(artifacts)
        if model.inputs == [tf.TensorInfo("x", (1,), "float32")]:
            model.predict(floats(1))
    except tf.ModelError as error:
        assert str(error).startswith("test.json: ")


def test_a_loop_whose_condition_reads_nothing_that_changes_stops_at_once():
    graph = Graph()
    cond = graph.function("cond", ["i", "v"], lambda g, i, v: [g.Less(i, 1)])
    body = graph.function("body", ["i", "v"], lambda g, i, v: [i, g.Neg(v)])
    graph.While(0, graph.input("x"), cond=cond, body=body)
    with pytest.raises(tf.ModelError, match="never ends"):
        graph.load().predict(floats(1))
