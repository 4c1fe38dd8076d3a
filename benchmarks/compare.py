"""Time pytfjs side by side with ONNX Runtime, OpenVINO and tfjs-node, all in float32.

The first run installs the peers and fetches the models, which takes Linux, Node.js and g++.
Each runtime has a process of its own. They take turns in short rounds and are stopped in between,
so that they meet the same machine and no spinning thread disturbs another.
"""

import argparse
import compileall
import importlib.util
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import geometric_mean, median

import catalog
import numpy as np
import peers

HERE = Path(__file__).parent
PEERS = {
    "onnxruntime": [peers.PYTHON, HERE / "worker.py", "onnxruntime"],
    "openvino": [peers.PYTHON, HERE / "worker.py", "openvino"],
    # Each setting is by far the faster one for some models.
    "tfjs-node": ["env", "TF_ENABLE_ONEDNN_OPTS=0", "node", HERE / "worker.js"],
    "tfjs-node-onednn": ["env", "TF_ENABLE_ONEDNN_OPTS=1", "node", HERE / "worker.js"],
}
# The largest difference from the reference, as a share of an output's largest value.
TOLERANCE = 1e-3


class WorkerError(Exception):
    pass


class Worker:
    """A process that has loaded a model and run it once.

    It says "ready", writes its outputs, and then, for each number of seconds that it reads, runs
    for that long and gives the latencies, from input array to output arrays.
    """

    def __init__(self, process: subprocess.Popen, folder: Path, started: float) -> None:
        self._process, self._folder = process, folder
        self._reply()
        self.first_result_s = time.perf_counter() - started
        self.outputs = [np.fromfile(folder / f"output{i}", "f4") for i in range(self._reply())]
        process.send_signal(signal.SIGSTOP)

    def _reply(self):
        for line in self._process.stdout:
            if line.startswith("reply "):
                return json.loads(line.removeprefix("reply "))
        log = (self._folder / "log").read_text(errors="replace")
        errors = re.findall(r"^\S*(?:Error|Exception)\b.*", log, re.MULTILINE)
        raise WorkerError(errors[-1] if errors else f"exit {self._process.wait()}: {log[-200:]}")

    def latencies_ms(self, seconds: float) -> list[float]:
        self._process.send_signal(signal.SIGCONT)
        print(seconds, file=self._process.stdin, flush=True)
        times = self._reply()
        self._process.send_signal(signal.SIGSTOP)
        return times

    def peak_memory_mb(self) -> float:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


