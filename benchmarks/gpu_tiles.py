"""Time every way to tile the contractions and windows of some networks, on the cuda backend.

    python benchmarks/gpu_tiles.py TIMES.json

It prints how much the schedules' choices lose against the best. The constants of
backends/gpu/estimates.py are fitted to the file that it writes.
"""

import itertools
import json
import multiprocessing
import sys
import time
from collections import defaultdict

import numpy as np
from catalog import MODELS

import pytfjs as tf
from pytfjs.backends.cuda.cuda_c import CudaEmitter, cuda_target
from pytfjs.backends.cuda.nvrtc import machine_code
from pytfjs.backends.gpu import accesses, estimates, schedules
from pytfjs.backends.gpu.contraction import as_contraction
from pytfjs.backends.gpu.device import Dispatch
from pytfjs.backends.gpu.tiles import Tiling
from pytfjs.compiler.reductions import outermost_reductions
from pytfjs.compiler.statements import terms_in
from pytfjs.compiler.terms import forget_terms
from pytfjs.core.graph import Graph

TARGET, ARCHITECTURE = cuda_target(132), 90
NETWORKS = [(name, batch) for name in ("mobilenet_v2", "inception_v3") for batch in (1, 64)]
NETWORKS += [("mobilenet_v2", 8)]
PRODUCTS = [
    (4096, 4096, 4096),
    (1024, 1024, 1024),
    (256, 512, 256),
    (64, 1600, 128),
    (1, 2048, 1000),
]
# Tilings that are expected to take more than this many times the best are not tried.
MOST_LOSS = 2.5
BUFFER_ELEMENTS = 2**27


def steps_of(function, *shapes):
    trace, _ = tf.jit(function).trace(*(np.zeros(shape, np.float32) for shape in shapes))
    literals = {value: t.numpy() for value, t in trace.constants.items() if t.size == 1}
    parameters = [value for value in [*trace.constants, *trace.variables] if value not in literals]
    graph = Graph(trace.arguments, trace.nodes, trace.results, parameters, literals)
    return schedules.plan_for_gpu(graph).steps


def workloads():
    for name, batch in NETWORKS:
        model = tf.load_model(MODELS[name].path)
        yield f"{name} {batch}", steps_of(model.apply, (batch, *MODELS[name].example_shape))
    for rows, depth, columns in PRODUCTS:
        yield f"matmul {rows}", steps_of(tf.matmul, (rows, depth), (depth, columns))


def options_for(nest):
    chosen, contraction = schedules.choose(nest, TARGET), as_contraction(nest)
    if contraction is not None:
        options = estimates.candidates(nest, contraction, TARGET)
        cycles = {o: estimates.estimate(nest, contraction, o, TARGET) for o in options}
        return [
            chosen,
            *(o for o in cycles if cycles[o] < MOST_LOSS * cycles[chosen] and o != chosen),
        ]
    if len(nest.axes) != 4:
        return [chosen]
    tiles = itertools.product(
        [(1, 1), (1, 2), (1, 4), (2, 1), (2, 2), (2, 4), (4, 1), (4, 2)], (128,)
    )
    return list(dict.fromkeys([chosen, *(Tiling((1, y, x, 4), n) for (y, x), n in tiles)]))


def problems():
    """Each distinct nest by a name, and how often each workload has it."""
    nests, counts = {}, defaultdict(lambda: defaultdict(int))
    for workload, steps in workloads():
        for nest, *_ in steps:
            if reductions := outermost_reductions(terms_in(nest.body)):
                sizes = [
                    [axis.extent for axis in axes] for axes in (nest.axes, reductions[0].attr.over)
                ]
                reach = max(load.address.extent for load in accesses.loads_in(nest.body))
                name = f"{reductions[0].attr.kind} {sizes} {reach}"
                nests.setdefault(name, nest)
                counts[workload][name] += 1
    return nests, counts


def build(number):
    _, nest, option = TRIALS[number]
    forget_terms()
    code = CudaEmitter(option.schedule(nest)).code()
    machine_code(code.source, ARCHITECTURE)
    return code


def seconds_of(code, device, blocks):
    def timed(repeats):
        dispatch = Dispatch(code, tuple((place, 0) for place in range(len(code.slots))))
        recording, times = device.record([dispatch] * repeats), []
        for _ in range(3):
            start = time.perf_counter()
            recording.run(blocks)
            device.wait()
            times.append(time.perf_counter() - start)
        return min(times) / repeats

    once = timed(1)
    return once if once > 5e-4 else timed(min(round(1e-3 / once) + 1, 60))


if __name__ == "__main__":
    nests, counts = problems()
    TRIALS = [(name, nest, option) for name, nest in nests.items() for option in options_for(nest)]
    print(len(TRIALS), "trials", flush=True)
    with multiprocessing.get_context("fork").Pool() as pool:
        codes = pool.map(build, range(len(TRIALS)), chunksize=4)
    tf.set_backend("cuda")
    device, times = tf.backend().pool.device, defaultdict(dict)
    noise = np.random.default_rng(0).standard_normal(BUFFER_ELEMENTS, np.float32)
    arrays = [tf.backend().adopt(noise) for _ in range(6)]
    with device:
        for (name, _, option), code in zip(TRIALS, codes, strict=True):
            times[name][str(option)] = seconds_of(code, device, [array.block() for array in arrays])
    with open(sys.argv[1], "w") as file:
        json.dump({"times": times, "counts": counts}, file)
    for workload, uses in counts.items():
        chosen = sum(n * next(iter(times[name].values())) for name, n in uses.items())
        best = sum(n * min(times[name].values()) for name, n in uses.items())
        print(f"{workload}: chosen {chosen * 1e3:.3f} ms, best {best * 1e3:.3f} ms")
