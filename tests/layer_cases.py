"""A small model around each built-in layer, for the tests of saving."""

import numpy as np
from support import normal

import pytfjs as tf

L = tf.layers
VECTOR, SEQUENCE, IMAGE, VOLUME = (4,), (5, 3), (5, 6, 3), (3, 4, 4, 2)
FIRST = {"data_format": "channels_first"}
TOKENS = np.array([[3, 1, 4, 0, 0], [0, 2, 0, 5, 1]], np.int32)


def beside_a_dense(merge):
    return lambda x: merge([x, L.dense(x.shape[-1])(x)])


def after_masked_embedding(*layers):
    def connect(x):
        for layer in (L.embedding(6, 3, mask_zero=True), *layers):
            x = layer(x)
        return x

    return connect


def encoder_decoder(x):
    _, *states = L.lstm(2, return_state=True)(x)
    return L.lstm(2, return_sequences=True)(x, initial_state=states)


def shared_and_nested(x):
    dense, inner = L.dense(4, activation="tanh"), tf.input(shape=VECTOR)
    twice = tf.model(inner, dense(dense(inner)))
    return tf.sequential([L.dense(2), L.dropout(0.5)])(twice(twice(x)))


def twin_encoders(x):
    encoder = tf.sequential([L.embedding(6, 3, mask_zero=True), L.lstm(2)])
    return L.dot(1, normalize=True)([encoder(x), L.dense(2)(encoder(x))])


def in_tfjs():
    """Pairs of an input, or the shape of its items, and a function that connects layers to it."""
    penalty = tf.regularizers.l2()
    rules = {"kernel_constraint": "max_norm", "kernel_initializer": "lecun_uniform"}
    activations = """elu gelu hard_sigmoid hard_sigmoid6 hard_swish leaky_relu log_softmax mish
        relu6 selu silu softmax softplus softsign"""
    groups = {
        VECTOR: [
            *(L.activation(name) for name in activations.split()),
            L.dense(3, activation="hard_sigmoid6", activity_regularizer=penalty, **rules),
            L.dense(3, activation=L.prelu(), name="a name with spaces", kernel_regularizer=penalty),
            *(L.relu(max_value=0.5), L.relu(negative_slope=0.1), L.leaky_relu(), L.elu(alpha=0.5)),
            *(L.thresholded_relu(theta=0.1), L.softmax(), L.identity(), L.flatten()),
            *(L.dropout(0.5), L.alpha_dropout(0.5), L.gaussian_dropout(0.5), L.gaussian_noise(1)),
            *(L.normalization(), L.normalization(mean=1, variance=4, invert=True)),
            *(L.repeat_vector(2), L.reshape([2, -1]), shared_and_nested),
            *map(beside_a_dense, [L.add(), L.subtract(), L.multiply(), L.average()]),
            *map(beside_a_dense, [L.maximum(), L.minimum(), L.concatenate(), L.dot(1)]),
        ],
        SEQUENCE: [
            *(L.conv1d(2, 3, strides=2), L.max_pooling1d(), L.average_pooling1d(padding="same")),
            *(L.global_max_pooling1d(), L.global_average_pooling1d(), L.spatial_dropout1d(0.5)),
            *(L.layer_normalization(), L.masking(), L.permute([2, 1]), L.prelu(shared_axes=[1])),
            *(L.simple_rnn(2), L.gru(2, go_backwards=True, return_sequences=True), encoder_decoder),
            *(L.lstm(2, recurrent_activation="hard_sigmoid6"), L.bidirectional(L.gru(2))),
            L.rnn([L.lstm_cell(3), L.gru_cell(2), L.simple_rnn_cell(2)], return_state=True),
            L.time_distributed(L.dense(2)),
            L.time_distributed(L.dense(2, activation="hard_swish")),
            L.time_distributed(tf.sequential([L.dense(2), L.batch_normalization()])),
        ],
        IMAGE: [
            *(L.conv2d(2, 3), L.conv2d(2, 2, **FIRST), L.conv2d_transpose(2, 3, strides=2)),
            *(L.depthwise_conv2d(3, depth_multiplier=2), L.separable_conv2d(2, 3)),
            *(L.max_pooling2d(**FIRST), L.average_pooling2d(), L.global_max_pooling2d(**FIRST)),
            *(L.global_average_pooling2d(keepdims=True), L.flatten(**FIRST)),
            *(L.batch_normalization(), L.batch_normalization(axis=1), L.spatial_dropout2d(0.5)),
            *(L.zero_padding2d(), L.cropping2d([1, [0, 2]]), L.up_sampling2d(**FIRST)),
            *(L.zero_padding2d(**FIRST), L.cropping2d(1, **FIRST)),
            *(L.up_sampling2d(interpolation="bilinear"), L.resizing(4, 9), L.center_crop(3, 4)),
            lambda x: L.dense(2)(L.flatten()(L.resizing(2, 3, interpolation="nearest")(x))),
            *(L.rescaling(2, offset=1), L.rescaling([1, 2, 3]), L.random_width(0.5)),
            *(L.random_flip(), L.random_rotation(0.1), L.random_zoom(0.1), L.random_contrast(0.1)),
            *(L.random_translation(0.1, 0.1), L.random_brightness(0.1), L.random_height(0.5)),
        ],
        VOLUME: [
            *(L.conv3d(2, 2), L.conv3d_transpose(2, 2), L.max_pooling3d(), L.average_pooling3d()),
            *(L.conv_lstm2d(2, 2), L.spatial_dropout3d(0.5)),
        ],
    }
    return [
        *((shape, connect) for shape, group in groups.items() for connect in group),
        (TOKENS, twin_encoders),
        (TOKENS, after_masked_embedding(tf.sequential([L.gru(2), L.dense(1)]))),
        (TOKENS, L.category_encoding(6, output_mode="count")),
        (TOKENS, after_masked_embedding(L.dense(2), L.lstm(2), L.dense(2), L.softmax())),
        (TOKENS, after_masked_embedding(L.bidirectional(L.gru(2, return_sequences=True)))),
    ]


