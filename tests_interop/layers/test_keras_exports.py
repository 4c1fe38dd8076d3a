"""Models made by Keras 2 and 3, in the two forms that TF.js's converter gives them."""

import io
import json
import zipfile

import h5py
import keras
import numpy as np
import pytest
import tensorflow
import tf_keras
from support import assert_close, normal

import pytfjs as tf

pytestmark = pytest.mark.filterwarnings("ignore")

VECTOR, SEQUENCE, IMAGE, VOLUME = (6,), (7, 4), (7, 8, 4), (4, 5, 6, 2)
TOKENS = np.array([[3, 1, 4, 0, 0], [0, 2, 0, 5, 1]], np.int32)


def ops(k):
    return k.ops if k is keras else tensorflow


def embedded(k, x):
    return k.layers.Embedding(6, 4, mask_zero=True)(x)


def chain(*layers):
    def apply(x):
        for layer in layers:
            x = layer(x)
        return x

    return apply


def encoder_decoder(k, x):
    _, *states = k.layers.LSTM(3, return_state=True)(x)
    return k.layers.LSTM(3, return_sequences=True)(x, initial_state=states)


def shared_and_nested(k, x):
    dense = k.layers.Dense(6, "tanh")
    inner = k.Input(VECTOR)
    twice = k.Model(inner, k.layers.BatchNormalization()(dense(dense(inner))))
    return k.Sequential([k.layers.Dense(2)])(twice(twice(x), training=False))


def transformer(k, x):
    x = embedded(k, x)
    x = k.layers.Add()([x, k.layers.MultiHeadAttention(2, 3)(x, x, use_causal_mask=True)])
    return k.layers.GlobalAveragePooling1D()(k.layers.LayerNormalization()(x))


def arithmetic(k, x):
    y = (2 - x * np.arange(4, dtype="float32") / 3)[:, :, None, 1:][:, 0]
    mean = ops(k).mean if k is keras else tensorflow.reduce_mean
    y = k.activations.relu(y - mean(y, axis=-1, keepdims=True)) + k.activations.gelu(y)
    return ops(k).transpose(ops(k).reshape(ops(k).exp(-y), (-1, 3, 1)), (0, 2, 1))


def array_ops(k, x):
    o, padding = ops(k), [[0, 0], [1, 2], [0, 1]]
    math = o if k is keras else tensorflow.math
    names = ("take", "flip", "std", "var", "normalize")
    if k is tf_keras:
        names = ("gather", "reverse", "reduce_std", "reduce_variance", "l2_normalize")
    take, flip, *along_axis = (getattr(o, name, None) or getattr(math, name) for name in names)
    log_softmax = (o if k is keras else tensorflow.nn).log_softmax
    return [
        *(o.pad(x, padding, mode) for mode in ("constant", "reflect")),
        take(x, [2, 0], axis=2),
        flip(x, axis=[1]),
        o.unstack(x, axis=2)[1],
        *(f(x, axis=1) for f in (*along_axis, o.cumsum, o.norm, log_softmax)),
    ]


def activations(k, x):
    names = ["hard_sigmoid", "swish", "gelu", "selu", "softsign", "exponential", "mish"]
    names += ["silu", "hard_silu", "leaky_relu", "relu6", "log_softmax"] * (k is keras)
    given = [*names, k.layers.LeakyReLU(0.1), tensorflow.nn.softmax]
    return [k.layers.Dense(3, activation)(x) for activation in given]


def each(*makers):
    """Several layers side by side, from functions of the `layers` module."""
    return lambda k, x: [make(k.layers)(x) for make in makers]


def masked(*makers):
    return lambda k, x: each(*makers)(k, embedded(k, x))


