"""The graphs that fuzzing.py checks."""

import math
import random

import numpy as np

import pytfjs as tf
from pytfjs.engine.gradients import variable_gradients
from pytfjs.engine.state import eagerly

SIZES = [1, 1, 2, 3, 3, 4, 5, 7, 8, 9, 13, 16, 17, 24, 31, 32, 40, 65]
MAX_ELEMENTS = 300_000


class Builder:
    """Draws the same graph each time for one seed, whether its tensors are traced or not.

    A smooth graph has no kinks, at which a rounding error could change a gradient.
    """

    def __init__(self, seed, place, is_smooth=False):
        self.random, self.place, self.is_smooth = random.Random(seed), place, is_smooth
        self.numbers = np.random.default_rng(seed)
        self.values, self.constants = [], []

    def array(self, shape, scale=1.0):
        return (self.numbers.standard_normal(shape) * scale).astype(np.float32)

    def constant(self, *shape, scale=1.0):
        constant = self.place(self.array(shape, scale))
        if self.is_smooth:
            with eagerly():
                self.constants.append(constant := tf.variable(constant))
        return constant

    def like(self, x):
        """Something that broadcasts against x."""
        same = [value for value in self.values if value.shape == x.shape]
        if self.random.random() < 0.6:
            return self.random.choice(same or [x])
        shape = [size if self.random.random() < 0.6 else 1 for size in x.shape]
        return self.constant(*shape[self.random.randint(0, x.rank) :])

    def axis(self, x):
        return self.random.randrange(x.rank)

    def pick(self, smooth, kinked):
        return self.random.choice(smooth if self.is_smooth else smooth + kinked)

    def unary(self, x):
        smooth = [tf.neg, tf.sigmoid, tf.tanh, lambda x: tf.sin(tf.tanh(x)), lambda x: x * 0.5 + 1]
        return self.pick(smooth, [tf.relu, tf.relu6, tf.abs])(x)

    def binary(self, x):
        return self.pick([tf.add, tf.sub, tf.mul], [tf.maximum, tf.minimum])(x, self.like(x))

    def where(self, x):
        return tf.where(self.constant(*x.shape[self.axis(x) :]) > 0, x, self.like(x))

    def transpose(self, x):
        return tf.transpose(x, self.random.sample(range(x.rank), x.rank))

    def reshape(self, x):
        shape, rest = [], x.size
        for _ in range(self.random.randint(0, 3)):
            shape.append(self.random.choice([n for n in range(1, 70) if rest % n == 0]))
            rest //= shape[-1]
        return tf.reshape(x, [*shape, rest])

    def slice(self, x):
        def part(size):
            start = self.random.randrange(size)
            some = slice(
                start, self.random.randint(start + 1, size), self.random.choice([1, 1, 2, 3])
            )
            return self.random.choice([slice(None), slice(None), slice(None, None, -1), some])

        return x[tuple(map(part, x.shape))]

    def pad(self, x):
        pairs = [self.random.choice([(0, 0), (0, 0), (1, 1), (0, 3), (2, 0)]) for _ in x.shape]
        if self.random.random() < 0.3:
            within = [
                np.minimum(pair, n - 1).tolist() for pair, n in zip(pairs, x.shape, strict=True)
            ]
            return tf.mirror_pad(x, within, self.random.choice(["reflect", "symmetric"]))
        return tf.pad(x, pairs, self.random.choice([0, 0, -1.5]))

    def concat(self, x):
        others = [self.random.choice([self.unary(x), tf.broadcast_to(self.like(x), x.shape)])]
        return tf.concat([x, *others, x][self.random.randint(0, 1) :], self.axis(x))

    def tile(self, x):
        return tf.tile(x, [self.random.choice([1, 1, 2]) for _ in x.shape])

    def gather(self, x):
        axis = self.axis(x)
        indices = self.numbers.integers(x.shape[axis], size=self.random.choice(SIZES))
        return tf.gather(x, self.place(indices.astype(np.int32)), axis)

    def scatter(self, x):
        count = self.random.choice(SIZES)
        ids = self.numbers.integers(-1, count, size=len(x)).astype(np.int32)
        return tf.unsorted_segment_sum(x, self.place(ids), count)

    def reduce(self, x):
        axes = self.random.sample(range(x.rank), self.random.randint(1, x.rank))
        op = self.pick([tf.sum, tf.mean], [tf.max, tf.min])
        return op(x, axes, len(axes) == x.rank or self.random.random() < 0.5)

    def softmax(self, x):
        return tf.softmax(tf.tanh(x))

    def cumsum(self, x):
        return tf.cumsum(x, self.axis(x), self.random.random() < 0.3, self.random.random() < 0.3)

    def matmul(self, x):
        x = tf.reshape(x, [-1, x.shape[-1]]) if x.rank < 2 else x
        if self.random.random() < 0.3 and x.shape[-2] < 200:
            return tf.matmul(x, self.unary(x), False, True) * (1 / x.shape[-1])
        depth = x.shape[-1]
        return x @ self.constant(depth, self.random.choice(SIZES), scale=depth**-0.5)

    def window(self, x):
        if x.rank != 4:
            return tf.reshape(x, [*(1,) * (4 - x.rank), *x.shape])
        size = [min(self.random.choice([1, 2, 3, 3, 3, 5, 7]), n) for n in x.shape[1:3]]
        strides, pad = (
            self.random.choice([1, 1, 1, 2, (2, 1)]),
            self.random.choice(["same", "valid"]),
        )
        depth, kind = x.shape[-1], self.random.random()
        is_dilated = (strides, pad) == (1, "same") and self.random.random() < 0.2
        window = (strides, pad, "NHWC", 2 if is_dilated else 1)
        if kind < 0.5:
            scale = (math.prod(size) * depth) ** -0.5
            weights = self.constant(*size, depth, self.random.choice(SIZES), scale=scale)
            y = tf.conv2d(x, weights, *window)
            return y * self.constant(y.shape[-1]) + self.constant(y.shape[-1]) if kind < 0.2 else y
        if kind < 0.75:
            weights = self.constant(*size, depth, self.random.choice([1, 1, 1, 2]), scale=0.4)
            return tf.depthwise_conv2d(x, weights, *window)
        if kind < 0.8:
            return tf.local_response_normalization(x, self.random.choice([0, 2, 5]))
        return self.pick([tf.avg_pool], [tf.max_pool])(x, size, strides, pad)

    def enlarge(self, x):
        if x.rank != 4 or x.size > MAX_ELEMENTS // 4:
            return x
        images, height, width, depth = x.shape
        if self.random.random() < 0.5:
            resize = self.random.choice(
                [tf.image.resize_bilinear, tf.image.resize_nearest_neighbor]
            )
            size = [self.random.choice([2 * n, self.random.choice(SIZES)]) for n in (height, width)]
            return resize(x, size, self.random.random() < 0.3)
        size, outputs = self.random.choice([2, 3, 4]), self.random.choice(SIZES[:12])
        weights = self.constant(size, size, outputs, depth, scale=depth**-0.5)
        return tf.conv2d_transpose(x, weights, [images, 2 * height, 2 * width, outputs], 2, "same")

    def loop(self, x):
        # A factor above 1 would multiply rounding errors at every step.
        scale = tf.tanh(self.constant(*x.shape[1:]))
        return tf.scan(lambda carry, row: (tf.tanh(carry * scale + row), carry), x[0], x)[1]

    def build(self, x):
        steps = [self.unary, self.binary, self.window] * 4 + [self.reduce, self.matmul] * 2
        steps += [self.transpose, self.reshape, self.slice, self.pad, self.concat, self.tile]
        steps += [self.gather, self.softmax, self.cumsum, self.loop]
        steps += [self.where, self.scatter, self.enlarge]
        if x.size > 20_000:
            steps += [self.window] * 20
        self.values = [x]
        for _ in range(self.random.randint(2, 9)):
            source = self.random.choice([*self.values, *[self.values[-1]] * 12])
            result = self.random.choice(steps)(source)
            if result.size <= MAX_ELEMENTS:
                self.values.append(result)
        return [self.values[-1], self.random.choice(self.values)]

    def gradients(self, x):
        """Of a weighted sum of the results, for `x` and for the weights."""
        shift = self.constant(*x.shape)

        def loss():
            return sum(tf.sum(y * self.array(y.shape)) for y in self.build(x + shift))

        _, slopes = variable_gradients(loss)
        return [slopes[weight] for weight in self.constants if weight in slopes]