def beyond_tfjs():
    groups = {
        VECTOR: [L.activation("exponential"), L.relu(threshold=1), L.unit_normalization()],
        SEQUENCE: [
            *(L.conv1d(2, 2, padding="causal"), L.conv1d_transpose(2, 2), L.depthwise_conv1d(2)),
            *(L.separable_conv1d(2, 2), L.zero_padding1d(), L.cropping1d(1), L.up_sampling1d()),
            *(L.gru(2, reset_after=True), L.softmax(axis=1), L.max_pooling1d(**FIRST)),
            *(L.rms_normalization(), L.group_normalization(groups=3)),
            L.bidirectional(L.gru(2), backward_layer=L.simple_rnn(2, go_backwards=True)),
            L.einsum_dense("abc,cd->abd", [None, 2]),
            lambda x: L.multi_head_attention(2, 2)(x, value=x, use_causal_mask=True),
            *map(beside_a_dense, [L.attention(), L.additive_attention()]),
        ],
        IMAGE: [
            *(L.conv2d(3, 1, groups=3), L.depthwise_conv2d(2, dilation_rate=2)),
            L.conv2d_transpose(2, 2, dilation_rate=2),
            L.up_sampling2d(interpolation="bilinear", as_in_keras=True),
            L.resizing(2, 2, as_in_keras=True),
            L.conv_lstm1d(2, 2),
        ],
        VOLUME: [
            *(L.zero_padding3d(), L.cropping3d(1), L.up_sampling3d(), L.batch_normalization()),
            *(L.global_max_pooling3d(), L.global_average_pooling3d()),
        ],
    }
    return [
        *((shape, connect) for shape, group in groups.items() for connect in group),
        (TOKENS, after_masked_embedding(L.global_average_pooling1d(as_in_keras=True))),
        (TOKENS, after_masked_embedding(L.conv1d(2, 2), L.lstm(2))),
    ]


def model_and_input(given, connect):
    x = normal(2, *given) if isinstance(given, tuple) else given
    symbol = tf.input(shape=x.shape[1:], dtype=x.dtype.name)
    model = tf.model(symbol, connect(symbol))
    for seed, weight in enumerate(model.weights):
        values = normal(*weight.shape, seed=seed) / 2
        weight.assign((abs(values) + 0.5 if "variance" in weight.name else values).tolist())
    return model, x


def as_list(outputs):
    return outputs if isinstance(outputs, list) else [outputs]