CASES = {
    "activations": (VECTOR, activations),
    "arithmetic": (SEQUENCE, arithmetic),
    "array ops": (SEQUENCE, array_ops),
    "preprocess_input": ((4, 4, 3), lambda k, x: k.applications.densenet.preprocess_input(x)),
    "shared and nested": (VECTOR, shared_and_nested),
    "encoder and decoder": (SEQUENCE, encoder_decoder),
    "transformer": (TOKENS, transformer),
    "rectifiers": (
        SEQUENCE,
        each(
            lambda L: L.ReLU(max_value=1.0, negative_slope=0.2, threshold=0.3),
            lambda L: L.ELU(0.5),
            lambda L: L.PReLU(shared_axes=[1]),
            lambda L: L.Softmax(axis=[1, 2]),
        ),
    ),
    "normalizations": (
        IMAGE,
        each(
            lambda L: L.Normalization(),
            lambda L: L.Normalization(mean=[1, 2, 3, 4], variance=[4, 3, 2, 1], invert=True),
            lambda L: L.Normalization(axis=None),
            lambda L: L.BatchNormalization(axis=1),
            lambda L: L.LayerNormalization(axis=[1, 3]),
            lambda L: L.GroupNormalization(2),
            lambda L: L.UnitNormalization(),
        ),
    ),
    "pictures": (
        IMAGE,
        each(
            lambda L: L.Rescaling([1, 2, 3, 4], -1),
            lambda L: L.Resizing(5, 11),
            lambda L: L.Resizing(4, 9, "nearest", crop_to_aspect_ratio=True),
            lambda L: L.CenterCrop(4, 7),
            lambda L: L.CenterCrop(9, 5),
            lambda L: L.UpSampling2D((2, 3), interpolation="bilinear"),
            lambda L: L.GlobalMaxPooling2D(keepdims=True),
            lambda L: chain(L.RandomFlip(), L.RandomRotation(0.1), L.RandomZoom(0.1)),
            lambda L: chain(L.RandomTranslation(0.1, 0.1), L.RandomContrast(0.1)),
            lambda L: chain(L.RandomBrightness(0.1), L.SpatialDropout2D(0.5)),
        ),
    ),
    "1-D convolutions": (
        SEQUENCE,
        each(
            lambda L: L.Conv1D(3, 3, padding="causal", dilation_rate=2),
            lambda L: L.SeparableConv1D(3, 3, strides=2, depth_multiplier=2),
            lambda L: L.DepthwiseConv1D(3, padding="same"),
            lambda L: L.Conv1DTranspose(3, 3, strides=2),
            lambda L: chain(L.ZeroPadding1D((1, 2)), L.UpSampling1D(2), L.Cropping1D((3, 0))),
        ),
    ),
    "2-D convolutions": (
        IMAGE,
        each(
            lambda L: L.Conv2D(6, 3, groups=2),
            lambda L: L.Conv2D(8, 3, groups=4, padding="same"),
            lambda L: L.DepthwiseConv2D(2, dilation_rate=2),
            lambda L: L.SeparableConv2D(3, 3),
            lambda L: L.Conv2DTranspose(3, 3, strides=2, padding="same", output_padding=1),
            lambda L: L.Conv2DTranspose(3, 2, strides=3),
        ),
    ),
    "volumes": (
        VOLUME,
        each(
            lambda L: chain(L.ZeroPadding3D(), L.UpSampling3D((1, 2, 1)), L.Cropping3D(1)),
            lambda L: L.GlobalAveragePooling3D(),
            lambda L: L.ConvLSTM2D(2, 3, strides=2, padding="same"),
            lambda L: L.TimeDistributed(L.Conv2D(2, 3)),
        ),
    ),
    "recurrent": (
        SEQUENCE,
        each(
            lambda L: L.GRU(3),
            lambda L: L.GRU(3, reset_after=False, go_backwards=True, return_sequences=True),
            lambda L: L.LSTM(3, recurrent_activation="hard_sigmoid"),
            lambda L: L.RNN([L.LSTMCell(3), L.LSTMCell(3), L.GRUCell(2)], return_state=True),
            lambda L: L.Bidirectional(L.GRU(2), backward_layer=L.LSTM(3, go_backwards=True)),
        ),
    ),
    "masks": (
        TOKENS,
        masked(
            lambda L: L.GRU(3, return_sequences=True),
            lambda L: L.Bidirectional(L.LSTM(3, return_sequences=True)),
            lambda L: chain(L.TimeDistributed(L.Dense(3)), L.LeakyReLU(), L.SimpleRNN(2)),
            lambda L: chain(L.LSTM(3, return_sequences=True), L.GRU(2)),
            lambda L: chain(L.Bidirectional(L.GRU(3, return_sequences=True)), L.GRU(2)),
            lambda L: L.GlobalAveragePooling1D(),
            lambda L: lambda x: L.Attention(use_scale=True)([x, x]),
            lambda L: lambda x: L.AdditiveAttention()([x, x]),
        ),
    ),
    "merged masks": (
        TOKENS,
        masked(
            lambda L: lambda x: L.GRU(2)(L.Concatenate()([x, L.Multiply()([x, L.Dense(4)(x)])])),
            lambda L: lambda x: L.Multiply()([x, L.Conv1D(4, 1)(x)]),
        ),
    ),
    "attention": (
        IMAGE,
        each(
            lambda L: lambda x: L.MultiHeadAttention(2, 3, 5, output_shape=(2, 3))(x, x),
            lambda L: lambda x: L.MultiHeadAttention(2, 3, attention_axes=2)(x, x, x * 2),
            lambda L: L.EinsumDense("abcd,dce->abe", (None, 3), "tanh", "e"),
            lambda L: L.EinsumDense("...x,xy->...y", 3, bias_axes="y"),
        ),
    ),
    "merges": (
        SEQUENCE,
        each(
            lambda L: lambda x: L.Subtract()([x, L.Dense(4)(x)]),
            lambda L: lambda x: L.Dot((1, 1), normalize=True)([x, L.Dense(3)(x)]),
            lambda L: lambda x: L.Multiply()([x, L.GlobalAveragePooling1D()(x)]),
        ),
    ),
    "categories": (
        TOKENS,
        each(lambda L: L.CategoryEncoding(6, "count"), lambda L: L.CategoryEncoding(6)),
    ),
}


