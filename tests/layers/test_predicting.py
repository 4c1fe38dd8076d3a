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
