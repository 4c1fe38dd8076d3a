"""Functions that between them reach every schedule, each with the shapes of its inputs."""

import numpy as np

import pytfjs as tf


def lrn(radius):
    return lambda x: tf.local_response_normalization(x, radius, 2.0, 0.1, 0.75)


def gradient_of(function):
    """Takes the function's arguments and then `dy`."""
    return lambda *tensors: tf.grads(function)(list(tensors[:-1]), tensors[-1])


def convolution(stride, pad="same"):
    return lambda x, w: tf.conv2d(x, w, stride, pad)


def depthwise(stride):
    return lambda x, w: tf.depthwise_conv2d(x, w, stride, "same")


def ids(x, count):
    return tf.cast(tf.abs(x) * 1000, "int32") % count


def recurrence(xs, w):
    return tf.scan(lambda h, x: (tf.tanh(x + h @ w * 0.2), h), tf.zeros_like(xs[0]), xs)


def rotation(x):
    return tf.image.transform(x, [[0.9, 0.3, 0.5, -0.3, 0.9, 2, 0, 0]], "bilinear")


def layer_norm(x):
    mean, variance = tf.moments(x, -1, True)
    return (x - mean) * tf.rsqrt(variance + 1e-3)


def dense_block(x):
    first = tf.softmax(x)
    return tf.concat([x[:, 1:4], first, tf.reverse(first, 1) * 2], 1)


CASES = {
    "map in quads": (lambda a, b: tf.relu6(a * b + 1), [(50, 64), (64,)]),
    "map of an odd size": (lambda a: tf.where(a > 0, tf.exp(a), -a), [(37, 81)]),
    "bool result": (lambda a: (a > 0, tf.any(a > 2, 1)), [(30, 100)]),
    "transposition": (lambda a: tf.transpose(a, [0, 2, 1]), [(3, 40, 24)]),
    "slices of one buffer": (dense_block, [(70, 33)]),
    "sum of everything": (tf.sum, [(100_003,)]),
    "sums along memory": (lambda a: tf.moments(a, 1), [(37, 300)]),
    "maxima across memory": (lambda a: (tf.max(a, 0), tf.argmax(a, 0)), [(1500, 12)]),
    "pooling": (lambda x: tf.max_pool(x, 3, 2, "same"), [(2, 21, 19, 8)]),
    "depthwise window": (depthwise(1), [(4, 45, 47, 32), (3, 3, 32, 1)]),
    "strided depthwise window": (depthwise(2), [(1, 15, 15, 6), (7, 7, 6, 2)]),
    "window along channels": (lrn(2), [(2, 9, 7, 24)]),
    "chain in quads": (gradient_of(lrn(5)), [(2, 9, 7, 24)] * 2),
    "chain of an odd width": (gradient_of(lrn(2)), [(2, 9, 7, 13)] * 2),
    "chain of short rows": (tf.softmax, [(333, 10)]),
    "chain of lanes": (tf.softmax, [(3, 7, 1000)]),
    "chain of odd rows": (tf.log_softmax, [(37, 301)]),
    "chain of long rows": (tf.softmax, [(256, 20_004)]),
    "chain with results along the way": (lambda x: (*tf.moments(x, 1), layer_norm(x)), [(9, 768)]),
    "chain of a gradient": (gradient_of(layer_norm), [(21, 96)] * 2),
    "chain in a loop": (
        lambda x: tf.scan(lambda h, x: (tf.softmax(h + x), h), x[0], x),
        [(4, 5, 64)],
    ),
    "few long rows": (tf.softmax, [(2, 40_000)]),
    "vector times matrix": (tf.matmul, [(1, 300), (300, 50)]),
    "large product": (tf.matmul, [(300, 72), (72, 260)]),
    "odd batched product": (tf.matmul, [(3, 67, 41), (3, 41, 53)]),
    "transposed products": (gradient_of(tf.matmul), [(140, 96), (96, 132), (140, 132)]),
    "long product": (tf.matmul, [(9, 10_000), (10_000, 12)]),
    "first convolution": (convolution(2), [(2, 33, 33, 3), (3, 3, 3, 16)]),
    "small deep convolution": (convolution(1), [(1, 7, 7, 96), (3, 3, 96, 40)]),
    "convolution gradients": (
        gradient_of(convolution(2, "valid")),
        [(4, 21, 21, 8), (3, 3, 8, 12), (4, 10, 10, 12)],
    ),
    "gather": (lambda a, i: tf.gather(a, ids(i, 40)), [(40, 16), (300,)]),
    "scan": (lambda a: tf.cumsum(a, 1), [(5, 700, 3)]),
    "scans in quads": (
        lambda a: (tf.cumsum(a, 1, True), tf.cumsum(a, 1, False, True)),
        [(5, 2100)],
    ),
    "many scans": (lambda a: tf.cumsum(a * 2, 1), [(16_390, 45)]),
    "many scans in blocks": (lambda a: tf.cumsum(a, 1, True, True), [(130, 8101)]),
    "scan of an odd length": (lambda a: tf.cumsum(a, 1, True, True), [(70, 77)]),
    "scatter of updates": (
        lambda a, i, u: tf.tensor_scatter_update(a, ids(i, 50), u),
        [(50, 3), (301, 1), (301, 3)],
    ),
    "long scatter": (
        lambda a, i: tf.unsorted_segment_sum(a, ids(i, 3000), 3000),
        [(70_000, 8), (70_000,)],
    ),
    "short scatter": (lambda a, i: tf.unsorted_segment_sum(a, ids(i, 9), 9), [(99, 16), (99,)]),
    "scatter of integers": (lambda i: tf.bincount(ids(i, 50), tf.zeros([0]), 50), [(3000,)]),
    "scatter of four shares": (gradient_of(rotation), [(2, 9, 11, 3)] * 2),
    "scatter": (lambda a, i: tf.unsorted_segment_sum(a, ids(i, 9), 9), [(400, 16), (400,)]),
    "atomic scatter": (
        lambda a, i: tf.unsorted_segment_sum(a, ids(i, 30_000), 30_000),
        [(40_000,), (40_000,)],
    ),
    "sort": (lambda a: tf.topk(a, 20), [(3, 900)]),
    "loop": (recurrence, [(6, 8, 24), (24, 24)]),
}


def inputs_of(shapes):
    generator = np.random.default_rng(0)
    return [generator.standard_normal(shape, np.float32) for shape in shapes]
