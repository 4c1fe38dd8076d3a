import copy
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_close

import pytfjs as tf

L = tf.layers


def layer(class_name, name, *reads, **config):
    nodes = [[[source, 0, 0, {}] for source in reads]] if reads else []
    spec = {"class_name": class_name, "config": {"name": name, **config}}
    return spec | {"name": name, "inbound_nodes": nodes}


def functional(*layers, shape=(None, 1), name="model"):
    source = layer("InputLayer", "x", batch_input_shape=list(shape))
    ends = {"input_layers": [["x", 0, 0]], "output_layers": [[layers[-1]["name"], 0, 0]]}
    return {"class_name": "Model", "config": {"name": name, "layers": [source, *layers], **ends}}


def load(config, weights=(), version="2.15.0", **options):
    arrays = {name: np.array(values, np.float32) for name, values in dict(weights).items()}
    topology = {"keras_version": version, "model_config": config}
    return tf.load_layers_model(tf.io.ModelArtifacts("m.json", topology, arrays), **options)


def scaling(name, *reads):
    return layer("Dense", name, *reads, units=1, use_bias=False)


TWO_SCALINGS = functional(scaling("b", "x"), scaling("a", "b"))


@pytest.mark.parametrize(
    "names",
    [
        ("b/kernel", "a/kernel"),
        ("model/b/kernel", "model/a/kernel"),
        ("b_3/kernel", "a/inner/kernel"),
        ("b/0", "a/0"),
        ("b/kernel", "kernel"),
        ("b/Variable", "a/w"),
        ("layers/dense/vars/0", "layers/dense_1/vars/0"),
        (
            "_layer_checkpoint_dependencies/dense/vars/0",
            "_layer_checkpoint_dependencies/dense_2/vars/0",
        ),
    ],
)
def test_weights_find_their_layers_under_any_writers_names(names):
    model = load(TWO_SCALINGS, {names[1]: [[5]], names[0]: [[2]]})
    assert [model.get_layer(name).kernel.item() for name in "ba"] == [2, 5]


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"b/kernel": [[2]]}, "no values for 'a/kernel'"),
        ({}, "no values for 'b/kernel', 'a/kernel'"),
        (
            {"b/kernel": [[2]], "model/c/kernel": [[5]]},
            "no layer has a weight for 'model/c/kernel'",
        ),
        ({"b/kernel": [[2]], "a/kernel": [5]}, r"'a/kernel' is stored as float32\[1\]"),
        ({"layers/dense_1/vars/0": [[2]]}, "no values for 'b/kernel', 'a/kernel'"),
    ],
)
def test_no_weight_is_left_unset_or_guessed(weights, message):
    with pytest.raises(tf.ModelError, match=f"^m.json: .*{message}"):
        load(TWO_SCALINGS, weights)


def test_without_strictness_a_missing_weight_is_a_warning():
    with pytest.warns(UserWarning, match="no values for 'a/kernel'"):
        model = load(TWO_SCALINGS, {"b/kernel": [[2]], "other/kernel": [1]}, strict=False)
    assert model.predict([[1]]).item() == pytest.approx(2 * model.get_layer("a").kernel.item())


@pytest.mark.parametrize(("version", "expected"), [("2.15.0", 0.7), ("3.4.1", 2 / 3)])
def test_hard_sigmoid_means_what_the_writer_meant(version, expected):
    config = functional(layer("Activation", "y", "x", activation="hard_sigmoid"))
    model = load(config, version=version)
    for loaded in (model, tf.load_layers_model(model.save({}))):
        assert_close(loaded.predict([[1]]), [[expected]])


def test_layers_in_any_order_camel_case_and_a_flat_input_triple():
    config = functional(scaling("b", "x"), scaling("a", "b"))
    config["config"]["layers"].reverse()
    config["config"]["input_layers"] = ["x", 0, 0]
    text = json.dumps(config).replace("use_bias", "useBias").replace("inbound_n", "inboundN")
    model = load(json.loads(text), {"b/kernel": [[2]], "a/kernel": [[5]]})
    assert model.predict([[1]]).item() == 10


def keras_tensor(name):
    return {"class_name": "__keras_tensor__", "config": {"keras_history": [name, 0, 0]}}


@pytest.mark.parametrize(
    ("version", "class_name", "config", "node"),
    [
        ("2.3.0", "TensorFlowOpLayer", {"node_def": {"op": "Sub"}, "constants": {"0": 10}}, None),
        (
            "2.9.0",
            "TFOpLambda",
            {"function": "math.subtract"},
            ["_CONSTANT_VALUE", -1, 10, {"y": ["x", 0, 0]}],
        ),
        ("3.4.1", "Subtract", {}, {"args": [10, keras_tensor("x")], "kwargs": {}}),
    ],
)
def test_an_op_between_layers_runs_and_is_saved_as_a_layer(version, class_name, config, node):
    op = layer(class_name, "y", "x", **config) | ({"inbound_nodes": [node]} if node else {})
    model = load(functional(op), version=version)
    saved = tf.load_layers_model(model.save({}))
    assert [m.predict([[3]]).item() for m in (model, saved)] == [7, 7]
    assert isinstance(saved.layers[-1], L.Rescaling)


