"""`pytfjs bench`."""

from __future__ import annotations

import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

import pytfjs as tf
from pytfjs.cli.arrays import named_outputs
from pytfjs.io.printing import printable

_FEWEST_RUNS = 3
_PROFILED_RUNS = 3


def measure(
    source: str, shapes: Mapping[Any, Any], batch_size: int, seconds: float
) -> dict[str, Any]:
    started = time.perf_counter()
    model = tf.load_model(source)
    load_seconds = time.perf_counter() - started
    ports = tf.models.with_shapes(model.inputs, shapes)
    for port in ports:
        if port.shape is None or None in port.shape[1:]:
            raise ValueError(f"input {port.name!r} has free sizes, {port.shape}: give --shape")
    inputs = tf.models.sample_inputs(ports, batch_size)
    rows = next((len(x) for x in inputs if x.ndim), 1)
    if batch_size not in (1, rows):
        raise ValueError(f"the batch size is fixed at {rows}, so --batch-size does not apply")

    def run() -> None:
        named_outputs(model, model.predict(inputs if len(inputs) != 1 else inputs[0]))

    first = _timed(run)
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < _FEWEST_RUNS or time.perf_counter() < end:
        times.append(_timed(run))
    fastest, median, slow = (float(ms) for ms in np.percentile(times, [0, 50, 95]) * 1000)
    return {
        "backend": f"{tf.get_backend()} ({tf.backend().description})",
        "inputs": {port.name: list(x.shape) for port, x in zip(ports, inputs, strict=True)},
        "load_ms": load_seconds * 1000,
        "first_run_ms": first * 1000,
        "runs": len(times),
        "latency_ms": {"median": median, "min": fastest, "p95": slow},
        "examples_per_second": rows * len(times) / sum(times),
        "kernels": _kernel_times(run),
    }


def _timed(function: Callable[[], None]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def _kernel_times(run: Callable[[], None]) -> list[dict[str, Any]]:
    """Kernels of one name and shape together, the slowest first, at their best of a few runs."""
    totals: defaultdict[str, list[float]] = defaultdict(lambda: [0.0] * _PROFILED_RUNS)
    calls: Counter[str] = Counter()
    for attempt in range(_PROFILED_RUNS):
        for kernel in tf.time_kernels(run):
            totals[kernel.name][attempt] += kernel.seconds * 1000
            calls[kernel.name] += attempt == 0
    names = sorted(totals, key=lambda name: -min(totals[name]))
    return [{"name": name, "calls": calls[name], "ms": min(totals[name])} for name in names]


def describe(figures: Mapping[str, Any], kernel_count: int) -> str:
    latency, kernels = figures["latency_ms"], figures["kernels"]
    inputs = ", ".join(f"{name} {shape}" for name, shape in figures["inputs"].items())
    lines = [
        f"Backend     {figures['backend']}",
        f"Inputs      {printable(inputs)}",
        f"Start       {figures['load_ms']:.0f} ms to load, "
        f"{figures['first_run_ms']:.0f} ms to compile and run once",
        f"Latency     {latency['median']:.3f} ms (median of {figures['runs']} runs; "
        f"fastest {latency['min']:.3f}, 95th percentile {latency['p95']:.3f})",
        f"Throughput  {figures['examples_per_second']:,.1f} examples a second",
    ]
    if kernels and kernel_count:
        shown, rest = kernels[:kernel_count], kernels[kernel_count:]
        if rest:
            sums = {key: sum(kernel[key] for kernel in rest) for key in ("ms", "calls")}
            shown.append({"name": f"{len(rest)} others", **sums})
        total = sum(kernel["ms"] for kernel in kernels) or 1
        lines += ["", "       ms  share  calls  kernel"]
        for kernel in shown:
            ms, name = kernel["ms"], _brief(kernel["name"])
            lines.append(f"{ms:9.3f}{ms / total:7.1%}{kernel['calls']:7}  {name}")
    return "\n".join(lines)


def _brief(name: str) -> str:
    """Steps that run as one, counted, with the shape of the last.

    >>> _brief("Conv2D [8, 8], Relu [8, 8], Conv2D [4, 4]")
    '2 x Conv2D, Relu [4, 4]'
    """
    steps = re.findall(r"(\S+) (\[.*?\])", name)
    counts = Counter(step for step, _ in steps)
    listed = ", ".join(f"{n} x {step}" if n > 1 else step for step, n in counts.items())
    return f"{listed} {steps[-1][1]}" if len(steps) > 1 else name
