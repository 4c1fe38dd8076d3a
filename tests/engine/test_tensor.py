import pickle

import numpy as np
import pytest

import pytfjs as tf


def test_python_numbers_are_float32_and_arrays_keep_their_kind():
    assert tf.tensor([1, 2]).dtype == "float32"
    assert tf.tensor(np.array([1, 2], np.int64)).dtype == "int32"
    assert tf.tensor(np.array([1, 2], np.uint8)).dtype == "int32"
    assert tf.tensor(np.array([1.5])).dtype == "float32"
    assert tf.tensor([True]).dtype == "bool"
    assert tf.tensor(["a"]).dtype == "string"


def test_an_integer_that_does_not_fit_int32_is_refused():
    with pytest.raises(ValueError, match="2147483648 does not fit int32"):
        tf.tensor(np.array([2**31]))


def test_writing_to_the_source_array_leaves_the_tensor_alone():
    source = np.ones(3, np.float32)
    x = tf.tensor(source)
    same = tf.jit(lambda x: x)(source)
    flat = tf.jit(lambda x: tf.reshape(x, [3, 1]))(source)
    source[:] = 7
    assert x.array() == same.array() == flat[:, 0].array() == [1, 1, 1]


def test_writing_to_a_result_leaves_the_tensor_alone():
    x = tf.ones([3])
    x.numpy()[:] = 7
    view = np.asarray(x)
    with pytest.raises(ValueError, match="WRITEABLE"):
        view.setflags(write=True)
    assert x.array() == [1, 1, 1]


def test_a_large_result_survives_later_calls_that_reuse_memory():
    x = tf.ones([300, 300])
    view = np.asarray(x + x)[5]
    for _ in range(4):
        x * 9
    assert (view == 2).all()


def test_strings_keep_trailing_zero_bytes():
    assert tf.tensor([b"a\0", "é"]).numpy().tolist() == [b"a\0", "é".encode()]


def test_empty_tensors_convert_to_numpy():
    assert np.asarray(tf.zeros([0, 3])).shape == (0, 3)


def test_a_disposed_tensor_says_so_when_used():
    x = tf.ones([2])
    x.dispose()
    with pytest.raises(ValueError, match="disposed"):
        x + 1


def test_tensors_and_variables_pickle():
    x, v = pickle.loads(pickle.dumps((tf.tensor([1, 2]), tf.variable([3], name="v"))))
    assert (x.array(), v.array(), v.name) == ([1, 2], [3], "v")


def test_a_variable_refuses_another_shape():
    with pytest.raises(ValueError, match=r"'w' holds float32\[2\], got float32\[3\]"):
        tf.variable([1, 2], name="w").assign([1, 2, 3])


def test_a_tensor_past_the_size_limit_is_refused_before_it_is_made():
    with pytest.raises(ValueError, match="over the limit of 2147483647 elements"):
        tf.zeros([2**16, 2**15])


def test_a_camel_case_name_points_to_the_python_one():
    with pytest.raises(AttributeError, match=r"pytfjs\.load_graph_model"):
        tf.loadGraphModel  # noqa: B018
