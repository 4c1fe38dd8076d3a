import copy
import pickle

import numpy as np
import pytest
from support import assert_close, normal

import pytfjs as tf

L = tf.layers


class Residual(L.Layer):
    width: int = 3

    def build(self, input_shape):
        self.steps = [L.dense(self.width), L.dropout(1), L.dense(input_shape[-1])]
        self.gain = self.add_weight("gain", [], "ones")

    def call(self, x):
        y = x
        for step in self.steps:
            y = step(y)
        return x + self.gain * y


def test_options_are_checked_where_they_are_given():
    with pytest.raises(ValueError, match="Dense: units must be a positive int32, got 0"):
        L.dense(units=0)
    with pytest.raises(TypeError, match="in Python it is use_bias"):
        L.dense(units=1, useBias=False)
    with pytest.raises(TypeError, match="Conv2D needs kernel_size"):
        L.conv2d(filters=1)
    with pytest.raises(ValueError, match="padding must be 'valid' or 'same'"):
        L.max_pooling2d(padding="full")
    with pytest.raises(ValueError, match="unknown activation 'rleu'"):
        L.dense(1, activation="rleu")


def test_values_may_be_spelled_as_in_tfjs():
    layer = L.conv2d(1, 1, activation="hardSigmoid", data_format="channelsFirst")
    assert (layer.activation, layer.data_format) == ("hard_sigmoid", "channels_first")


def test_a_custom_layer_needs_no_shape_function_and_owns_its_sublayers():
    model = tf.sequential([Residual(input_shape=[None, 2], name="block")])
    assert model.output_shape == (None, None, 2)
    assert [w.name for w in model.weights][:2] == ["block/gain", "block/steps_0/kernel"]
    assert model.count_params() == 1 + 9 + 8


def test_a_plain_variable_that_would_be_neither_trained_nor_saved_is_refused():
    class Scale(L.Layer):
        def call(self, x):
            return x * self.factor

    layer = Scale()
    layer.factor = tf.variable(2.0)
    with pytest.raises(TypeError, match=r"'factor': make it with self\.add_weight"):
        layer([1])


def test_training_mode_reaches_sublayers_by_itself():
    layer, x = Residual(), normal(4, 2)
    assert_close(layer(x, training=True), x)
    assert not np.allclose(layer(x), x)


def test_a_shared_layer_has_one_set_of_weights():
    dense, x = L.dense(1, weights=[[[3]], [0]]), tf.input(shape=[1])
    model = tf.model(x, dense(dense(x)))
    assert len(model.weights) == 2
    assert model.predict([[1]]).array() == [[9]]
    with pytest.raises(ValueError, match="connected 2 times"):
        _ = dense.output


def test_a_model_can_start_and_end_within_another():
    whole = tf.sequential([L.dense(3, input_shape=[2]), L.dense(4), L.dense(1)])
    head = tf.model(whole.layers[0].output, whole.output)
    body = tf.model(whole.inputs, whole.get_layer(0).output)
    x = normal(2, 2)
    assert_close(head.predict(body.predict(x)), whole.predict(x))


def test_a_nested_models_own_graph_is_its_first_call():
    inner = tf.sequential([L.dense(3, input_shape=[2])])
    outer = tf.sequential([inner, L.dense(1)])
    assert inner.get_output_at(0) is inner.output
    assert inner.get_output_at(1) is inner.get_output_at(-1) is outer.layers[1].input


def test_an_input_that_is_left_out_is_named():
    a, b = tf.input(shape=[1]), tf.input(shape=[1], name="forgotten")
    with pytest.raises(ValueError, match="'forgotten', which is not among the inputs"):
        tf.model(a, L.add()([a, b]))


def test_a_sequential_without_a_shape_takes_it_from_its_first_input():
    model = tf.sequential([L.dense(3)])
    with pytest.raises(ValueError, match="give its first layer an input_shape"):
        model.summary()
    assert model.predict(normal(2, 5)).shape == (2, 3)
    assert model.inputs[0].shape == (None, 5)


