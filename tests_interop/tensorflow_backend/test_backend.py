import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import assert_close, normal

import pytfjs as tf


def printed_by(program):
    environment = {**os.environ, "PYTFJS_BACKEND": "tensorflow"}
    command = [sys.executable, "-c", f"import os, sys, pytfjs as tf\n{program}"]
    done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=80)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_the_python_package_is_never_imported():
    program = "print((tf.ones([2]) + 1).array(), 'tensorflow' in sys.modules)"
    assert printed_by(program) == "[2.0, 2.0] False\n"


def test_the_manual_runs():
    page = (Path(__file__).parents[2] / "docs" / "tensorflow.md").read_text("utf-8")
    program = "".join(re.findall(r"^```python tensorflow\n(.*?)^```", page, re.M | re.S))
    assert printed_by(program).startswith("TensorFlow 2.")


def test_a_forked_child_gets_an_error_and_can_go_on_with_cpu():
    program = """
x = tf.ones([300, 300])
y = x @ x
if os.fork() == 0:
    try:
        x @ x
    except tf.BackendError as error:
        tf.set_backend("cpu")
        print("spawn" in str(error), y[0, 0].item(), flush=True)
    os._exit(0)
os.wait()
"""
    assert printed_by(program) == "True 300.0\n"


def test_memory_is_flat_over_100_000_ops():
    program = """
import resource
import numpy as np
x, values = tf.ones([16, 16]), np.ones((16, 16), np.float32)
square = tf.jit(lambda x: x @ x)
def peak_after(rounds):
    for _ in range(rounds):
        tf.concat([tf.relu(x + values), square(x)]).sum().numpy()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(-peak_after(1000) + peak_after(20_000))
"""
    assert int(printed_by(program)) < 1024  # in KiB, so 10 bytes an op would show


def test_tensors_stay_native_between_ops():
    x = tf.tensor([1, 2])
    assert type((x + x).storage) is type(x.storage) is tf.backend().data_type


def test_a_later_write_to_an_argument_does_not_change_the_result():
    values = np.zeros(64, np.float32)
    result = tf.jit(lambda x: x.reshape([8, 8]))(values)
    values += 1
    assert not result.numpy().any()


def test_ops_never_overwrite_their_inputs():
    x = tf.ones([256]) + 0
    for function in (tf.neg, tf.jit(lambda x: tf.exp(-x * 2 + 1) * 3 - 1)):
        function(x)
    assert_close(x, np.ones(256))


def test_threads_share_ops_and_compiled_functions():
    function = tf.jit(lambda x: tf.sum(tf.relu(x) * x + x - x))

    def work(number):
        return {function(tf.fill([50], float(number)) + 0).item() for _ in range(100)}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [{0}, {50}, {200}, {450}]


def test_lrn_its_gradient_and_is_inf_run_natively(left_to_cpu):
    x = tf.tensor([[[[1, 2, 3]]]])
    slope = tf.grad(lambda x: tf.local_response_normalization(x, 1))(x)
    assert_close(slope, [[[[0.305780, -0.061277, -0.007829]]]])
    assert tf.is_inf([np.inf, 1]).array() == [True, False]
    assert left_to_cpu == []


@pytest.mark.parametrize("wrap", [lambda f: f, tf.jit])
@pytest.mark.parametrize(("first", "depth"), [(2e38, 7), (1e4, 400)])
def test_a_huge_value_does_not_spoil_other_lrn_windows(wrap, first, depth, left_to_cpu):
    lrn = wrap(lambda x: tf.local_response_normalization(x, 1))
    x = np.ones((1, 1, 1, depth), np.float32)
    assert_close(lrn(x).data()[2:-1], np.full(depth - 3, 0.5))
    assert left_to_cpu == []
    x[..., 0] = first
    assert_close(lrn(x).data()[2:-1], np.full(depth - 3, 0.5))
    assert left_to_cpu == ["LRN"]


def test_a_compiled_function_leaves_only_the_missing_kernels_to_cpu(left_to_cpu):
    def function(x):
        turned = tf.image.rotate_with_offset(x * 2, 1.0)
        return turned + x, turned

    x = normal(1, 4, 4, 2)
    results = tf.jit(function)(x)
    assert left_to_cpu == ["RotateWithOffset"]
    assert "RotateWithOffset" in tf.backend().fallback_kernels()
    tf.set_backend("cpu")
    assert_close(tf.stack(results), tf.stack(function(tf.tensor(x))), atol=1e-5)


@pytest.mark.parametrize("kernel", ["conv2d", "depthwise_conv2d"])
def test_folded_batch_norm_follows_its_variables(kernel):
    filter, scale = tf.variable(normal(2, 2, 2, 2)), tf.variable(tf.ones([4]))

    def block(x):
        y = getattr(tf, kernel)(x, filter, 1, "same")
        own = scale[: y.shape[-1]]
        return tf.relu6(1 + tf.batch_norm(y - 0.5, own, own * own, -own, own) * 2)

    x, compiled = tf.tensor(normal(1, 3, 3, 2)), tf.jit(block)
    for values in ([1, 2, 3, 4], [-1, 0.5, 2, 1], [np.inf, 1, 1, 1]):
        scale.assign(values)
        assert_close(compiled(x), block(x), atol=1e-5)


@pytest.mark.parametrize(
    "total_of",
    [
        lambda x, zeros: tf.sum(x.reshape([-1, 2]), 0).sum(),
        lambda x, zeros: tf.cumsum(x)[-1],
        lambda x, zeros: tf.unsorted_segment_sum(x, zeros, 1),
        lambda x, zeros: tf.bincount(zeros, x, 1),
        lambda x, zeros: tf.scatter_nd(zeros[:, None], x, [1]),
        lambda x, zeros: tf.avg_pool(x.reshape([1, 1, -1, 1]), [1, x.size], 1, "valid") * x.size,
    ],
)
def test_long_sums_keep_their_precision(total_of, left_to_cpu):
    total = total_of(tf.fill([10**6], 0.1), tf.zeros([10**6], "int32"))
    assert_close(total.item(), 1e5)
    assert left_to_cpu == []
