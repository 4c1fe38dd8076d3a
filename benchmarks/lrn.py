"""Time LRN and its gradient beside the NumPy calls that move the same bytes."""

import functools
import time
from collections.abc import Callable
from statistics import median

import numpy as np

import pytfjs as tf

SHAPE = (32, 55, 55, 96)  # AlexNet's first LRN
COPY, ADD = "NumPy x.copy()", "NumPy x + dy"


def median_ms(cases: dict[str, Callable], rounds: int, seconds: float) -> dict[str, float]:
    """The cases take turns, so that a busy moment falls on all of them."""
    times = {name: [] for name in cases}
    for _ in range(rounds):
        for name, case in cases.items():
            case()
            end = time.perf_counter() + seconds
            while (start := time.perf_counter()) < end:
                case()
                times[name].append((time.perf_counter() - start) * 1000)
    return {name: median(values) for name, values in times.items()}


def measure(radius: int, rounds: int, seconds: float) -> dict[str, float]:
    x_array, dy_array = np.random.default_rng(0).standard_normal((2, *SHAPE), np.float32)
    x, dy = tf.tensor(x_array), tf.tensor(dy_array)
    attrs = {"depth_radius": radius, "bias": 2.0, "alpha": 1e-4, "beta": 0.75}
    lrn = functools.partial(tf.local_response_normalization, **attrs)
    inputs, gradient = {"x": x, "y": lrn(x), "dy": dy}, tf.jit(tf.grad(lrn))
    cases = {
        COPY: x_array.copy,
        "LRN": lambda: np.asarray(lrn(x)),
        ADD: lambda: x_array + dy_array,
        "LRNGrad": lambda: np.asarray(tf.run_kernel("LRNGrad", inputs, attrs)),
        "jit(grad(LRN))": lambda: np.asarray(gradient(x, dy)),
    }
    return median_ms(cases, rounds, seconds)


def measure_and_show(rounds: int, seconds: float) -> dict[str, dict[str, float]]:
    results = {f"radius {radius}": measure(radius, rounds, seconds) for radius in (2, 5)}
    for title, times in results.items():
        print(f"\n{f'LRN, {title}':20}       ms   ratio  on {list(SHAPE)}")
        for name, ms in times.items():
            floor = times[COPY if name in (COPY, "LRN") else ADD]
            print(f"  {name:18}{ms:9.2f}{ms / floor:8.2f}")
    return results


if __name__ == "__main__":
    measure_and_show(rounds=5, seconds=0.15)
