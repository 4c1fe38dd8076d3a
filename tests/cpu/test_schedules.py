"""The rewrites that only large layers reach: bands, Winograd, packing and split sums."""

import numpy as np
import pytest
from support import assert_close, normal

import pytfjs as tf
from pytfjs.backends.cpu import compilation, machine_code, phases, threads
from pytfjs.backends.cpu.target import Target
from pytfjs.core.graph import Graph


def convolved(x, w):
    """A 'same' convolution with stride 1, in float64."""
    rows, columns = w.shape[0] // 2, w.shape[1] // 2
    padded = np.pad(x.astype(float), [(0, 0), (rows, rows), (columns, columns), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, w.shape[:2], (1, 2))
    return np.tensordot(windows, w, [(4, 5, 3), (0, 1, 2)])


def kernel_names(function, *args):
    return [kernel.name for kernel in tf.time_kernels(lambda: function(*args))]


def graph_of(function, *args):
    trace, _ = tf.jit(function).trace(*args)
    return Graph(trace.arguments, trace.nodes, trace.results, list(trace.constants))


def sources_for(graph, target):
    parts = compilation.schedule_graph(graph, target)
    return {launch.routine.source for part in parts for launch in phases.flattened(part)}


@pytest.mark.parametrize("window", [(3, 3), (5, 5), (1, 7)])
def test_winograd_is_as_precise_as_float32_allows(window):
    x, w = normal(2, 23, 34, 48), normal(*window, 48, 64) / 20
    layer = tf.jit(lambda x: tf.relu(tf.conv2d(x, w, 1, "same")))
    assert ", 48]" in " ".join(kernel_names(layer, x))  # the transformed input
    assert_close(layer(x), np.maximum(convolved(x, w), 0), atol=5e-5)


def test_an_infinity_reaches_only_the_outputs_whose_windows_hold_it():
    x, w = normal(2, 23, 34, 48), normal(3, 3, 48, 64) / 20
    layer = tf.jit(lambda x: tf.conv2d(x, w, 1, "same"))
    for row, column in [(9, 9), (10, 11), (22, 33)]:
        spoiled = x.copy()
        spoiled[1, row, column, 5] = np.inf
        expected = np.zeros(x.shape[:3], bool)
        expected[1, row - 1 : row + 2, column - 1 : column + 2] = True
        assert np.array_equal(np.isinf(layer(spoiled).numpy()).all(-1), expected)
        assert not np.isnan(layer(spoiled).numpy()).any()


def block(x):
    wide = tf.relu6(tf.conv2d(x, normal(1, 1, 16, 96), 1, "same"))
    mixed = tf.relu6(tf.depthwise_conv2d(wide, normal(3, 3, 96, 1), 1, "same"))
    return tf.max_pool(x + tf.conv2d(mixed, normal(1, 1, 96, 16), 1, "same"), 3, 2, "same")


@pytest.mark.parametrize("images", [1, 3])
def test_layers_that_run_band_by_band_match_those_that_run_whole(images):
    x = normal(images, 101, 57, 16)
    compiled = tf.jit(block)
    assert any(name.count("[") > 2 for name in kernel_names(compiled, x))
    assert_close(compiled(x), block(tf.tensor(x)), atol=1e-4)


def test_a_new_batch_size_or_height_needs_no_new_machine_code():
    target = machine_code.host_target()
    first = sources_for(graph_of(block, normal(1, 96, 48, 16)), target)
    assert sources_for(graph_of(block, normal(5, 96, 48, 16)), target) == first
    assert sources_for(graph_of(block, normal(1, 144, 48, 16)), target) == first


@pytest.mark.parametrize("axis", [0, 1])
def test_a_long_sum_keeps_float32_precision_along_any_axis(axis):
    shape = [2_000_003, 2][:: 1 - 2 * axis]
    assert_close(tf.sum(tf.fill(shape, 0.1), axis), [200_000.3] * 2, rtol=2e-6)


@pytest.mark.parametrize(
    ("target", "register"),
    [
        (Target("aarch64-unknown-linux-gnu", "generic", "+neon"), ".4s"),
        (Target("x86_64-unknown-linux-gnu", "x86-64", "+sse2"), "%xmm"),
        (Target("x86_64-unknown-linux-gnu", "x86-64-v3", "+avx,+avx2,+fma"), "%ymm"),
        (Target("x86_64-unknown-linux-gnu", "x86-64-v4", "+avx,+avx2,+fma,+avx512f"), "%zmm"),
    ],
)
def test_the_schedules_compile_to_vectors_for_other_processors(target, register):
    def model(x):
        return tf.softmax(tf.mean(tf.local_response_normalization(block(x), 2), [1, 2]))

    assert machine_code.object_code(threads.runtime_source(target), target)
    sources = sources_for(graph_of(model, normal(2, 20, 20, 16)), target)
    assert sum(register in machine_code.assembly(source, target) for source in sources) >= 6


def test_a_sum_across_lanes_is_one_number_to_what_follows():
    x, table = normal(5, 64), normal(64, 3)
    sines, rows = tf.jit(lambda x: (tf.sin(tf.sum(x, 1)), tf.gather(table, tf.argmax(x, 1))))(x)
    assert_close(sines, np.sin(x.sum(1)), atol=1e-5)
    assert_close(rows, table[x.argmax(1)])


@pytest.mark.parametrize("steps", [1024, 1025, 2048, 5000, 3_000_000])
def test_a_long_loop_takes_every_step_and_keeps_what_came_before_it(steps):
    @tf.jit
    def count(x):
        start = tf.cumsum(x)
        end, _ = tf.scan(lambda total, _: (total + 1, None), start, length=steps)
        return tf.cumsum(end - start)

    assert count(tf.ones([3])).array() == [steps, 2 * steps, 3 * steps]
