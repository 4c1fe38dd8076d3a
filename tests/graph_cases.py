"""Functions to save as graph models, each with its inputs' shapes. TF.js runs them in CI."""

import numpy as np
from support import normal

import pytfjs as tf

FUNCTIONS = {}
IMAGES, ROWS = [None, None, None, 3], [None, 4]
FILTER, BIAS = normal(3, 2, 3, 4), normal(4)


def saved(*shapes):
    def register(function):
        FUNCTIONS[function.__name__] = function, list(shapes)
        return function

    return register


def examples(shapes):
    """Two calls, with other free sizes than any that saving tries."""
    return [
        [
            normal(*[free[a] if n is None else n for a, n in enumerate(s)], seed=i)
            for i, s in enumerate(shapes)
        ]
        for free in ([1, 8, 9], [2, 11, 6])
    ]


@saved(IMAGES)
def network(x):
    y = tf.batch_norm(tf.conv2d(x, FILTER, 2, "same") + BIAS, BIAS, BIAS**2, -BIAS, BIAS).relu6()
    y = tf.depthwise_conv2d(y, normal(2, 2, 4, 2), 1, "same") * normal(8) + 1
    return tf.softmax(tf.relu(tf.mean(y, [1, 2]) @ normal(8, 4) + BIAS))


@saved(IMAGES)
def sizes_that_follow_the_input(x):
    batch, height, width, _ = x.shape
    small = tf.max_pool(x, 2, 2, "same")
    restored = tf.image.resize_bilinear(small, [height, width]) + tf.ones([batch, 1, width, 1])
    doubled = tf.image.resize_nearest_neighbor(small, [2 * n for n in small.shape[1:3]])
    ramp = tf.range(0, width) / (height * width)
    return (
        restored[:, 1:-1],
        tf.reshape(doubled, [batch, -1]),
        ramp,
        tf.slice(x, 0, [1, height - 2]),
    )


@saved(ROWS, [None, 2])
def inputs_of_unrelated_lengths(a, b):
    return {"a": tf.zeros([a.shape[0]]), "b:1": tf.tile(a[:1], [b.shape[0], 1])}


@saved(IMAGES)
def windows_that_tfjs_lacks(x):
    first = tf.transpose(x, [0, 3, 1, 2])
    return [
        tf.conv2d(first, FILTER, [2, 1], "same", "NCHW"),
        tf.conv2d(x, FILTER, 1, 2),
        tf.run_kernel(
            "Conv2D", {"x": x, "filter": FILTER}, {"strides": 2, "pad": "valid", "dilations": 2}
        ),
        tf.avg_pool(x, 3, 1, 1),
        tf.max_pool(x - 9, 3, 1, 1),
    ]


@saved([None, 5, 6, 3])
def gradients(x):
    def energy(x):
        dense = tf.conv2d(x, FILTER, 1, "same", dilations=2) + tf.conv2d(x, FILTER, 1, "same")
        return tf.sum(tf.elu(dense)) + tf.sum(tf.depthwise_conv2d(x, FILTER, 2, "same").relu())

    return tf.grad(energy)(x)


@saved([None, 2, 3, 2, 2])
def volumes(x):
    y = tf.conv3d_transpose(x, normal(2, 3, 2, 3, 2), [x.shape[0], 4, 6, 4, 3], 2, "same")
    return tf.avg_pool3d(tf.conv3d(y, normal(2, 2, 2, 3, 2), 1, "valid"), 2, 1, "valid")


@saved([None, 5, 4])
def loop(x):
    def step(state, row):
        state = tf.tanh(state @ normal(4, 4) + row)
        return state, state * 2

    last, rows = tf.scan(step, tf.zeros([x.shape[0], 4]), tf.transpose(x, [1, 0, 2]), reverse=True)
    return last, rows


@saved([None, None, 4])
def loop_of_any_length(x):
    return loop(tf.transpose(loop(x)[1], [1, 0, 2]))


@saved([None, 3, 4])
def products(x):
    return [
        tf.einsum("bij,bKj,K->ib", x, x, normal(3)),
        tf.einsum("...ij->j", x),
        tf.einsum("...ij,...kj->...ik", x, normal(1, 2, 4)),
        tf.matmul(x[:, None], normal(2, 4, 2)),
        tf.matmul(x, x, transpose_a=True),
        tf.run_kernel("Softmax", {"logits": x}, {"dim": 1}),
        tf.linalg.band_part(x, 0, -1),
        x[-1, ..., None, ::-2],
        tf.log_softmax(x),
    ]


@saved(ROWS)
def elements(x):
    ids = tf.argmax(x, 1)
    return [
        tf.step(x, 0.5),
        tf.logical_xor(x > 0, x > 1),
        tf.clip_by_value(x, -0.5, np.inf),
        tf.one_hot(ids, 4, 0.9, 0.1, "float32"),
        tf.one_hot(ids, 4),
        tf.gather(normal(4, 2), ids),
        tf.unsorted_segment_sum(x, ids - 1, 3),
        tf.search_sorted(np.float32([-1, 0, 1]), x),
        tf.cumsum(tf.reverse(x), 1),
        tf.pad(x, [[1, 0], [0, 2]], -np.inf),
        tf.diag(x[0]),
        tf.concat([x, x * 2, x], 0),
        *tf.split(x, [1, 3], 1),
        *tf.topk(x, 2),
        *tf.moments(x, 0),
        tf.abs(tf.rfft(x)),
    ]


@saved([None, 6, 7, 3])
def pictures(x):
    return [
        tf.local_response_normalization(x, 1),
        tf.image.flip_left_right(x),
        tf.depth_to_space(x[:, :4], 2, "NCHW"),
        tf.image.transform(x[:1], [[1, 0.2, 0.3, 0, 1, 1.4, 0, 0]], "bilinear"),
        tf.image.crop_and_resize(x, [[0.1, 0.2, 0.8, 0.9]], [0], [2, 3]),
        tf.mirror_pad(x, [[0, 0], [1, 2], [2, 1], [0, 0]], "reflect"),
    ]


@saved(ROWS)
def things_that_are_found(x):
    kept = tf.gather(x, tf.image.non_max_suppression(x, x[:, 0], 5))
    return kept + tf.ones([kept.shape[0], 1]), tf.where(x > 0)


@saved(ROWS)
def noise(x):
    draws = tf.random_uniform(x.shape, 2, 3), tf.truncated_normal(x.shape, 5, 0.1)
    dice = tf.random_uniform_int(x.shape, 1, 7)
    fixed = tf.random_normal([4], seed=1)
    return tf.floor(draws[0]), tf.round(draws[1]), tf.logical_and(dice > 0, dice < 7), x + fixed
