import json

import numpy as np
import pytest
from layer_cases import beyond_tfjs, in_tfjs, model_and_input
from support import assert_close, normal

import pytfjs as tf

L = tf.layers
IN_TFJS, BEYOND_TFJS = ([model_and_input(*c) for c in cases()] for cases in (in_tfjs, beyond_tfjs))


def each(pairs):
    return pytest.mark.parametrize(("model", "x"), pairs, ids=[m.layers[-1].name for m, _ in pairs])


def kernels(model, x):
    """What the model would run, without compiling it."""
    trace, _ = tf.jit(model.apply).trace(x)
    return [(node.kernel.name, dict(node.attrs)) for node in trace.nodes], trace.results


def test_the_cases_cover_every_built_in_layer():
    pending, covered = [model for model, _ in IN_TFJS + BEYOND_TFJS], set()
    while pending:
        covered.add(type(layer := pending.pop()))
        pending += [part for _, part in layer.sublayers()]
    offered = {value for value in vars(L).values() if isinstance(value, type)}
    assert offered - covered == {L.Layer, L.RNNCell, L.Lambda}


@each(IN_TFJS + BEYOND_TFJS)
def test_a_layer_comes_back_as_it_was_and_has_the_shape_that_it_states(model, x):
    loaded = tf.load_layers_model(model.save({}, for_tfjs=False))
    steps, results = kernels(model, x)
    assert kernels(loaded, x)[0] == steps
    assert [w.array() for w in loaded.weights] == [w.array() for w in model.weights]
    for stated, result in zip(loaded.outputs, results, strict=True):
        assert all(m in (None, n) for m, n in zip(stated.shape, result.spec.shape, strict=True))


@each(BEYOND_TFJS)
def test_what_tfjs_would_get_wrong_is_refused_with_the_way_out(model, x, tmp_path):
    with pytest.raises(ValueError, match=r"TF.js layers lack .*tf.save_graph_model"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())
    assert json.loads(model.to_json())["class_name"] == "pytfjs>Model"


def test_layers_that_are_rewritten_for_tfjs_keep_their_meaning_and_the_original_its_form():
    scaling = L.normalization(mean=[1, 2], variance=[4, 9], input_shape=[2])
    model = tf.sequential([scaling, L.dense(3, activation="hard_swish")])
    before, x = model.to_json(), normal(2, 2)
    assert_close(tf.load_model(model.save({})).predict(x), model.predict(x))
    assert model.to_json() == before
    assert scaling.output.shape == (None, 2)


def test_freezing_penalties_and_metadata_survive():
    penalty = tf.regularizers.l1(l1=0.5)
    frozen = L.dense(1, input_shape=[1], trainable=False, activity_regularizer=penalty)
    loaded = tf.load_layers_model(tf.sequential([frozen]).save({}, metadata={"labels": ["a"]}))
    loaded = tf.load_layers_model(loaded.save({}))
    assert loaded.trainable_weights == []
    assert loaded.layers[0].activity_regularizer.get_config() == {"l1": 0.5, "l2": 0}
    assert loaded.metadata == {"labels": ["a"]}


def test_augmentation_that_tfjs_skips_is_there_again_in_python():
    model = tf.sequential([L.random_flip(mode="vertical", input_shape=[2, 2, 1], name="flip")])
    assert tf.load_layers_model(model.save({})).get_layer("flip").mode == "vertical"


def test_nested_models_may_have_layers_of_the_same_name():
    parts = [L.dense(1, input_shape=[1], name="d", weights=[[[n]], [0]]) for n in (2, 5)]
    model = tf.sequential([tf.sequential([part]) for part in parts])
    assert tf.load_layers_model(model.save({})).predict([[1]]).array() == [[10]]


def test_a_layer_in_two_nested_models_stays_one_layer():
    dense = L.dense(1, input_shape=[1])
    model = tf.sequential([tf.sequential([dense]), tf.sequential([dense])])
    assert len(tf.load_layers_model(model.save({}, for_tfjs=False)).weights) == 2


