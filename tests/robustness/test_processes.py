"""What a server needs of a process. Each case runs in a fresh one, with worker threads."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

PRELUDE = """
import os
import numpy as np
import pytfjs as tf

rng = np.random.default_rng(0)
x, w = rng.standard_normal((2, 256, 256), np.float32)
layer = tf.jit(lambda x: tf.softmax(x @ w))

def answer(_=None):
    return layer(x).numpy().tobytes()
"""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's process controls")


@pytest.fixture
def output_of(tmp_path):
    def run(program, **variables):
        script = tmp_path / "program.py"
        body = textwrap.indent(textwrap.dedent(program), "    ")
        script.write_text(f"{PRELUDE}\nif __name__ == '__main__':\n{body}")
        environment = {**os.environ, "PYTFJS_THREADS": "3", "PYTFJS_BACKEND": "cpu", **variables}
        done = subprocess.run(
            [sys.executable, script], env=environment, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


def test_importing_loads_no_backend_and_no_extra(output_of):
    loaded = output_of("import sys; print(*sys.modules)").split()
    assert not [name for name in loaded if name.startswith("pytfjs.backends.")]
    assert not {"llvmlite", "PIL", "wgpu", "cuda", "tensorflow", "onnx", "httpx"} & set(loaded)


def test_eight_threads_get_one_answer_from_the_first_call_on(output_of, tmp_path):
    program = """
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(8) as pool:
            answers = set(pool.map(answer, range(200)))
        print(answers == {answer()})
    """
    assert output_of(program, PYTFJS_CACHE_DIR=str(tmp_path)) == "True"


def test_results_are_the_same_in_each_run_and_with_any_number_of_threads(output_of):
    program = "import hashlib; print(hashlib.sha256(answer()).hexdigest())"
    assert len({output_of(program, PYTFJS_THREADS=count) for count in "125"}) == 1


@pytest.mark.parametrize("method", [pytest.param("fork", marks=linux_only), "spawn"])
def test_child_processes_work_after_first_use(output_of, method):
    program = f"""
        import multiprocessing
        expected = answer()
        with multiprocessing.get_context({method!r}).Pool(2) as pool:
            print(set(pool.map(answer, range(6))) == {{expected}}, answer() == expected)
    """
    assert output_of(program) == "True True"


@linux_only
def test_a_fork_while_another_thread_compiles_leaves_the_child_working(output_of, tmp_path):
    program = """
        import threading
        tf.exp(x)  # Python itself cannot fork in the middle of an import
        compiling = threading.Thread(target=answer)
        compiling.start()
        children = []
        while compiling.is_alive() and len(children) < 4:
            compiling.join(0.06)
            if not (child := os.fork()):
                os._exit(len(answer()) != x.nbytes)
            children.append(child)
        print(sum(os.waitpid(child, 0)[1] for child in children))
    """
    assert output_of(program, PYTFJS_CACHE_DIR=str(tmp_path)) == "0"


@linux_only
def test_idle_workers_sleep(output_of):
    program = """
        import threading, time
        answer()
        time.sleep(0.5)
        for thread in threading.enumerate()[1:]:
            print(open(f"/proc/self/task/{thread.native_id}/stat").read().rsplit(")")[-1].split()[0])
    """
    assert output_of(program).split() == ["S", "S"]


@linux_only
def test_ctrl_c_interrupts_a_call_that_would_take_hours(output_of):
    program = """
        import signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        big = tf.tensor(np.eye(2048, dtype=np.float32))
        endless = tf.jit(lambda a: tf.scan(lambda a, _: (a @ big, None), a, length=100_000)[0])
        threading.Timer(3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            endless(big)
        except KeyboardInterrupt:
            print(len(answer()))
    """
    assert output_of(program) == str(256 * 256 * 4)


@linux_only
def test_a_request_too_large_for_memory_raises_and_the_process_goes_on(output_of):
    program = """
        import resource
        expected = answer()
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**30, resource.RLIM_INFINITY))
        try:
            tf.ones([2**15, 1]) + tf.ones([2**15])
        except MemoryError:
            print(answer() == expected)
    """
    assert output_of(program) == "True"


def test_denormals_are_flushed_in_kernels_but_not_in_the_caller(output_of):
    program = """
        tiny = np.full(5000, 1e-30, np.float32)
        print((tf.tensor(tiny) * 1e-10).numpy().max(), (tiny * np.float32(1e-10)).max() > 0)
    """
    assert output_of(program) == "0.0 True"


def test_exit_does_not_wait_for_a_thread_that_is_still_predicting(output_of):
    program = """
        import itertools, threading
        answer()
        threading.Thread(target=lambda: all(map(answer, itertools.count())), daemon=True).start()
        print(len(answer()))
    """
    assert output_of(program) == str(256 * 256 * 4)


@linux_only
@pytest.mark.parametrize(
    ("times", "action"),
    [
        (100_000, "model.predict(digit).numpy()"),
        (1000, "tf.load_model(DEMO).predict(digit)"),
        (1000, "shift(np.ones((600 + number, 40), np.float32))"),
    ],
)
def test_memory_stays_flat(output_of, times, action):
    program = f"""
        DEMO = {str(Path(__file__).parents[2] / "examples" / "digits")!r}
        model, shift = tf.load_model(DEMO), tf.jit(lambda x: x - x[0])
        digit = np.zeros((1, *model.inputs[0].shape[1:]), np.float32)
        for number in range({times}):
            {action}
            if number in ({times} // 4, {times} - 1):
                print(int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE"))
    """
    early, late = map(int, output_of(program, PYTFJS_THREADS="1").split())
    assert late - early < 16 * 2**20