def test_a_sequential_may_give_its_shape_in_build_input_shape_alone():
    config = {"class_name": "Sequential", "config": {"layers": [scaling("a")]}}
    with pytest.raises(tf.ModelError, match="does not give the shape"):
        load(config, {"a/kernel": [[2]]})
    config["config"]["build_input_shape"] = [None, 1]
    assert load(config, {"a/kernel": [[2]]}).predict([[3]]).item() == 6


def test_all_unknown_names_are_reported_together():
    nested = functional(layer("Deep", "deep", "x"), name="inner")
    config = functional(
        layer("Odd", "odd", "x"),
        layer("TimeDistributed", "each", "odd", layer=nested),
        layer("Activation", "y", "each", activation="os.system"),
        layer("TFOpLambda", "op", "y", function="io.read_file"),
        layer("Lambda", "code", "op", function=["4wEAAAA=", None, None]),
        layer("Dense", "theirs", "code", units=1) | {"module": "subprocess"},
    )
    with pytest.raises(tf.ModelError, match=r"tf\.serialization\.register_class") as caught:
        load(config)
    for name in ("'Odd'", "'Deep'", "'os.system'", "'io.read_file'", "'code'", "'Dense'"):
        assert name in str(caught.value)


def doubled(times):
    config = functional(layer("Activation", "y", "x", activation="relu"))
    for _ in range(times):
        calls = [[["x", 0, 0, {}]], [["twice", 1, 0, {}]]]
        config = functional(config | {"name": "twice", "inbound_nodes": calls})
        config["config"]["output_layers"] = [["twice", 2, 0]]
    return config


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (functional(layer("Add", "a", "x", "b"), layer("ReLU", "b", "a")), "cycle"),
        (functional(layer("ReLU", "a", "nowhere")), "absent call 0 of 'nowhere'"),
        (functional(layer("ReLU", "a", "x"), layer("ReLU", "a", "x")), "same name"),
        (functional(layer("Dense", "a", "x", units=2 * 10**9)), "no values for 'a/kernel'"),
        (functional(layer("RepeatVector", "a", "x", n=10**9), shape=(None, 9)), "no tensor can"),
        (functional(layer("Conv2D", "a", "x", filters=1, kernel_size=1)), "'a' needs .* rank 4"),
        (functional(layer("LSTM", "a", "x", units=1, time_major=True)), "not support time_major"),
        (doubled(30), "tf.io.limits.nodes"),
        (doubled(40), "tf.io.limits.nesting"),
        (layer("ReLU", "a"), "not a model"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_topology_is_refused_with_its_cause(config, message):
    with pytest.raises(tf.ModelError, match=message):
        load(config)


def test_an_option_of_a_newer_keras_is_refused_unless_it_is_off():
    load(functional(layer("ReLU", "a", "x", trainable=True, novelty=None)), version="3.99.0")
    with pytest.raises(tf.ModelError, match="ReLU does not support novelty"):
        load(functional(layer("ReLU", "a", "x", trainable=True, novelty=2)), version="3.99.0")


def varied_artifacts():
    x = tf.input([3], dtype="int32")
    y = L.bidirectional(L.gru(1, return_sequences=True))(L.embedding(2, 2, mask_zero=True)(x))
    y = L.concatenate()([y, L.multi_head_attention(1, 1)(y, y), L.conv1d(1, 1)(y)])
    y = tf.sequential([L.batch_normalization(), L.time_distributed(L.dense(1))])(y)
    return tf.io.read_artifacts(tf.model(x, y).save({}, for_tfjs=False))


def places_in(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from places_in(tree[key])


ORIGINAL = varied_artifacts()
JUNK = [None, True, -1, 0, 2, 10**12, 0.5, float("nan"), "", "x", "Dense", [], [None], [[]], {}]


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.randoms(use_true_random=True), st.sampled_from(["pytfjs", "2.4.0", "3.9.0"]))
def test_only_a_model_error_comes_out_of_a_damaged_topology(random, version):
    artifacts = copy.copy(ORIGINAL)
    artifacts.topology = json.loads(json.dumps(ORIGINAL.topology)) | {"keras_version": version}
    holder, key = random.choice(list(places_in(artifacts.topology)))
    holder[key] = random.choice(JUNK)
    try:
        model = tf.load_layers_model(artifacts)
    except tf.ModelError:
        return
    assert not any(weight.is_disposed for weight in model.weights)
