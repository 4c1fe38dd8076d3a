import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import normal

import pytfjs as tf


def test_a_buffer_and_its_tensors_do_not_change_each_other():
    x = tf.tensor([[1, 2], [3, 4]])
    cells = x.buffer()
    cells.set(9, 1, 0)
    y = cells.to_tensor()
    cells.values[:] = 0
    assert (x.array(), y.array()) == ([[1, 2], [3, 4]], [[1, 2], [9, 4]])


@pytest.mark.parametrize(
    ("dtype", "value", "expected"),
    [("int32", 3, [0, 3]), ("bool", 1, [False, True]), ("string", "é", ["", "é"])],
)
def test_a_buffer_starts_as_zeros_of_its_dtype(dtype, value, expected):
    cells = tf.buffer([2], dtype)
    cells.set(value, 1)
    assert (cells.to_tensor().dtype, cells.to_tensor().array()) == (dtype, expected)


def test_a_buffers_positions_and_indices_correspond():
    cells = tf.buffer([2, 3, 4])
    assert (cells.loc_to_index([1, 2, 3]), cells.index_to_loc(23)) == (23, [1, 2, 3])
    assert tf.buffer([], values=[5]).get() == 5


@pytest.mark.parametrize("position", [(2, 0), (0, -1), (1,), (0, 0, 0)])
def test_a_buffer_refuses_positions_outside_it(position):
    with pytest.raises(IndexError, match="no position in shape"):
        tf.buffer([2, 2]).get(*position)


def test_print_abridges_unless_verbose(capsys):
    tf.range(0, 2000).print()
    assert "..." in capsys.readouterr().out
    tf.print(tf.range(0, 2000), verbose=True)
    assert "..." not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("namespace", "name", "hint"),
    [(tf.linalg, "bandPart", "linalg.band_part"), (tf.string, "stringNGrams", "string_n_grams")],
)
def test_a_namespace_answers_camel_case_with_the_python_name(namespace, name, hint):
    with pytest.raises(AttributeError, match=hint):
        getattr(namespace, name)


@pytest.mark.usefixtures("every_backend")
def test_only_what_tidy_returns_or_keeps_stays_alive():
    kept, before = [], tf.memory()

    def work():
        kept.append(tf.keep(tf.ones([4]) * 12345))
        return tf.exp(tf.zeros([8]) - 54321)

    result = tf.tidy("work", work)
    assert np.subtract(tf.memory(), before).tolist() == [2, 2, 48]
    assert kept[0].array() == [12345] * 4
    tf.dispose([result, {"kept": kept}, "other"])
    assert tf.memory() == before


def test_memory_counts_shared_values_once():
    before = tf.memory()
    x = tf.ones([6])
    others = x.reshape([2, 3]), tf.variable(x)
    assert np.subtract(tf.memory(), before).tolist() == [1 + len(others), 1, 24]


def test_dispose_variables_spares_tensors():
    script = """if True:
        import pytfjs as tf
        x, v = tf.ones([2]), tf.variable([1])
        model = tf.sequential([tf.layers.dense(units=1, input_shape=[1])])
        tf.dispose_variables()
        assert v.is_disposed and model.weights[0].is_disposed and not x.is_disposed
    """
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.usefixtures("every_backend")
def test_profile_lists_the_kernels_of_a_compiled_function_and_their_peak():
    x, total = tf.tensor(normal(10, 10)), tf.jit(lambda x: tf.sum(tf.exp(x + x), 1))
    before = tf.memory().num_bytes
    info = tf.profile(lambda: total(x))
    assert [(k.name, k.bytes_added) for k in info.kernels] == [
        ("Add", 400),
        ("Exp", 400),
        ("Sum", 40),
    ]
    assert (info.kernels[2].input_shapes, info.kernels[2].output_shapes) == ([(10, 10)], [(10,)])
    assert (info.new_tensors, info.new_bytes, info.peak_bytes - before) == (1, 40, 800)
    assert info.result.shape == (10,)


def test_time_leaves_a_function_compiled():
    traces = []
    double = tf.jit(lambda x: traces.append(x.is_traced) or x + x)
    timings = [tf.time(lambda: double(tf.ones([2]))) for _ in range(2)]
    assert traces == [True]
    assert all(0 < timing.kernel_ms <= timing.wall_ms for timing in timings)


@pytest.fixture
def debug_mode():
    tf.enable_debug_mode()
    yield
    tf.enable_prod_mode()


def in_new_thread(function):
    def call(x):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(function, x).result()

    return call


@pytest.mark.usefixtures("every_backend", "debug_mode")
@pytest.mark.parametrize("wrap", [lambda f: f, tf.jit, tf.grad, in_new_thread])
def test_debug_mode_names_the_op_that_made_the_nan(wrap):
    with pytest.raises(FloatingPointError, match=r"Sqrt made a NaN at \[1\]"):
        wrap(lambda x: tf.exp(tf.sqrt(x - 2)))(tf.tensor([3, 1]))


@pytest.mark.usefixtures("debug_mode")
def test_debug_mode_looks_inside_a_scan():
    with pytest.raises(FloatingPointError, match=r"Log made a NaN.*step 1"):
        tf.scan(lambda s, x: (s + tf.log(x), None), tf.scalar(0), tf.tensor([1, -1, 1]))


@pytest.mark.usefixtures("debug_mode")
def test_debug_mode_lets_given_nans_through():
    assert tf.is_nan(tf.fill([1], math.nan) + 1).array() == [True]


@pytest.mark.usefixtures("debug_mode")
def test_prod_mode_ends_the_checks():
    tf.enable_prod_mode()
    assert math.isnan(tf.sqrt(-1).array())


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.bool_, np.complex64])
def test_dlpack_copies_both_ways_by_default(dtype):
    source = np.ones((2, 3), dtype)
    x = tf.from_dlpack(source)
    exported = np.from_dlpack(x)
    assert (exported.dtype, exported.tolist()) == (dtype, source.tolist())
    assert not np.shares_memory(x, source)
    assert not np.shares_memory(x, exported)


def test_dlpack_shares_memory_when_asked():
    source = np.ones(3, np.float32)
    exported = np.from_dlpack(tf.from_dlpack(source, copy=False), copy=False)
    assert np.shares_memory(exported, source)
    assert not exported.flags.writeable


@pytest.mark.parametrize("source", [np.ones(3), np.ones(6, np.float32)[::2]])
def test_dlpack_converts_what_it_cannot_share(source):
    assert tf.from_dlpack(source).array() == [1, 1, 1]
    with pytest.raises(ValueError, match="can be shared"):
        tf.from_dlpack(source, copy=False)


def test_memory_does_not_count_garbage_that_tidy_left_in_a_cycle():
    def work():
        cycle = [tf.ones([3])]
        cycle.append(cycle)

    before = tf.memory()
    tf.tidy(work)
    assert tf.memory() == before
