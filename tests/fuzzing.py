"""Random graphs, each run compiled and op by op. `python tests/fuzzing.py FIRST COUNT` runs many.

On POSIX every buffer that native code is given ends at a page that faults, or starts after one.
"""

import ctypes
import math
import mmap
import os
import random
import sys
from contextlib import ExitStack, contextmanager
from unittest import mock

import numpy as np

import pytfjs as tf
from pytfjs.core.dtypes import NUMPY_DTYPES
from pytfjs.engine.tensor import from_host

SIZES = [1, 1, 2, 3, 3, 4, 5, 7, 8, 9, 13, 16, 17, 24, 31, 32, 40, 65]
MAX_ELEMENTS = 300_000


def fenced(shape, dtype, at_end=True):
    size, page = math.prod(shape) * np.dtype(dtype).itemsize, mmap.PAGESIZE
    pages = -(-size // page) + 2
    memory = np.frombuffer(mmap.mmap(-1, pages * page), np.uint8)
    for fence in (0, pages - 1):
        address = ctypes.c_void_p(memory.ctypes.data + fence * page)
        assert ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(page), 0) == 0
    start = (pages - 1) * page - size if at_end else page
    memory[start : start + size] = 0xFF  # NaN, so that reading what was never written shows
    return memory[start : start + size].view(dtype).reshape(shape)


@contextmanager
def fenced_buffers(at_end):
    def allocator_for(spec):
        return lambda: fenced(spec.shape, NUMPY_DTYPES[spec.dtype], at_end)

    def block(size):
        return fenced((size,), np.uint8, at_end)

    with ExitStack() as stack:
        if os.name == "posix":
            for name, replacement in {
                "executable.allocator_for": allocator_for,
                "executable.aligned_bytes": block,
                "table.arena": block,
            }.items():
                stack.enter_context(mock.patch(f"pytfjs.backends.cpu.{name}", replacement))
        yield


class Builder:
    """Draws the same graph each time for one seed, whether its tensors are traced or not."""

    def __init__(self, seed, place):
        self.random, self.place = random.Random(seed), place
        self.numbers = np.random.default_rng(seed)
        self.values = []

    def array(self, shape, scale=1.0):
        return (self.numbers.standard_normal(shape) * scale).astype(np.float32)

    def constant(self, *shape, scale=1.0):
        return self.place(self.array(shape, scale))

    def like(self, x):
        """Something that broadcasts against x."""
        same = [value for value in self.values if value.shape == x.shape]
        if self.random.random() < 0.6:
            return self.random.choice(same or [x])
        shape = [size if self.random.random() < 0.6 else 1 for size in x.shape]
        return self.constant(*shape[self.random.randint(0, x.rank) :])

    def axis(self, x):
        return self.random.randrange(x.rank)

    def unary(self, x):
        ops = [
            tf.relu,
            tf.relu6,
            tf.neg,
            tf.abs,
            tf.sigmoid,
            tf.tanh,
            lambda x: tf.sin(tf.tanh(x)),
            lambda x: x * 0.5 + 1,
        ]
        return self.random.choice(ops)(x)

    def binary(self, x):
        return self.random.choice([tf.add, tf.sub, tf.mul, tf.maximum, tf.minimum])(x, self.like(x))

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

    def reduce(self, x):
        axes = self.random.sample(range(x.rank), self.random.randint(1, x.rank))
        op = self.random.choice([tf.sum, tf.mean, tf.max, tf.min])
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
        if kind < 0.5:
            scale = (math.prod(size) * depth) ** -0.5
            weights = self.constant(*size, depth, self.random.choice(SIZES), scale=scale)
            y = tf.conv2d(x, weights, strides, pad)
            return y * self.constant(y.shape[-1]) + self.constant(y.shape[-1]) if kind < 0.2 else y
        if kind < 0.75:
            weights = self.constant(*size, depth, self.random.choice([1, 1, 1, 2]), scale=0.4)
            return tf.depthwise_conv2d(x, weights, strides, pad)
        if kind < 0.8:
            return tf.local_response_normalization(x, self.random.choice([0, 2, 5]))
        return self.random.choice([tf.max_pool, tf.avg_pool])(x, size, strides, pad)

    def loop(self, x):
        scale = self.constant(*x.shape[1:])
        return tf.scan(lambda carry, row: (tf.tanh(carry * scale + row), carry), x[0], x)[1]

    def build(self, x):
        steps = [self.unary, self.binary, self.window] * 4 + [self.reduce, self.matmul] * 2
        steps += [self.transpose, self.reshape, self.slice, self.pad, self.concat, self.tile]
        steps += [self.gather, self.softmax, self.cumsum, self.loop]
        if x.size > 20_000:
            steps += [self.window] * 20
        self.values = [x]
        for _ in range(self.random.randint(2, 9)):
            source = self.random.choice([*self.values, *[self.values[-1]] * 12])
            result = self.random.choice(steps)(source)
            if result.size <= MAX_ELEMENTS:
                self.values.append(result)
        return [self.values[-1], self.random.choice(self.values)]


def check_graph(seed):
    draw = random.Random(-seed)
    at_end = draw.random() < 0.75

    def place(array):
        if os.name != "posix":
            return tf.tensor(array)
        fence = fenced(array.shape, array.dtype, at_end)
        fence[...] = array
        return from_host(fence)

    shape = [draw.choice(SIZES) for _ in range(draw.randint(1, 3))]
    if draw.random() < 0.5:
        shape = [
            draw.choice([1, 1, 2, 3]),
            *(draw.choice(SIZES[draw.choice([0, 9]) :]) for _ in "hwc"),
        ]
    x = np.random.default_rng([seed, 1]).standard_normal(shape).astype(np.float32)
    if draw.random() < 0.15:
        x.flat[draw.randrange(x.size)] = draw.choice([np.nan, np.inf, -np.inf])

    with fenced_buffers(at_end):
        eager = Builder(seed, place)
        expected = eager.build(place(x))
        compiled = tf.jit(lambda x: Builder(seed, place).build(x))(place(x))
    finite = (
        np.abs(np.nan_to_num(value.numpy(), posinf=0, neginf=0)).max() for value in eager.values
    )
    slack = 1e-4 * max(1, *finite)
    for got, want in zip(compiled, expected, strict=True):
        assert got.shape == want.shape
        np.testing.assert_allclose(got.numpy(), want.numpy(), 1e-4, slack, err_msg=f"seed {seed}")


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    failed = 0
    for number in range(first, first + count):
        print(number, end="\r", file=sys.stderr)
        try:
            check_graph(number)
        except Exception as error:
            failed += 1
            print(f"seed {number}: {type(error).__name__}: {' '.join(str(error).split())[:300]}")
    print(f"{count - failed} passed, {failed} failed")
    sys.exit(failed > 0)