def test_predict_follows_add_and_pop():
    model = tf.sequential([L.rescaling(2, input_shape=[1])])
    model.predict([[1]])
    model.add(L.rescaling(5))
    assert model.predict([[1]]).array() == [[10]]
    model.pop()
    assert model.predict([[1]]).array() == [[2]]


def test_predict_follows_changes_within_a_nested_model():
    inner = tf.sequential([L.rescaling(-2, input_shape=[1]), L.activation("relu")])
    model = tf.sequential([inner])
    assert model.predict([[1]]).item() == 0
    inner.layers[1].activation = "linear"
    assert model.predict([[1]]).item() == -2
    inner.add(L.rescaling(5))
    assert model.predict([[1]]).item() == -10


def test_predict_follows_an_attribute_of_a_custom_layer():
    class Shift(L.Layer):
        def call(self, x):
            self.last_input = x
            return x + self.by

    layer = Shift(input_shape=[1])
    layer.by = 1
    model = tf.sequential([layer])
    assert model.predict([[1]]).item() == 2
    layer.by = 5
    assert model.predict([[1]]).item() == 6


def test_an_option_that_shaped_a_built_layer_cannot_change():
    layer = tf.sequential([L.conv1d(1, 1, input_shape=[4, 1], name="c")]).layers[0]
    with pytest.raises(AttributeError, match="'c' is built, so its strides cannot change"):
        layer.strides = 2


def test_trainable_weights_come_first_and_freezing_reaches_every_layer():
    inner = tf.sequential([L.batch_normalization(name="norm", input_shape=[2])])
    model = tf.sequential([inner, L.dense(1, name="top", use_bias=False)])
    names = ["norm/gamma", "norm/beta", "top/kernel", "norm/moving_mean", "norm/moving_variance"]
    assert [w.name for w in model.weights] == names
    inner.trainable = False
    assert [w.name for w in model.trainable_weights] == ["top/kernel"]
    model.trainable = True
    assert len(model.trainable_weights) == 3


def test_set_weights_changes_nothing_if_one_value_does_not_fit():
    layer = L.dense(1, name="d", kernel_initializer="ones")
    layer(tf.ones([1, 1]))
    with pytest.raises(ValueError, match=r"'d/bias' holds float32\[1\], got float32\[2\]"):
        layer.set_weights([[[5]], [1, 2]])
    assert layer.get_weights()[0].array() == [[1]]


def test_summary_lists_shapes_and_counts(capsys):
    tf.sequential([L.dense(1000, input_shape=[2], name="wide\x1b")]).summary()
    printed = capsys.readouterr().out
    assert r"wide\x1b (Dense)  [None, 1000]   3,000" in printed
    assert "Total params: 3,000" in printed


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_copy_predicts_the_same_with_weights_of_its_own(duplicate):
    inner = tf.sequential([L.lstm(2, input_shape=[3, 1]), Residual()])
    x = tf.input(shape=[3, 1])
    model, data = tf.model(x, inner(x)), normal(1, 3, 1)
    expected = model.predict(data)
    twin = duplicate(model)
    model.set_weights([tf.zeros_like(w) for w in model.weights])
    assert_close(twin.predict(data), expected)
    assert twin.layers[0].output is twin.input
    assert twin.layers[1].layers[0].output.shape == (None, 2)


def test_a_very_deep_model_needs_no_recursion():
    model = tf.sequential([tf.input([1]), *(L.identity() for _ in range(1200))])
    model = pickle.loads(pickle.dumps(tf.model(model.inputs, model.outputs)))
    assert tf.load_layers_model(model.save({})).predict([[7]]).array() == [[7]]


def test_a_tfjs_name_is_answered_with_the_python_one():
    with pytest.raises(AttributeError, match=r"it is tf\.layers\.max_pooling2d"):
        _ = L.maxPooling2d
    with pytest.raises(AttributeError, match=r"it is Sequential\.get_weights"):
        _ = tf.sequential().getWeights
