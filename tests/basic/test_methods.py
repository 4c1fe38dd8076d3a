import inspect
import runpy
from pathlib import Path

import pytest

import pytfjs as tf

GENERATOR = Path(__file__).parents[2] / "scripts" / "generate_tensor_stub.py"


def test_the_stub_lists_the_methods_that_are_bound():
    generator = runpy.run_path(str(GENERATOR))
    assert generator["STUB"].read_text("utf-8") == generator["stub_text"](), f"run {GENERATOR}"


@pytest.mark.parametrize(
    ("tfjs", "python"),
    [("toFloat", "to_float"), ("dataSync", "data"), ("as2D", "as2d"), ("argMax", "argmax")],
)
def test_a_tfjs_spelling_tells_the_python_one(tfjs, python):
    x = tf.ones([1])
    with pytest.raises(AttributeError, match=f"in Python it is Tensor.{python}$"):
        getattr(x, tfjs)
    assert python in dir(x)
    assert tfjs not in dir(x) + dir(tf.Tensor)


def test_methods_put_the_tensor_where_tfjs_does():
    x, y = tf.tensor([1, 2]), tf.tensor([3, 4])
    assert x.where([True, False], y).array() == [1, 4]
    assert x.concat(y).array() == x.concat([y]).array() == [1, 2, 3, 4]
    assert x.stack(y, 1).array() == [[1, 3], [2, 4]]


def test_reshaping_and_casting_methods():
    x = tf.range(0, 4)
    assert x.as2d(2, 2).as3d(1, 2, 2).as4d(1, 1, 4, 1).as5d(4, 1, 1, 1, 1).as1d().shape == (4,)
    assert x.reshape_as(tf.eye(2)).flatten()[:1].as_scalar().shape == ()
    assert x.to_bool().to_int().to_float().as_type("int32").array() == [0, 1, 1, 1]


def test_bytes_gives_the_stored_values():
    assert tf.tensor([True, False]).bytes() == b"\1\0"
    assert tf.tensor([["a"], ["é"]]).bytes() == [b"a", "é".encode()]


def test_a_rank_twin_has_its_own_name_and_the_signature_of_its_op():
    assert tf.slice2d.__name__ == "slice2d"
    assert inspect.signature(tf.slice2d) == inspect.signature(tf.slice)