def from_h5(model, folder):
    model.save(folder / "model.h5")
    with h5py.File(folder / "model.h5") as file:
        groups = file["model_weights"].values()
        weights = {n.removesuffix(":0"): g[n][()] for g in groups for n in g.attrs["weight_names"]}
        return file.attrs["keras_version"], json.loads(file.attrs["model_config"]), weights


def from_keras_archive(model, folder):
    model.save(folder / "model.keras")
    weights = {}

    def collect(name, item):
        if isinstance(item, h5py.Dataset):
            weights[name] = item[()]

    with zipfile.ZipFile(folder / "model.keras") as archive:
        with h5py.File(io.BytesIO(archive.read("model.weights.h5"))) as file:
            file.visititems(collect)
        version = json.loads(archive.read("metadata.json"))["keras_version"]
        return version, json.loads(archive.read("config.json")), weights


def loaded(export, model, folder):
    version, config, weights = export(model, folder)
    topology = {"keras_version": version, "model_config": config}
    arrays = {name: np.asarray(values) for name, values in weights.items()}
    return tf.load_layers_model(tf.io.ModelArtifacts(topology=topology, weights=arrays))


def with_random_weights(model):
    for seed, weight in enumerate(model.weights):
        if "float" in str(weight.dtype):
            values = normal(*weight.shape, seed=seed) / 2
            weight.assign(abs(values) + 0.5 if "variance" in weight.name else values)
    for layer in model.layers:
        if isinstance(layer, keras.layers.Normalization | tf_keras.layers.Normalization):
            layer.finalize_state()
    return model


def flat(outputs):
    return tensorflow.nest.flatten(outputs)


