"""Branches, loops, functions, lists and tables."""

import numpy as np
import pytest
from graph_support import Graph, floats, shape_attribute
from support import assert_close, normal

import pytfjs as tf


def frame_loop(graph, frame, starts, invariants, cond, body):
    """A loop as TensorFlow 1 writes it. Gives the Exit nodes."""
    fixed = [graph.Enter(x, frame_name=frame, is_constant=True) for x in invariants]
    merges = [
        graph.Merge(graph.Enter(x, frame_name=frame), f"{frame}/next{i}")
        for i, x in enumerate(starts)
    ]
    holds = graph.LoopCond(cond(*merges, *fixed))
    switches = [graph.Switch(merge, holds) for merge in merges]
    inside = [graph.Identity(f"{switch}:1") for switch in switches]
    for i, value in enumerate(body(*inside, *fixed)):
        graph.NextIteration(value, name=f"{frame}/next{i}")
    return [graph.Exit(switch) for switch in switches]


def switched(graph, x, pred):
    switch = graph.Switch(x, pred)
    pivot = graph.Identity(graph.Switch(pred, pred))
    # Running the other branch would fail, since it does not fit x.
    return graph.Merge(
        graph.constant(floats(9, 9), f"^{pivot}"), graph.MatMul(f"{switch}:1", np.eye(2) * 2)
    )


@pytest.mark.usefixtures("every_backend")
def test_only_the_branch_that_is_taken_runs():
    graph = Graph()
    merged = switched(graph, graph.input("x"), graph.input("flag", [], "bool"))
    model = graph.load(merged, f"{merged}:1")
    assert [y.array() for y in model.predict([[[1, 2]], True])] == [[[2, 4]], 1]
    assert [y.array() for y in model.predict([[1, 2, 3], False])] == [[9, 9], 0]


def test_a_branch_that_depends_on_a_shape_can_be_compiled_whole():
    graph = Graph()
    x = graph.input("x")
    predict = tf.jit(graph.load(switched(graph, x, graph.Equal(graph.Rank(x), 2))).predict)
    assert predict(floats([1, 2])).array() == [[2, 4]]
    assert predict(floats(1)).array() == [9, 9]


def test_a_branch_that_depends_on_values_says_that_it_cannot_be():
    graph = Graph()
    x = graph.input("x")
    model = graph.load(switched(graph, x, graph.Greater(graph.Sum(x, [0, 1]), 0.0)))
    with pytest.raises(tf.TracingError, match="cannot run within `jit`"):
        tf.jit(model.predict)(floats([1, 2]))


def test_a_branch_may_choose_a_shape():
    graph = Graph()
    flag = graph.input("flag", [], "bool")
    switch = graph.Switch(flag, flag)
    shapes = [graph.constant([n + 1], "^" + graph.Identity(f"{switch}:{n}")) for n in (0, 1)]
    model = graph.load(graph.Fill(graph.Merge(*shapes), 7))
    assert [model.predict(flag).array() for flag in (False, True)] == [[7], [7, 7]]


def test_an_output_on_a_branch_that_was_not_taken_is_an_error():
    graph = Graph()
    model = graph.load(graph.Switch(floats(1), graph.input("flag", [], "bool"), name="side"))
    with pytest.raises(ValueError, match="'side' is on a branch that was not taken"):
        model.predict(True)


def test_loops_of_frames_nest():
    graph = Graph()

    def outer(i, total, n):
        _, inner = frame_loop(
            graph,
            "inner",
            [graph.constant(0, f"^{i}"), total],
            [i],
            lambda j, _, i: graph.Less(j, i),
            lambda j, total, _: [graph.AddV2(j, 1), graph.AddV2(total, 10)],
        )
        return [graph.AddV2(i, 1), inner]

    n = graph.input("n", [], "int32")
    exits = frame_loop(graph, "outer", [0, 0], [n], lambda i, _, n: graph.Less(i, n), outer)
    graph.nodes.reverse()
    model = graph.load(exits[1])
    assert [model.predict(n).array() for n in (0, 1, 4)] == [0, 0, 60]


