import numpy as np
import pytest
from support import assert_close, assert_gradient, normal

import pytfjs as tf

L = tf.layers
STEPS = np.array([[[1], [2], [0], [4]]], np.float32)


def summing(**options):
    ones = {"kernel_initializer": "ones", "recurrent_initializer": "ones"}
    return L.simple_rnn(1, activation=None, **ones, **options)


class CountingCell(L.RNNCell):
    state_size = 1

    def call(self, inputs):
        _, count = inputs
        return [count + 1, count + 1]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


@pytest.mark.usefixtures("every_backend")
def test_lstm_follows_its_equations():
    layer, x = L.lstm(2, recurrent_activation="sigmoid", return_state=True), normal(2, 3, 4)
    _, output, memory = layer(x)
    kernel, recurrent_kernel, bias = (w.numpy() for w in layer.weights)
    h = c = np.zeros((2, 2))
    for step in x.swapaxes(0, 1):
        i, f, g, o = np.split(step @ kernel + h @ recurrent_kernel + bias, 4, 1)
        c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        h = sigmoid(o) * np.tanh(c)
    assert_close(output, h)
    assert_close(memory, c)
    assert bias.tolist() == [0, 0, 1, 1, 0, 0, 0, 0]


@pytest.mark.usefixtures("every_backend")
def test_padding_steps_leave_the_state_alone():
    counter = L.rnn(CountingCell(), return_sequences=True)
    assert tf.sequential([L.masking(), counter]).predict(STEPS).data().tolist() == [1, 2, 2, 3]


def test_a_mask_travels_between_layers_that_are_called_one_by_one():
    masked = L.dropout(0.5)(L.masking()(STEPS))
    assert L.rnn(CountingCell())(masked).array() == [[3]]
    assert L.rnn(CountingCell())(masked + 0).array() == [[4]]


def test_bidirectional_lines_both_directions_up_in_time():
    both = L.bidirectional(summing(return_sequences=True))
    assert both(STEPS).array() == [[[1, 7], [3, 6], [3, 4], [7, 4]]]


def test_an_initial_state_must_fit():
    assert summing()(STEPS, initial_state=tf.tensor([[10]])).array() == [[17]]
    with pytest.raises(ValueError, match=r"needs states of shapes \[\(1, 1\)\]"):
        summing()(STEPS, initial_state=tf.zeros([1, 2]))


def test_a_stateful_layer_carries_on_until_it_is_reset():
    model = tf.sequential([summing(stateful=True, batch_input_shape=[1, 4, 1])])
    assert [model.predict(STEPS).item() for _ in range(2)] == [7, 14]
    model.reset_states()
    assert model.predict(STEPS).item() == 7
    model.layers[0].reset_states([[[100]]])
    assert model.predict(STEPS).item() == 107


def test_the_rows_of_a_long_input_do_not_share_their_states():
    model = tf.sequential([summing(stateful=True, input_shape=[1, 1])])
    assert set(model.predict(np.ones((2**18 + 1, 1, 1), np.float32)).data()) == {1}


def test_an_option_changed_later_reaches_the_cell():
    layer = summing()
    layer(STEPS)
    layer.dropout = 1
    assert layer(STEPS, training=True).item() == 0


def test_gradients_flow_through_time():
    layer = L.gru(2, recurrent_activation="sigmoid", reset_after=True, return_sequences=True)
    assert_gradient(layer, normal(1, 3, 2), order=1)


def test_dropout_drops_the_same_features_at_every_step():
    outputs = summing(dropout=0.5)(np.ones((64, 4, 1), np.float32), training=True)
    assert set(outputs.data()) == {0, 8}
