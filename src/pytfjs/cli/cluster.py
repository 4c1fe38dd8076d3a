"""The predict job on Ray Data."""

from __future__ import annotations

import logging
import os
import pickle
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any

import ray
import ray.data

import pytfjs as tf
from pytfjs.cli.files import File
from pytfjs.cli.outcomes import Outcome
from pytfjs.cli.predictor import Predictor

_MOST_FILES_PER_TASK = 512
_TASKS_PER_WORKER = 4


class _Worker:
    def __init__(self, predictor: ray.ObjectRef[bytes], backend: str) -> None:
        tf.set_backend(backend)
        self._predictor = pickle.loads(ray.get(predictor))

    def __call__(self, task: dict[str, Any]) -> dict[str, Any]:
        return {"outcomes": pickle.dumps(list(self._predictor(pickle.loads(task["files"]))))}


def run_on_ray(predictor: Predictor, files: Sequence[File]) -> Iterator[Outcome]:
    """The workers read the files themselves, so all need them at the same paths."""
    with _connected():
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = False
        context.execution_options.preserve_order = True
        needs = {"num_cpus": 1, "num_gpus": int(tf.get_backend() == "cuda")}
        workers = int(ray.cluster_resources().get("GPU" if needs["num_gpus"] else "CPU", 1))
        length = min(-(-len(files) // (_TASKS_PER_WORKER * workers)), _MOST_FILES_PER_TASK)
        tasks = [
            {"files": pickle.dumps([file.absolute() for file in files[start : start + length]])}
            for start in range(0, len(files), length)
        ]
        results = ray.data.from_items(tasks, override_num_blocks=len(tasks)).map(
            _Worker,
            fn_constructor_args=(ray.put(pickle.dumps(predictor)), tf.get_backend()),
            compute=ray.data.ActorPoolStrategy(min_size=1, max_size=min(workers, len(tasks))),
            **needs,
        )
        for row in results.iter_rows():
            yield from pickle.loads(row["outcomes"])


@contextmanager
def _connected() -> Iterator[None]:
    """Join a cluster. Starting one would open ports, and gain nothing over threads."""
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
    address = os.environ.get("RAY_ADDRESS") or "auto"
    # Ray prints its notices to standard output, where the results are.
    with redirect_stdout(sys.stderr):
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except ConnectionError:
            raise ValueError(
                "found no Ray cluster: set RAY_ADDRESS, or start one with `ray start --head`"
            ) from None
        try:
            yield
        except ray.exceptions.RayError as error:
            raise tf.BackendError(f"Ray failed: {str(error).strip().splitlines()[-1]}") from error
        finally:
            ray.shutdown()
