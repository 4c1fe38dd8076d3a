"""Time a training step side by side with PyTorch (`pip install torch`) and tfjs-node.

A step is the forward pass, the backward pass and Adam's update, up to the loss as a number. All
runtimes start from the same weights and batch, and their first three losses must agree. They take
turns as in compare.py.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

import numpy as np
import peers
from compare import HERE, TOLERANCE, Worker, difference
from training_models import CASES
from training_worker import training_step

import pytfjs as tf

PYTHON, NODE = [sys.executable, HERE / "training_worker.py"], ["node", HERE / "training_worker.js"]
RUNTIMES = {
    **{name: [*PYTHON, name] for name in ("pytfjs", "pytorch", "pytorch-channels-last")},
    "tfjs-node": ["env", "TF_ENABLE_ONEDNN_OPTS=0", *NODE],
    "tfjs-node-onednn": ["env", "TF_ENABLE_ONEDNN_OPTS=1", *NODE],
}
# So low that the batch is not learnt by heart, which would make the gradients zero.
LEARNING_RATE = 1e-5


def write_job(name: str, batch: int, folder: Path) -> None:
    tf.set_seed(0)
    model, random = CASES[name].build(), np.random.default_rng(0)
    model.save(folder)
    x = random.random((batch, *model.input.shape[1:]), np.float32)
    y = np.eye(10, dtype=np.float32)[random.integers(10, size=batch)]
    x.tofile(folder / "x")
    y.tofile(folder / "y")
    job = {"case": name, "x": x.shape, "y": y.shape, "learning_rate": LEARNING_RATE}
    (folder / "job.json").write_text(json.dumps(job | {"threads": len(os.sched_getaffinity(0))}))


@contextmanager
def start(runtime: str, folder: Path) -> Iterator[Worker]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    environment, started = os.environ | peers.ENVIRONMENT, time.perf_counter()
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen([*RUNTIMES[runtime], folder], stderr=log, env=environment, **pipes) as job,
    ):
        try:
            yield Worker(job, folder, started)
        finally:
            job.kill()


def compare(name: str, folder: Path, args: argparse.Namespace) -> None:
    runtimes = [r for r in args.peers if CASES[name].is_small or not r.startswith("tfjs")]
    with ExitStack() as stack:
        workers = {runtime: stack.enter_context(start(runtime, folder)) for runtime in runtimes}
        times = {runtime: [] for runtime in workers}
        for turn in range(args.rounds + 1):
            for runtime, worker in workers.items():
                measured = worker.latencies_ms(args.seconds)
                times[runtime] += measured if turn else []  # the first round warms up
        print(f"\n{name:24}       ms   ratio  first s  peak MB  difference")
        for runtime, worker in workers.items():
            ms, error = (
                median(times[runtime]),
                difference(worker.outputs, workers[runtimes[0]].outputs),
            )
            print(
                f"  {runtime:22}{ms:9.3f}{ms / median(times[runtimes[0]]):8.2f}"
                f"{worker.first_result_s:9.2f}{worker.peak_memory_mb():9.0f}{error:12.0e}"
                + "  DIFFERS"
                * (not error <= TOLERANCE),
                flush=True,
            )


def profile(name: str, folder: Path) -> None:
    kernels = tf.time_kernels(training_step("pytfjs", folder))
    print(f"\n{name}: {len(kernels)} kernels, {sum(k.seconds for k in kernels) * 1e3:.3f} ms")
    for kernel in kernels:
        print(f"{kernel.seconds * 1e6:10.1f} us  {kernel.name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=CASES, default=[*CASES], metavar="NAME", help="%(choices)s")
    add("--peers", nargs="+", choices=RUNTIMES, default=[*RUNTIMES], help="the first is the base")
    add("--batch", type=int, help="in place of each model's own")
    add("--cores", type=int, default=2)
    add("--rounds", type=int, default=5)
    add("--seconds", type=float, default=0.3, help="the length of a round")
    add("--profile", action="store_true", help="time the kernels of pytfjs's step instead")
    args = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: args.cores])
    if not args.profile and any(runtime.startswith("tfjs") for runtime in args.peers):
        peers.install_tfjs_node()
    for name in args.only:
        with tempfile.TemporaryDirectory() as folder:
            write_job(name, args.batch or CASES[name].batch, Path(folder))
            profile(name, Path(folder)) if args.profile else compare(name, Path(folder), args)


if __name__ == "__main__":
    main()