@pytest.mark.parametrize("k", [tf_keras, keras], ids=["keras2", "keras3"])
@pytest.mark.parametrize("case", CASES)
def test_an_export_predicts_what_keras_does(case, k, tmp_path):
    given, connect = CASES[case]
    x = normal(2, *given) if isinstance(given, tuple) else given
    symbol = k.Input(x.shape[1:], dtype=x.dtype.name)
    model = with_random_weights(k.Model(symbol, flat(connect(k, symbol))))
    expected = flat(model(x, training=False))
    # Keras 3 fails to write its own augmentation layers to HDF5.
    is_writable = k is tf_keras or case != "pictures"
    for export in [from_h5] * is_writable + [from_keras_archive]:
        ours = loaded(export, model, tmp_path)
        assert [y.shape for y in ours.outputs] == [(None, *y.shape[1:]) for y in expected]
        for actual, wanted in zip(flat(ours.predict(x)), expected, strict=True):
            assert_close(actual, wanted, rtol=1e-4, atol=1e-4)
    ours.save(tmp_path / "again", for_tfjs=False)
    again = tf.load_layers_model(tmp_path / "again")
    for actual, wanted in zip(flat(again.predict(x)), expected, strict=True):
        assert_close(actual, wanted, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("k", [tf_keras, keras], ids=["keras2", "keras3"])
@pytest.mark.parametrize("export", [from_h5, from_keras_archive])
def test_a_stateful_sequential_carries_on_as_in_keras(export, k, tmp_path):
    layers = [k.layers.LSTM(3, stateful=True), k.layers.Dropout(0.5, seed=1), k.layers.Dense(2)]
    model = with_random_weights(k.Sequential([k.Input(SEQUENCE, batch_size=2), *layers]))
    model.compile("adam", "mse", metrics=["mae"])
    ours, x = loaded(export, model, tmp_path), normal(2, *SEQUENCE)
    for _ in range(2):
        assert_close(ours.predict(x), model(x), atol=1e-5)


@pytest.mark.parametrize("k", [tf_keras, keras], ids=["keras2", "keras3"])
def test_inputs_and_outputs_in_dicts_come_in_the_order_of_keras(k, tmp_path):
    z, a = k.Input([1], name="z"), k.Input([2], name="a")
    model = k.Model({"z": z, "a": a}, {"y": k.layers.Dense(3)(z), "b": k.layers.Dense(4)(a)})
    ours = loaded(from_keras_archive, model, tmp_path)
    assert [x.shape for x in ours.inputs + ours.outputs] == [
        tuple(x.shape) for x in model.inputs + model.outputs
    ]


def test_a_keras_2_model_with_losses_of_its_own_predicts_but_does_not_train_without_them(tmp_path):
    x = tf_keras.Input(VECTOR)
    model = tf_keras.Model(x, tf_keras.layers.Dense(2)(x))
    model.add_loss(tensorflow.reduce_mean(tensorflow.square(model.output)))
    data = normal(2, *VECTOR)
    ours = loaded(from_h5, model, tmp_path)
    assert_close(ours.predict(data), model(data), atol=1e-5)
    ours.compile("sgd", "mse")
    with pytest.raises(ValueError, match="add_loss"):
        ours.train_on_batch(data, normal(2, 2))
    plain = tf.model(inputs=ours.inputs, outputs=ours.outputs)
    plain.compile("sgd", "mse")
    assert plain.train_on_batch(data, normal(2, 2)) > 0


def classifier(k, x):
    L = k.layers
    x = L.Normalization()(L.RandomFlip()(x) / 127.5 - 1)
    x = L.BatchNormalization()(L.Conv2D(4, 3, padding="same", activation="swish")(x))
    gate = L.Conv2D(4, 1, activation="hard_sigmoid")(L.GlobalAveragePooling2D(keepdims=True)(x))
    x = k.activations.relu(L.DepthwiseConv2D(3, padding="same")(x * gate) + x)
    return L.Dense(3, "softmax", kernel_regularizer="l2")(L.Flatten()(L.LeakyReLU(0.1)(x)))


def reader(k, x):
    x = embedded(k, x)
    lstm = k.layers.Bidirectional(k.layers.LSTM(3, recurrent_activation="hard_sigmoid"))
    gru = k.layers.GRU(2, recurrent_activation="hard_sigmoid", reset_after=False)
    return k.layers.Dense(1, "hard_sigmoid")(k.layers.Concatenate()([lstm(x), gru(x)]))


@pytest.mark.parametrize("k", [tf_keras, keras], ids=["keras2", "keras3"])
def test_an_export_saved_again_means_the_same_in_tfjs(k, tmp_path, predictions_of_tfjs):
    pairs, expected = [], []
    for x, connect in (100 * normal(2, *IMAGE), classifier), (TOKENS, reader):
        symbol = k.Input(x.shape[1:], dtype=x.dtype.name)
        model = with_random_weights(k.Model(symbol, connect(k, symbol)))
        pairs.append((loaded(from_keras_archive, model, tmp_path), x))
        expected.append([model(x, training=False)])
        assert_close([pairs[-1][0].predict(x)], expected[-1], rtol=1e-4, atol=1e-5)
    for theirs, wanted in zip(predictions_of_tfjs(pairs), expected, strict=True):
        assert not isinstance(theirs, str), theirs
        assert_close(theirs, wanted, rtol=1e-4, atol=1e-5)
