"""What a server sees: throughput when processes outnumber cores, idle load, memory over time."""

import argparse
import multiprocessing
import os
import time
from pathlib import Path

import numpy as np

import pytfjs as tf

DEMO = Path(__file__).parents[1] / "examples" / "digits"
SECONDS = 2


def example_for(model) -> np.ndarray:
    return np.zeros([size or 1 for size in model.inputs[0].shape], np.float32)


def serve(source: str, threads: int, start, results) -> None:
    os.environ["PYTFJS_THREADS"] = str(threads)
    model = tf.load_model(source)
    model.predict(x := example_for(model))
    start.wait()
    count, end = 0, time.perf_counter() + SECONDS
    while time.perf_counter() < end:
        model.predict(x)
        count += 1
    results.put(count / SECONDS)


def throughput(source: str, processes: int, threads: int) -> float:
    context = multiprocessing.get_context("spawn")
    arguments = (source, threads, context.Barrier(processes), results := context.SimpleQueue())
    for _ in range(processes):
        context.Process(target=serve, args=arguments).start()
    return sum(results.get() for _ in range(processes))


def resident_mb() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") >> 20


def memory_over(name: str, times: int, action) -> None:
    sizes = []
    for number in range(times):
        action(number)
        if (number + 1) % (times // 5) == 0:
            sizes.append(resident_mb())
    print(f"MB after each fifth of {times} {name}:", *sizes, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default=str(DEMO), help="for throughput and idle load")
    parser.add_argument("--memory", action="store_true", help="track memory instead (Linux)")
    options = parser.parse_args()
    model = tf.load_model(DEMO if options.memory else options.model)
    x, cores = example_for(model), tf.thread_count()
    if options.memory:
        memory_over("predictions", 100_000, lambda _: model.predict(x).numpy())
        memory_over("loads", 1000, lambda _: tf.load_model(DEMO).predict(x))
        layer = tf.jit(lambda x: tf.relu(tf.conv2d(x, tf.ones([3, 3, 8, 8]), 1, "same")))
        memory_over("shapes", 1000, lambda n: layer(tf.ones([1, 20 + n % 40, 20 + n // 40, 8])))
        return
    for processes, threads in [(1, cores), (cores, 1), (2 * cores, 1), (2 * cores, cores)]:
        rate = throughput(options.model, processes, threads)
        print(f"{processes} processes of {threads} threads: {rate:.0f} predictions/s", flush=True)
    model.predict(x)
    time.sleep(0.2)
    before = time.process_time()
    time.sleep(1)
    print(f"idle: {(time.process_time() - before) * 100:.2f}% of a core")


if __name__ == "__main__":
    main()