@contextmanager
def start(runtime: str, model: catalog.Model, batch: int, code_cache: str) -> Iterator[Worker]:
    x, threads = model.make_input(batch), len(os.sched_getaffinity(0))
    job = {
        "model": str(model.path),
        "converted": str(peers.converted_folder(model.name, batch)),
        "input": model.input_name,
        "shape": x.shape,
        "dtype": model.dtype,
        "outputs": model.outputs,
        "threads": threads,
    }
    command = PEERS.get(runtime, [sys.executable, HERE / "worker.py", runtime])
    ours = {"PYTFJS_CACHE_DIR": code_cache, "PYTFJS_THREADS": str(threads)}
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        x.tofile(Path(folder, "input"))
        Path(folder, "job.json").write_text(json.dumps(job))
        started = time.perf_counter()
        with subprocess.Popen(
            [*command, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            env=os.environ | peers.ENVIRONMENT | ours,
        ) as process:
            try:
                yield Worker(process, Path(folder), started)
            finally:
                process.kill()


def difference(outputs: list[np.ndarray], reference: list[np.ndarray]) -> float:
    pairs = zip(outputs, reference, strict=True)
    return float(np.max([np.abs(got - want).max() / np.abs(want).max() for got, want in pairs]))


def measure(model: catalog.Model, args: argparse.Namespace) -> dict[str, dict]:
    results, workers = {runtime: {} for runtime in args.peers}, {}
    with ExitStack() as stack:
        for runtime, result in results.items():
            code_cache = stack.enter_context(tempfile.TemporaryDirectory())
            try:
                starts = []
                for _ in range(args.starts):
                    with start(runtime, model, args.batch, code_cache) as worker:
                        starts.append(worker.first_result_s)
                worker = stack.enter_context(start(runtime, model, args.batch, code_cache))
                worker.latencies_ms(args.seconds)
            except WorkerError as error:
                result["error"] = str(error)
                continue
            workers[runtime] = worker
            result["first_result_s"] = median([*starts[1:], worker.first_result_s])
            if runtime not in PEERS and starts:
                result["first_result_empty_cache_s"] = starts[0]
        times = {runtime: [] for runtime in workers}
        for _ in range(args.rounds):
            for runtime, worker in workers.items():
                times[runtime] += worker.latencies_ms(args.seconds)
        # TF.js defines what is right, so it is the reference whenever it ran.
        reference = next((p for p in ("tfjs-node", *PEERS) if p in workers), None)
        for runtime, worker in workers.items():
            results[runtime]["latency_ms"] = median(times[runtime])
            results[runtime]["peak_memory_mb"] = worker.peak_memory_mb()
            if reference not in (None, runtime):
                error = difference(worker.outputs, workers[reference].outputs)
                results[runtime]["difference"] = error
    return results


def show(name: str, results: dict[str, dict]) -> None:
    print(f"\n{name:20}       ms   ratio  first s  no cache  peak MB  difference")
    base = next(iter(results.values())).get("latency_ms", np.nan)
    for runtime, result in results.items():
        if "error" in result:
            print(f"  {runtime:18} FAILED {result['error']}")
            continue
        cells = [
            (result["latency_ms"], 9, ".2f"),
            (result["latency_ms"] / base, 8, ".2f"),
            (result["first_result_s"], 9, ".2f"),
            (result.get("first_result_empty_cache_s"), 10, ".2f"),
            (result["peak_memory_mb"], 9, ".0f"),
            (result.get("difference"), 12, ".0e"),
        ]
        line = "".join(("" if v is None else format(v, f)).rjust(width) for v, width, f in cells)
        agrees = result.get("difference", 0) <= TOLERANCE
        print(f"  {runtime:18}{line}{'' if agrees else '  DIFFERS'}", flush=True)


def show_means(table: dict[str, dict[str, dict]], runtimes: list[str]) -> None:
    base, *others = runtimes
    groups = {runtime: [runtime] for runtime in others} | {"the best of them": others}
    print(f"\nLatency as a multiple of {base}'s, geometric mean")
    for title, group in groups.items():
        ratios = [
            min(times) / results[base]["latency_ms"]
            for results in table.values()
            if "latency_ms" in results[base]
            and (times := [results[r]["latency_ms"] for r in group if "latency_ms" in results[r]])
        ]
        if ratios:
            print(f"  {title:18}{geometric_mean(ratios):9.2f}  over {len(ratios)} models")


def prepare(models: list[catalog.Model], args: argparse.Namespace) -> None:
    catalog.fetch(models)
    # pip does this on installing, and has done it for the peers.
    compileall.compile_dir(Path(importlib.util.find_spec("pytfjs").origin).parent, quiet=1)
    if {"tfjs-node", "tfjs-node-onednn"} & set(args.peers):
        peers.install_tfjs_node()
    if {"onnxruntime", "openvino"} & set(args.peers):
        peers.install_python_peers()
        for model in models:
            if not (peers.converted_folder(model.name, args.batch) / "model.xml").exists():
                print(f"converting {model.name} for the peers", flush=True)
                command = [peers.PYTHON, HERE / "convert_for_peers.py", model.name, str(args.batch)]
                environment = os.environ | peers.ENVIRONMENT
                done = subprocess.run(command, env=environment, capture_output=True, text=True)
                if done.returncode:  # the peers then fail on this model, and the rest goes on
                    print(done.stderr[-1000:], file=sys.stderr)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add, cases = parser.add_argument, [*catalog.MODELS, "lrn"]
    add("--only", nargs="+", choices=cases, default=cases, metavar="NAME", help="%(choices)s")
    add("--peers", nargs="+", default=["pytfjs", *PEERS], help="%(default)s or pytfjs:BACKEND")
    add("--batch", type=int, default=1, help="models with a fixed batch size are left out above 1")
    add("--cores", type=int, default=len(os.sched_getaffinity(0)), help="default: all")
    add("--rounds", type=int, default=5)
    add("--seconds", type=float, default=0.3, help="the length of a round")
    add("--starts", type=int, default=3, help="further process starts, to time the first result")
    add("--json", type=Path, metavar="FILE", help="also write the figures there, for chart.py")
    args = parser.parse_args()
    if unknown := [p for p in args.peers if p not in PEERS and p.split(":")[0] != "pytfjs"]:
        parser.error(f"unknown peers: {', '.join(unknown)}")
    return args


def main() -> None:
    args = parse_arguments()
    models = [catalog.MODELS[name] for name in args.only if name != "lrn"]
    models = [model for model in models if model.has_free_batch or args.batch == 1]
    if models:
        prepare(models, args)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: args.cores])
    processor = re.search(r"model name\s*: (.*)|$", Path("/proc/cpuinfo").read_text())[1]
    report = {"processor": processor, "cores": len(os.sched_getaffinity(0)), "batch": args.batch}
    print(", ".join(f"{key}: {value}" for key, value in report.items()))
    table = report["models"] = {}
    for model in models:
        table[model.name] = measure(model, args)
        show(model.name, table[model.name])
    if table:
        show_means(table, args.peers)
    if "lrn" in args.only:
        import lrn

        report["lrn"] = lrn.measure_and_show(args.rounds, args.seconds / 2)
    if args.json:
        args.json.write_text(json.dumps(report, indent=1) + "\n")


if __name__ == "__main__":
    main()