class Gate(L.Layer):
    """Written as in TF.js, with a constructor and a config of its own."""

    def __init__(self, width, **options):
        super().__init__(**options)
        self.width, self.first, self.second = width, L.dense(width), L.dense(width)

    def call(self, x):
        return self.first(x) - self.second(x)

    def get_config(self):
        return super().get_config() | {"width": self.width}


def test_custom_classes_and_functions_load_by_name():
    layers = [Gate(2, input_shape=[2]), L.activation(tf.sin), L.Lambda(tf.abs, name="size")]
    model, x = tf.sequential(layers), normal(1, 2)
    custom = {"Gate": Gate, "sin": tf.sin, "size": tf.abs}
    loaded = tf.load_layers_model(model.save({}, for_tfjs=False), custom_objects=custom)
    assert_close(loaded.predict(x), model.predict(x))


def test_a_function_named_like_a_built_in_activation_is_not_taken_for_it():
    def relu(x):
        return x + 1

    files = tf.sequential([L.activation(relu, input_shape=[1])]).save({}, for_tfjs=False)
    with pytest.raises(tf.ModelError, match="unknown activation 'custom>relu'"):
        tf.load_layers_model(files)
    assert tf.load_layers_model(files, custom_objects={"relu": relu}).predict([[1]]).item() == 2


def test_an_op_as_an_activation_is_saved_for_tfjs():
    files = tf.sequential([L.activation(tf.relu, input_shape=[1])]).save({})
    assert tf.load_layers_model(files).layers[0].activation == "relu"


def test_a_call_that_was_fixed_to_training_mode_stays_so():
    x = tf.input([2, 2])
    y = L.multi_head_attention(1, 2, dropout=1)(x, x, training=True)
    loaded = tf.load_layers_model(tf.model(x, y).save({}, for_tfjs=False))
    assert_close(loaded.predict(normal(1, 2, 2)), np.zeros((1, 2, 2)))


class Block(L.Layer):
    def build(self, input_shape):
        self.stack = tf.sequential([L.dense(3, activation="tanh"), L.dense(2)])
        self.pairs = [(L.dense(2), L.layer_normalization()) for _ in range(2)]
        self.both_ways = L.bidirectional(L.simple_rnn(1))

    def call(self, x):
        for dense, normalize in self.pairs:
            x = normalize(dense(self.stack(x)))
        return self.both_ways(x)


def test_models_and_nested_lists_of_layers_are_part_of_the_layer_that_holds_them():
    model, x = tf.sequential([Block(input_shape=[3, 2])]), normal(1, 3, 2)
    loaded = tf.load_layers_model(model.save({}), custom_objects={"Block": Block})
    assert len(loaded.weights) == 4 + 8 + 6
    assert_close(loaded.predict(x), model.predict(x))


def test_a_registered_class_loads_under_its_class_name():
    @tf.serialization.register_class
    class Shift(L.Layer):
        class_name = "ShiftInTest"
        by: float

        def call(self, x):
            return x + self.by

    files = tf.sequential([Shift(by=3, input_shape=[1])]).save({})
    assert "ShiftInTest" in json.dumps(tf.io.read_artifacts(files).topology)
    assert tf.load_layers_model(files).predict(np.ones((1, 1))).array() == [[4]]


@pytest.mark.parametrize("for_tfjs", [True, False])
def test_training_resumes_where_it_was_saved(for_tfjs):
    scaling = L.normalization(mean=[1, 2], variance=[4, 9], input_shape=[2])
    model = tf.sequential([scaling, L.dense(2, activation="hard_swish")])
    model.compile(optimizer=tf.train.adam(0.1), loss="mean_squared_error")
    x, y = normal(4, 2), normal(4, 2, seed=1)
    model.train_on_batch(x, y)
    loaded = tf.load_layers_model(model.save({}, include_optimizer=True, for_tfjs=for_tfjs))
    for each_model in (model, loaded):
        each_model.train_on_batch(x, y)
    assert_close(loaded.predict(x), model.predict(x))


def test_a_sequential_may_use_one_layer_twice():
    dense = L.dense(1, input_shape=[1], weights=[[[3]], [0]])
    loaded = tf.load_layers_model(tf.sequential([dense, dense]).save({}))
    assert (loaded.predict([[1]]).item(), len(loaded.weights)) == (9, 2)