@pytest.mark.usefixtures("every_backend")
def test_tensor_arrays_carry_rows_through_a_loop():
    graph = Graph()
    x = graph.input("x", [None, 2])
    rows = graph.Gather(graph.Shape(x), 0)
    source, target = (graph.TensorArrayV3(rows, dtype="DT_FLOAT") for _ in range(2))
    indices = graph.Range(0, rows, 1, Tidx="DT_INT32")
    filled = graph.TensorArrayScatterV3(source, indices, x, f"{source}:1")

    def body(i, flow, source, filled, target, _):
        row = graph.Square(graph.TensorArrayReadV3(source, i, filled))
        return [graph.AddV2(i, 1), graph.TensorArrayWriteV3(target, i, row, flow)]

    def cond(i, *rest):
        return graph.Less(i, rest[-1])

    _, flow = frame_loop(
        graph, "map", [0, f"{target}:1"], [source, filled, target, rows], cond, body
    )
    model = graph.load(
        graph.TensorArrayGatherV3(target, indices, flow),
        graph.TensorArrayConcatV3(target, flow),
        graph.TensorArraySizeV3(target, flow),
    )
    assert [y.array() for y in model.predict([[1, 2], [3, 4]])] == [
        [[1, 4], [9, 16]],
        [1, 4, 9, 16],
        2,
    ]
    assert_close(model.predict(normal(9, 2))[0], normal(9, 2) ** 2)


def test_a_loop_reads_what_it_wrote_through_another_handle_of_the_array():
    graph = Graph()
    array = graph.TensorArrayV3(10, dtype="DT_FLOAT")
    ones = graph.TensorArrayScatterV3(array, np.arange(10), np.ones(10), f"{array}:1")

    def body(i, flow, reader, writer):
        doubled = graph.Mul(graph.TensorArrayReadV3(reader, graph.Sub(i, 1), flow), 2.0)
        return [graph.AddV2(i, 1), graph.TensorArrayWriteV3(writer, i, doubled, flow)]

    _, flow = frame_loop(
        graph, "f", [1, ones], [array, array], lambda i, *_: graph.Less(i, 10), body
    )
    assert graph.load(graph.TensorArrayReadV3(array, 9, flow)).predict([]).item() == 2**9


def recurrent():
    """state = state @ w + row, for each row of x."""
    graph = Graph()
    x = graph.input("x", [None, 1, 2])
    steps, shape = graph.Gather(graph.Shape(x), 0), graph.constant([1, 2])
    names = ["i", "n", "state", "rows", "states", "w"]

    def body(g, i, n, state, rows, states, w):
        row = g.TensorListGetItem(rows, i, -1)
        state = g.AddV2(g.MatMul(state, w), f"{row}:item:0")
        return [g.AddV2(i, 1), n, state, rows, g.TensorListSetItem(states, i, state), w]

    loop = graph.StatelessWhile(
        *(0, steps, floats([0, 0]), graph.TensorListFromTensor(x, shape)),
        graph.TensorListReserve(shape, steps, element_dtype="DT_FLOAT"),
        graph.constant(floats([2, 0], [0, 3]), name="weights"),
        cond=graph.function("cond", names, lambda g, i, n, *_: [g.Less(i, n)]),
        body=graph.function("body", names, body),
    )
    return graph.load(graph.TensorListStack(f"{loop}:4", shape))


@pytest.mark.usefixtures("every_backend")
@pytest.mark.parametrize("wrap", [lambda f: f, tf.jit])
def test_a_while_loop_with_tensor_lists(wrap):
    predict = wrap(recurrent().predict)
    assert predict(np.ones((3, 1, 2), np.float32)).array() == [[[1, 1]], [[3, 4]], [[7, 13]]]
    assert predict(np.ones((0, 1, 2), np.float32)).shape == (0, 1, 2)


def long_recurrence(x):
    states = [np.zeros((1, 2))]
    for row in x:
        states.append(states[-1] * [2, 3] + row)
    return states[1:]


