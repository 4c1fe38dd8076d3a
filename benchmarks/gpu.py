"""Time the GPU backends beside PyTorch and JAX on the same card.

    python benchmarks/gpu.py [--backends cuda,webgpu] [--cases lrn,rows,matmul,...] [--alone]

Each contender has a process of its own. They compile together, and then take turns on the GPU.
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median

import gpu_peers
import numpy as np
from catalog import MODELS, fetch
from gpu_cases import (
    BATCHES,
    LRN_OPTIONS,
    LRN_RADII,
    LRN_SHAPES,
    MATMUL_SIDE,
    ROW_SHAPES,
    Turn,
    digits,
    normal,
)

import pytfjs as tf

Rows = Iterator[tuple[str, float]]


def on_device(function: Callable, *inputs: tf.Tensor) -> float:
    """Without the time to submit the work, as for the peers, which replay a graph of many calls."""
    compiled = tf.jit(function)
    rounds = [tf.time_kernels(lambda: compiled(*inputs)) for _ in range(5)]
    return median(sum(kernel.seconds for kernel in kernels) for kernels in rounds)


def lrn(turn: Turn) -> Rows:
    with turn:
        for shape in LRN_SHAPES:
            x, dy = tf.tensor(normal(shape)), tf.tensor(normal(shape))
            yield f"copy {shape}", on_device(tf.neg, x)
            yield f"add {shape}", on_device(tf.add, x, dy)
            for radius in LRN_RADII:
                forward = partial(
                    tf.local_response_normalization, depth_radius=radius, **LRN_OPTIONS
                )
                yield f"LRN {shape} radius {radius}", on_device(forward, x)
                yield f"LRN gradient {shape} radius {radius}", on_device(tf.grad(forward), x, dy)


def along_rows(turn: Turn) -> Rows:
    def layer_norm(x: tf.Tensor) -> tf.Tensor:
        mean, variance = tf.moments(x, -1, keep_dims=True)
        return (x - mean) * tf.rsqrt(variance + 1e-5)

    cases = {"softmax": tf.softmax, "layer norm": layer_norm, "cumsum": lambda x: tf.cumsum(x, 1)}
    with turn:
        for shape in ROW_SHAPES:
            x = tf.tensor(normal(shape))
            for name, function in cases.items():
                yield f"{name} {shape}", on_device(function, x)


def matmul(turn: Turn) -> Rows:
    with turn:
        a, b = (tf.tensor(normal((MATMUL_SIDE, MATMUL_SIDE))) for _ in range(2))
        yield f"matmul {MATMUL_SIDE}", on_device(tf.matmul, a, b)


def models(turn: Turn, name: str, batch: int) -> Rows:
    predict = tf.load_model(MODELS[name].path).predict_on_batch
    values = MODELS[name].make_input(batch)
    x = tf.tensor(values)
    predict(x).numpy()
    with turn:
        yield f"{name} batch {batch}", turn.seconds(lambda: predict(x), tf.backend().synchronize)
        yield f"{name} batch {batch}, NumPy to NumPy", turn.seconds(lambda: predict(values).numpy())


def training(turn: Turn) -> Rows:
    layers = tf.layers
    model = tf.sequential(
        [
            layers.conv2d(filters=32, kernel_size=3, activation="relu", input_shape=(28, 28, 1)),
            layers.max_pooling2d(pool_size=2),
            layers.conv2d(filters=64, kernel_size=3, activation="relu"),
            layers.max_pooling2d(pool_size=2),
            layers.flatten(),
            layers.dense(units=128, activation="relu"),
            layers.dense(units=10, activation="softmax"),
        ]
    )
    model.compile(optimizer="adam", loss="categoricalCrossentropy")
    images, labels, batch, steps = digits()
    x, y = tf.tensor(images), tf.tensor(np.eye(10, dtype=np.float32)[labels])
    epoch = partial(model.fit, x, y, batch_size=batch, epochs=1, verbose=0)
    epoch()
    with turn:
        yield "training step", turn.seconds(epoch) / steps


def first_result(backend: str, rows: multiprocessing.Queue) -> None:
    """From a new process with empty caches."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(
            PYTFJS_CACHE_DIR=folder, CUDA_CACHE_DISABLE="1", __GL_SHADER_DISK_CACHE="0"
        )
        model, start = MODELS["mobilenet_v2"], time.perf_counter()
        tf.set_backend(backend)
        tf.load_model(model.path).predict(model.make_input(1)).numpy()
        label = f"{backend} ({tf.backend().description})"
        rows.put(("mobilenet_v2, first result", label, time.perf_counter() - start))


def ours(backend: str, case: Callable[[Turn], Rows], turn: Turn) -> Rows:
    tf.set_backend(backend)
    yield from case(turn)


def contend(
    label: str, case: Callable[[Turn], Rows], turn: Turn, rows: multiprocessing.Queue
) -> None:
    try:
        for name, seconds in case(turn):
            rows.put((name, label, seconds))
    finally:
        turn.withdraw()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backends", default="cuda,webgpu")
    parser.add_argument("--cases", default="lrn,rows,matmul,models,training")
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    options = parser.parse_args()
    backends, chosen = options.backends.split(","), options.cases.split(",")
    networks = [{"name": name, "batch": b} for name in gpu_peers.NETWORKS for b in BATCHES]
    fetch([MODELS[name] for name in gpu_peers.NETWORKS if "models" in chosen])
    cases = {"lrn": [lrn], "rows": [along_rows], "matmul": [matmul], "training": [training]}
    cases["models"] = [partial(models, **network) for network in networks]
    contenders = [
        (b, partial(ours, b, case)) for b in backends for c in chosen for case in cases[c]
    ]
    if not options.alone:
        contenders += [peer for case in chosen for peer in gpu_peers.contenders(case, networks)]

    context = multiprocessing.get_context("spawn")
    turn, rows = Turn(context, len(contenders)), context.SimpleQueue()
    stages = [[context.Process(target=contend, args=(*c, turn, rows)) for c in contenders]]
    if "models" in chosen:
        stages += [[context.Process(target=first_result, args=(b, rows))] for b in backends]
    for processes in stages:
        for process in processes:
            process.start()
        for process in processes:
            process.join()
    results: dict[str, list[tuple[float, str]]] = {}
    while not rows.empty():
        name, label, seconds = rows.get()
        results.setdefault(name, []).append((seconds, label))
    for name, times in sorted(results.items()):
        print(f"{name}:", ", ".join(f"{label} {s * 1e3:.3f}" for s, label in sorted(times)), "ms")


if __name__ == "__main__":
    main()
