import numpy as np
import pytest
from support import assert_close, normal

import pytfjs as tf


def doubling_model():
    weights = [2 * np.eye(2), np.zeros(2)]
    return tf.sequential([tf.layers.dense(2, input_shape=[2], name="twice", weights=weights)])


@pytest.mark.usefixtures("every_backend")
@pytest.mark.parametrize("convert", [np.asarray, np.float64, tf.tensor, np.ndarray.tolist])
def test_predict_takes_arrays_tensors_and_lists(convert):
    x = normal(3, 2)
    assert_close(doubling_model().predict(convert(x)), 2 * x)


@pytest.mark.usefixtures("every_backend")
def test_a_long_input_gives_the_same_in_batches():
    x = normal(7, 2)
    assert_close(doubling_model().predict(x, batch_size=3), 2 * x)


def test_predict_sees_weights_that_were_set_after_it_compiled():
    model = doubling_model()
    model.predict([[1, 2]])
    model.set_weights([np.eye(2), [10, 20]])
    assert_close(model.predict([[1, 2]]), [[11, 22]])


@pytest.mark.parametrize("shape", [(1, 3), (2,), (), (100_000, 2, 1)])
def test_a_wrong_shape_names_the_input(shape):
    with pytest.raises(ValueError, match=r"input 'twice_input' needs shape \[None, 2\], got"):
        doubling_model().predict(np.zeros(shape, np.float32))


def test_inputs_go_by_position_or_by_name():
    a, b = tf.input(shape=[1], name="a"), tf.input(shape=[1], name="b")
    model = tf.model([a, b], [tf.layers.subtract()([a, b]), a])
    for x in ([[[5]], [[3]]], {"b": [[3]], "a": [[5]]}):
        assert [y.array() for y in model.predict(x)] == [[[2]], [[5]]]
    with pytest.raises(ValueError, match=r"inputs are \['a', 'b'\], got 1"):
        model.predict(np.zeros((1, 1)))
    with pytest.raises(ValueError, match="input 'b' has another number of rows"):
        model.predict([np.zeros((2, 1)), np.zeros((1, 1))])


def test_a_free_size_that_a_layer_cannot_take_names_the_input_and_the_layer():
    model = tf.sequential([tf.input([None, 1], name="wave"), tf.layers.conv1d(1, 5, name="wide")])
    with pytest.raises(ValueError, match=r"input 'wave' of shape \[1, 3, 1\]: layer 'wide'"):
        model.predict(np.zeros((1, 3, 1)))


def test_no_rows_give_no_rows():
    assert doubling_model().predict(np.zeros((0, 2))).shape == (0, 2)


def test_a_gradient_passes_through_predict():
    model = doubling_model()
    assert_close(
        tf.grad(lambda x: model.predict(x, batch_size=2))(normal(3, 2)), np.full((3, 2), 2)
    )


def test_execute_gives_the_outputs_of_inner_layers():
    model = doubling_model()
    model.add(tf.layers.rescaling(10, name="tenfold"))
    assert model.execute([[1, 2]], "twice").array() == [[2, 4]]
    assert [y.array() for y in model.execute([[1, 2]], ["tenfold"])] == [[[20, 40]]]
