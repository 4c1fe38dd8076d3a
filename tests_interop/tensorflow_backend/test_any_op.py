import numpy as np
import pytest
from support import assert_close, normal

import pytfjs as tf


def execute(*call):
    return tf.backend().execute(*call)


def test_an_op_that_is_no_kernel_runs():
    assert_close(execute("Lgamma", {}, [[1, 4]]), np.log([1, 6]))
    assert execute("StringUpper", None, [["ab", "c" * 40]]).array() == ["AB", "C" * 40]


def test_lists_of_inputs_may_be_nested_or_flat():
    a, b = tf.ones([1]), tf.zeros([2])
    assert execute("ConcatV2", {}, [[a, b], np.int32(0)]).array() == [1, 0, 0]
    assert execute("ConcatV2", {"Tidx": "int32"}, [a, b, a, 0]).array() == [1, 0, 0, 1]


def test_several_results_come_as_a_list_in_our_dtypes():
    values, places, counts = execute("UniqueWithCounts", {"out_idx": np.int64}, [[7, 7, 8]])
    assert (values.array(), places.array(), counts.array()) == ([7, 8], [0, 0, 1], [2, 1])
    assert counts.dtype == "int32"


def test_a_resource_is_a_handle_for_later_ops():
    attrs = {"dtype": "float32", "shape": [2], "shared_name": "test"}
    variable = execute("VarHandleOp", attrs, [])
    assert execute("AssignVariableOp", {}, [variable, [1, 2]]) == []
    assert execute("ReadVariableOp", {"dtype": "float32"}, [variable]).array() == [1, 2]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (("Guess", {}, []), "no op 'Guess'"),
        (("Neg", {"speed": 1}, [1]), "no attribute 'speed'"),
        (("LRN", {"depth_radius": 0.1}, [1]), "'depth_radius' must be of type int"),
        (("Neg", {}, [1, 2]), r"takes the inputs \['x'\], and got 2"),
        (("MatMul", {}, [np.ones((2, 3)), np.ones((2, 3))]), "Dimensions must be equal"),
        (
            ("LRNGrad", {}, [normal(1, 1, 1, 2), normal(1, 1, 1, 2), normal(2)]),
            "equal rank",
        ),
        (("Cholesky", {}, [np.int32([[1]])]), "int32"),
        (("StringToNumber", {}, ["one"]), "could not correctly convert string: one"),
    ],
)
def test_a_bad_call_is_an_error_with_tensorflows_message(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        execute(*call)


def test_a_gradient_through_an_op_is_an_error_and_not_zero():
    with pytest.raises(TypeError, match="no gradient"):
        tf.grad(lambda x: x + execute("Lgamma", {}, [x]))(tf.ones([2]))


def test_a_kernel_can_be_registered_with_an_op():
    x, y, dy = (normal(1, 2, 2, 5, seed=seed) for seed in range(3))
    expected, calls = tf.run_kernel("LRNGrad", [x, y, dy], {"depth_radius": 1}), []

    @tf.register_kernel("LRNGrad", backend_name="tensorflow")
    def lrn_grad(x, y, dy, **attrs):
        calls.append(attrs)
        return execute("LRNGrad", {"T": dy.dtype, **attrs}, [dy, x, y])

    try:
        assert_close(tf.run_kernel("LRNGrad", [x, y, dy], {"depth_radius": 1}), expected)
    finally:
        tf.unregister_kernel("LRNGrad", "tensorflow")
    assert len(calls) == 1
