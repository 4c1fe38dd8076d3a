import gc

import numpy as np
import pytest
from support import assert_close, normal

import pytfjs as tf

SPECIAL = np.array(
    [np.nan, np.inf, -np.inf, 0, -0.0, 1, -1, 2, -2, 0.5, -7, 3, 49, 1e-5], np.float32
)
INTEGERS = np.array([-(2**31), -7, -3, -1, 0, 1, 3, 7, 2**31 - 1], np.int32)
BINARY = ["div", "floor_div", "mod", "pow", "maximum", "minimum", "mul", "sub"]
COMPARISONS = ["less", "greater_equal", "equal", "not_equal"]
UNARY = ["is_nan", "is_inf", "relu6", "sqrt", "exp", "log", "sin", "tanh", "sign", "round"]


@pytest.mark.parametrize("values", [SPECIAL, INTEGERS], ids=["float32", "int32"])
def test_special_values_give_what_the_cpu_gives(gpu, values):
    def everything(a, b):
        results = {name: getattr(tf, name)(a, b) for name in BINARY + COMPARISONS}
        results |= {name: getattr(tf, name)(tf.cast(a, "float32")) for name in UNARY}
        return results | {"cast": tf.cast(a, "int32"), "by zero": a * 0, "less self": a - a}

    results = tf.jit(everything)(values[:, None], values)
    tf.set_backend("cpu")
    for name, expected in tf.jit(everything)(values[:, None], values).items():
        rtol = 1e-5 if expected.dtype == "float32" else 0
        np.testing.assert_allclose(results[name].numpy(), expected.numpy(), rtol, err_msg=name)


def test_rounding_errors_are_not_simplified_away(gpu):
    lost = tf.jit(lambda a, b: b - ((a + b) - a))
    assert lost(tf.tensor([1e8]), tf.tensor([1.0])).array() == [1]


def test_a_tensor_in_a_reference_cycle_leaves_its_memory_usable(gpu):
    cycle = [tf.ones([4321]) + 1]
    cycle.append(cycle)
    del cycle
    gc.collect()
    assert tf.sum(tf.ones([4321]) + tf.ones([4321])).array() == 8642


def test_whole_quotients_are_exact(gpu):
    divisors = np.arange(1, 3001, dtype=np.float32)
    assert (tf.div(divisors * 7, divisors).numpy() == 7).all()
    assert tf.jit(tf.div)(tf.tensor([3e38]), tf.tensor([3e38])).array() == [1]


def test_a_large_scatter_does_not_depend_on_the_order_of_its_rows(gpu):
    rows, ids = normal(5000, 3), np.arange(5000, dtype=np.int32) ** 2 % 7
    forwards = tf.unsorted_segment_sum(rows, ids, 6000).numpy()
    assert np.array_equal(forwards, tf.unsorted_segment_sum(rows[::-1], ids[::-1], 6000).numpy())
    assert_close(forwards[:7], [rows[ids == n].sum(0, np.float64) for n in range(7)])


def test_a_narrow_scatter_in_runs_gives_one_result(gpu):
    rows, ids = normal(70_001), np.arange(70_001, dtype=np.int32) % 3
    sums = [tf.unsorted_segment_sum(rows, ids, 33_000).numpy() for _ in range(3)]
    assert len({result.tobytes() for result in sums}) == 1
    assert_close(sums[0][:3], [rows[n::3].sum(dtype=np.float64) for n in range(3)], atol=1e-4)


def test_a_large_scatter_adds_values_of_every_size(gpu):
    inf, nan = np.inf, np.nan
    pairs = [(3e38, -1e38), (3e38, 3e38), (2e-36, 3e-37), (1 / 3, 0), (1, -1), (1e20, 1e-20)]
    pairs += [(inf, 1), (-inf, -inf), (inf, -inf), (nan, 1), (nan, inf)]
    values = np.float32(pairs + [(1, 2)] * 2000)
    ids = np.arange(values.size, dtype=np.int32) // 2
    with np.errstate(all="ignore"):
        expected = values.sum(1)
    assert_close(tf.unsorted_segment_sum(values.ravel(), ids, 5000)[:2011], expected, 2e-7, 0)


def test_a_long_loop_takes_every_step(gpu):
    def inner(total, _):
        return tf.scan(lambda total, _: (total + 1, None), total, length=1501)[0], total[0]

    total, starts = tf.jit(lambda x: tf.scan(inner, x, length=3))(np.zeros(8, np.float32))
    assert (total.array(), starts.array()) == ([4503] * 8, [0, 1501, 3002])


def test_a_bad_index_is_an_error_and_the_next_call_works(gpu):
    gather, table = tf.jit(tf.gather), normal(3000)
    with pytest.raises(IndexError, match="Gather"):
        gather(table, np.array([1, 3000], np.int32)).numpy()
    assert_close(gather(table, np.array([1, 2999], np.int32)), table[[1, 2999]])


def test_empty_tensors_work(gpu):
    empty = np.zeros((0, 5000), np.float32)
    assert tf.jit(lambda x: tf.relu(x) @ tf.ones([5000, 2]))(empty).numpy().shape == (0, 2)
    assert_close(tf.sum(empty, 0), np.zeros(5000))


@pytest.mark.parametrize("size", [3, 5000])
def test_later_writes_and_calls_change_no_result(gpu, size):
    double, values = tf.jit(lambda x: x + x), np.zeros(size, np.float32)
    results = []
    for number in range(5):
        values[:] = number
        results.append(double(values))
    assert [float(result.numpy().mean()) for result in results] == [0, 2, 4, 6, 8]


def test_a_tensor_larger_than_one_transfer_and_one_row_of_workgroups_is_whole(gpu):
    values = np.arange(17_000_001, dtype=np.int32)
    assert np.array_equal((tf.tensor(values) + 1).numpy(), values + 1)


def test_running_out_of_memory_is_an_error_and_the_device_goes_on(gpu):
    kept = []
    with pytest.raises(MemoryError, match="bytes"):
        while True:
            kept.append(tf.fill([2**31 - 1], 1.0))
    kept.clear()
    assert tf.sum(tf.ones([5000])).array() == 5000


def test_weights_are_prepared_again_after_they_change(gpu):
    weights, x = tf.variable(normal(64, 64)), normal(8, 64)
    layer = tf.jit(lambda x: (x @ weights) * 2 + 1)
    for _ in range(2):
        assert_close(layer(tf.tensor(x)), x @ weights.numpy() * 2 + 1, atol=1e-4)
        weights.assign(weights * 0.5)


def test_every_fused_kernel_is_timed(gpu):
    function = tf.jit(lambda x: tf.sum(tf.exp(x), 1))
    (kernel,) = tf.time_kernels(lambda: function(normal(8, 64)))
    assert "Sum" in kernel.name


@pytest.mark.parametrize("shape", [(300, 10), (70, 1000), (256, 20_000)])
def test_softmax_is_one_launch(gpu, shape):
    (kernel,) = tf.time_kernels(lambda: tf.jit(tf.softmax)(normal(*shape)))
    assert kernel.name == f"Softmax {list(shape)}"