@pytest.mark.usefixtures("every_backend")
def test_a_loop_that_counts_becomes_one_scan():
    model, x = recurrent(), normal(9, 1, 2)
    assert_close(model.predict(x), long_recurrence(x))
    trace, _ = tf.jit(model.predict).trace(x)
    assert [node.kernel.name for node in trace.nodes] == ["Scan"]
    slopes = tf.grad(lambda x: model.predict(x)[-1])(x)
    assert_close(slopes, [[[2**n, 3**n]] for n in range(8, -1, -1)])


@pytest.mark.parametrize(
    ("index", "item", "expected"),
    [
        (lambda g, i: 0, lambda g, i, items: i, [8] + [0] * 8),
        (lambda g, i: g.Sub(8, i), lambda g, i, items: i, [8, 7, 6, 5, 4, 3, 2, 1, 0]),
        (
            lambda g, i: 0,
            lambda g, i, items: g.AddV2(g.TensorListGetItem(items, 0, -1), i),
            [36] + [0] * 8,
        ),
    ],
)
def test_a_loop_that_counts_may_use_its_list_in_any_way(index, item, expected):
    graph = Graph()

    def body(g, i, items):
        return [g.AddV2(i, 1), g.TensorListSetItem(items, index(g, i), item(g, i, items))]

    loop = graph.While(
        *(0, graph.TensorListFromTensor([0] * 9, -1)),
        cond=graph.function("cond", ["i", "items"], lambda g, i, _: [g.Less(i, 9)]),
        body=graph.function("body", ["i", "items"], body),
    )
    model = graph.load(graph.TensorListStack(f"{loop}:1", -1), loop)
    assert [y.array() for y in model.predict([])] == [expected, 9]


def test_a_loop_uses_the_value_that_is_fed_for_a_weight():
    y = recurrent().execute({"x": np.ones((2, 1, 2)), "weights": np.eye(2)})
    assert y.array() == [[[1, 1]], [[2, 2]]]


def test_gradients_flow_through_a_loop():
    assert_close(tf.grad(recurrent().predict)(tf.ones([2, 1, 2])), [[[3, 4]], [[1, 1]]])


def test_if_calls_one_of_two_functions():
    graph = Graph()
    top = graph.function("top", ["v"], lambda g, v: [g.TopKV2(v, 1) + ":indices:0"])
    same = graph.function("same", ["v"], lambda g, v: [v])
    called = graph.function("call", ["v"], lambda g, v: [g.PartitionedCall(v, f=same)])
    flag, x = graph.input("flag", [], "bool"), graph.input("x")
    model = graph.load(graph.If(flag, x, then_branch=top, else_branch=called))
    assert model.predict([True, [5, 7]]).array() == [1]
    assert model.predict([False, [5, 7]]).array() == [5, 7]


def test_a_list_is_a_value_that_later_writes_leave_alone():
    graph = Graph()
    base = graph.TensorListPushBack(graph.EmptyTensorList(-1, -1, element_dtype="DT_FLOAT"), 1.0)
    longer, other = graph.TensorListPushBack(base, 2.0), graph.TensorListPushBack(base, 3.0)
    lists = [
        graph.TensorListSetItem(longer, 0, 4.0),
        longer,
        other,
        graph.TensorListPopBack(other, -1),
        graph.TensorListResize(base, 2),
        graph.TensorListScatterV2(floats(5, 6), [2, 0], -1, 3),
    ]
    model = graph.load(*[graph.TensorListStack(items, -1) for items in lists])
    expected = [[4, 2], [1, 2], [1, 3], [1], [1, 0], [6, 0, 5]]
    assert [y.array() for y in model.predict([])] == expected


