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
from random_graphs import SIZES, Builder

import pytfjs as tf
from pytfjs.core.dtypes import NUMPY_DTYPES
from pytfjs.engine.tensor import from_host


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
    kind = draw.choices(["plain", "special", "gradient"], [70, 15, 15])[0]
    if kind == "special":
        x.flat[draw.randrange(x.size)] = draw.choice([np.nan, np.inf, -np.inf])

    builders = []

    def graph(x):
        builders.append(Builder(seed, place, is_smooth=kind == "gradient"))
        return builders[-1].gradients(x) if kind == "gradient" else builders[-1].build(x)

    with fenced_buffers(at_end):
        expected, compiled = graph(place(x)), tf.jit(graph)(place(x))
    values = (value.numpy() for value in [*builders[0].values, *expected])
    slack = 1e-4 * max(1, *(np.abs(np.nan_to_num(v, posinf=0, neginf=0)).max() for v in values))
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
