"""What a server needs of a GPU. Each case runs in a fresh process."""

import os
import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import itertools, os, signal, threading
import numpy as np
import pytfjs as tf

x, w = np.random.default_rng(0).standard_normal((2, 64, 64), np.float32)
layer = tf.jit(lambda x: tf.softmax(x @ w))

def answer(scale=1):
    return layer(x * np.float32(scale)).numpy().tobytes()
"""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's process controls")


def output_on(backend, program, **variables):
    done = subprocess.run(
        [sys.executable, "-c", PRELUDE + textwrap.dedent(program)],
        env={**os.environ, "PYTFJS_BACKEND": backend.name, **variables},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_eight_threads_get_their_own_answers_from_the_first_call_on(gpu, tmp_path):
    program = """
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(answer, range(300)))
        print(answers == list(map(answer, range(300))))
    """
    assert output_on(gpu, program, PYTFJS_CACHE_DIR=str(tmp_path)) == "True"


def test_a_thread_can_compile_after_the_main_one_has_ended(gpu):
    program = """
        tf.backend()
        def late():
            threading.main_thread().join()
            print(len(answer()))
        threading.Thread(target=late).start()
    """
    assert output_on(gpu, program) == str(64 * 64 * 4)


def test_exit_does_not_wait_for_a_thread_that_is_still_predicting(gpu):
    program = """
        answer()
        threading.Thread(target=lambda: all(map(answer, itertools.count())), daemon=True).start()
        print(len(answer()))
    """
    assert output_on(gpu, program) == str(64 * 64 * 4)


@linux_only
def test_the_device_goes_on_after_ctrl_c(gpu):
    program = """
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        def press(*_):
            pressed.append(True)
            signal.raise_signal(signal.SIGINT)
        signal.signal(signal.SIGALRM, press)
        expected, interrupts = answer(), 0
        for delay in np.linspace(1e-5, 3e-3, 1000):
            try:
                pressed = []
                signal.setitimer(signal.ITIMER_REAL, delay)
                while not pressed:
                    answer()
            except KeyboardInterrupt:
                interrupts += 1
        print(answer() == expected, interrupts > 800)  # Python drops one that hits a finalizer
    """
    assert output_on(gpu, program) == "True True"


@linux_only
def test_a_forked_child_is_told_to_use_spawn(gpu):
    program = """
        expected = answer()
        if not os.fork():
            try:
                answer()
            except tf.BackendError as error:
                print("spawn" in str(error), flush=True)
            os._exit(0)
        os.wait()
        print(answer() == expected)
    """
    assert output_on(gpu, program).split() == ["True", "True"]


@linux_only
@pytest.mark.parametrize(
    ("times", "action"),
    [
        (2000, "answer()"),
        (2000, "layer(x)"),
        (400, "tf.jit(lambda x: tf.softmax(x @ w))(x)"),
    ],
    ids=["results that are read", "results that are not", "functions that are dropped"],
)
def test_memory_stays_flat(gpu, times, action):
    program = f"""
        for number in range({times}):
            {action}
            if number in ({times} // 4, {times} - 1):
                print(int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE"))
    """
    early, late = map(int, output_on(gpu, program).split())
    assert late - early < 16 * 2**20


def test_a_lost_device_is_an_error(webgpu):
    program = """
        ones, chain = tf.ones([5000]) + 1, tf.jit(lambda x: tf.softmax(tf.softmax(tf.softmax(x))))
        for _ in range(3):
            chain(ones)
        tf.backend().pool.device.native.destroy()
        for call in (lambda: chain(ones), lambda: ones, lambda: ones + 1, lambda: tf.ones([9999])):
            try:
                call().numpy()
            except tf.BackendError:
                print("refused")
    """
    assert output_on(webgpu, program).split() == ["refused"] * 4