def test_lists_and_arrays_split_gather_and_join():
    graph = Graph()
    x = graph.input("x")
    items = graph.TensorListSplit(x, -1, [1, 2])
    array = graph.TensorArrayV3(0, dtype="DT_FLOAT", dynamic_size=True)
    flow = graph.TensorArraySplitV3(array, x, [2, 1], f"{array}:1")
    model = graph.load(
        graph.TensorListLength(items),
        graph.TensorListGather(items, [1, 1], -1),
        graph.TensorListConcatV2(items, -1, [1, 2]),
        graph.TensorArrayReadV3(array, 1, flow),
    )
    assert [y.array() for y in model.predict([1, 2, 3])] == [2, [[2, 3], [2, 3]], [1, 2, 3], [3]]


def table_initializer(graph):
    setup = Graph("setup/", graph.weights)
    setup.LookupTableImportV2(setup.HashTableV2(name="table"), np.array(["a", "b"]), [1, 2])
    return setup.topology()


def test_the_initializer_fills_a_table_of_the_same_name():
    graph = Graph()
    table = graph.HashTableV2(name="table")
    found = graph.LookupTableFindV2(table, graph.input("words", None, "string"), -1)
    size = graph.LookupTableSizeV2(table)
    model = graph.load(found, size, modelInitializer=table_initializer(graph))
    assert [y.array() for y in model.predict([["b", "c"], ["a", "b"]])] == [[[2, -1], [1, 2]], 2]


def test_a_resource_id_hands_a_table_to_an_input_that_the_caller_leaves_out(tmp_path):
    graph = Graph()
    handle = graph.Placeholder(name="handle", dtype="DT_RESOURCE", shape=shape_attribute([]))
    graph.LookupTableFindV2(graph.Identity(handle), graph.input("words", [None], "string"), 0)
    inputs = {"unknown:0": {"name": "handle:0", "resourceId": 7}, "words": {"name": "words:0"}}
    model = graph.load(
        signature={"inputs": inputs},
        modelInitializer=table_initializer(graph),
        initializerSignature={"outputs": {"table:0": {"name": "table:0", "resourceId": 7}}},
    )
    assert [info.name for info in model.inputs] == ["words"]
    assert model.predict(["b"]).array() == [2]
    assert tf.load_model(model.save(tmp_path)).predict({"words": ["a"]}).array() == [1]


def test_a_control_edge_fills_a_table_before_it_is_read():
    graph = Graph()
    table = graph.HashTableV2()
    filled = graph.NoOp("^" + graph.InitializeTableV2(table, [3], floats(0.5)))
    found = graph.LookupTableFindV2(table, graph.input("x", None, "int32"), 0.0, f"^{filled}")
    assert graph.load(found).predict([3, 4]).array() == [0.5, 0]


def test_a_network_is_compiled_once_however_many_things_are_found(monkeypatch):
    graph = Graph()
    scores = graph.MatMul(graph.input("x", [1, 4]), np.eye(4))
    found = graph.GatherNd(scores, graph.Where(graph.Greater(scores, 0.0)))
    missing = graph.Sub(4, graph.Gather(graph.Shape(found), 0))
    padded = graph.Pad(found, graph.Reshape(graph.Pack(0, missing), [1, 2]))
    model = graph.load(graph.MatMul(graph.Reshape(padded, [1, 4]), np.eye(4) * 2))
    assert model.predict([[1, -1, -1, -1]]).array() == [[2, 0, 0, 0]]
    monkeypatch.setattr(tf.backend(), "compile", lambda _: pytest.fail("compiled again"))
    assert model.predict([[-1, 1, -1, 3]]).array() == [[2, 6, 0, 0]]


def test_a_registered_op_gets_its_inputs_and_attributes():
    graph = Graph()
    graph.Neg(graph.Shift(graph.Neg(graph.input("x")), by=2, label="Up") + ":1")

    def shift(node):
        return [
            node.inputs[0],
            node.inputs[0].numpy() + node.attrs["by"] * len(node.attrs["label"]),
        ]

    tf.register_op("Shift", shift)
    model = graph.load()
    tf.deregister_op("Shift")
    assert [model.predict([x]).array() for x in (1, 2)] == [[-3], [-2]]
    with pytest.raises(tf.ModelError, match="unknown op"):
        graph.load()
