import pytest
from layer_cases import TOKENS, as_list, in_tfjs, model_and_input
from support import assert_close, normal

import pytfjs as tf

L = tf.layers


def sequentials():
    head = tf.sequential([L.dense(2, input_shape=[3], name="dense")])
    body = tf.sequential([L.dense(3, input_shape=[4], name="dense", activation="hard_swish")])
    words = tf.sequential([tf.input([5], dtype="int32"), L.embedding(6, 2), L.flatten()])
    late = tf.sequential([L.normalization(mean=[1, 2], variance=[3, 4]), L.dense(1)])
    late.build((None, 2))
    return [(tf.sequential([body, head]), normal(2, 4)), (words, TOKENS), (late, normal(2, 2))]


PAIRS = [*(model_and_input(*case) for case in in_tfjs()), *sequentials()]


@pytest.fixture(scope="module")
def theirs(predictions_of_tfjs):
    return predictions_of_tfjs(PAIRS)


@pytest.mark.parametrize("number", range(len(PAIRS)), ids=[m.layers[-1].name for m, _ in PAIRS])
def test_tfjs_predicts_the_same_with_a_saved_model(number, theirs):
    model, x = PAIRS[number]
    assert not isinstance(theirs[number], str), theirs[number]
    for ours, expected in zip(as_list(model.predict(x)), theirs[number], strict=True):
        assert_close(ours, expected, rtol=1e-4, atol=1e-5)
