"""The models that training.py times. Every runtime starts from the same saved weights."""

from collections.abc import Callable
from typing import NamedTuple

import pytfjs as tf

layers = tf.layers

# Expansion, channels, blocks and first stride of each stage.
MOBILENET_STAGES = [
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
]


@tf.serialization.register_class
class LRN(layers.Layer):
    radius: int = 2
    bias: float = 1.0
    alpha: float = 1e-3
    beta: float = 0.75

    def call(self, x):
        return tf.local_response_normalization(x, self.radius, self.bias, self.alpha, self.beta)


def classifier(shape, *stack):
    return tf.sequential([tf.input(shape=shape), *stack, layers.dense(10, activation="softmax")])


def mlp():
    return classifier([784], *(layers.dense(units, activation="relu") for units in (256, 128)))


def convnet():
    stack = []
    for filters in (32, 64):
        convolution = layers.conv2d(filters=filters, kernel_size=3, activation="relu")
        stack += [convolution, layers.max_pooling2d(pool_size=2), LRN()]
    return classifier([28, 28, 1], *stack, layers.flatten(), layers.dense(128, activation="relu"))


def lstm():
    return classifier([50, 32], layers.lstm(128, recurrent_activation="sigmoid"))


def mobilenet_v2(normalized=True):
    """Without `normalized`, it is as the TF.js converter leaves it: with biases in that place."""

    def convolved(x, filters, size=1, strides=1, is_linear=False):
        options = {"kernel_size": size, "strides": strides, "use_bias": not normalized}
        if strides > 1:
            x = layers.zero_padding2d(padding=1)(x)
        else:
            options["padding"] = "same"
        kind = layers.conv2d if filters else layers.depthwise_conv2d
        x = kind(**options, **({"filters": filters} if filters else {}))(x)
        x = layers.batch_normalization()(x) if normalized else x
        return x if is_linear else layers.relu(max_value=6)(x)

    picture = tf.input(shape=[224, 224, 3])
    x = convolved(picture, 32, 3, 2)
    for expansion, channels, blocks, first_stride in MOBILENET_STAGES:
        for block in range(blocks):
            y = convolved(x, expansion * x.shape[-1]) if expansion > 1 else x
            y = convolved(y, None, 3, 1 if block else first_stride)
            y = convolved(y, channels, is_linear=True)
            x = layers.add()([x, y]) if block else y
    x = layers.global_average_pooling2d()(convolved(x, 1280))
    return tf.model(inputs=picture, outputs=layers.dense(10, activation="softmax")(x))


class Case(NamedTuple):
    build: Callable
    batch: int
    is_small: bool = True
    # Whether pytfjs fine-tunes it as a graph model.
    is_graph: bool = False


CASES = {
    "mlp": Case(mlp, 64),
    "convnet": Case(convnet, 64),
    "lstm": Case(lstm, 32),
    "mobilenet_v2": Case(mobilenet_v2, 8, is_small=False),
    "mobilenet_v2_graph": Case(lambda: mobilenet_v2(False), 8, is_small=False, is_graph=True),
}
