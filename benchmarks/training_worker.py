"""Train in a Python runtime: `training_worker.py RUNTIME FOLDER`. training.py drives it."""

import json
import sys
import time
from pathlib import Path

import numpy as np
from training_models import CASES
from worker import reply

import pytfjs as tf


def training_step(runtime, folder):
    job = json.loads((folder / "job.json").read_text())
    model = tf.load_layers_model(folder / "model.json")
    x, y = (np.fromfile(folder / name, "f4").reshape(job[name]) for name in "xy")
    if runtime.startswith("pytorch"):
        import training_torch

        options = job["learning_rate"], job["threads"], runtime.endswith("channels-last")
        return training_torch.training_step(model, x, y, *options)
    if CASES[job["case"]].is_graph:
        model = tf.load_graph_model(tf.save_graph_model(model, {})).fine_tune()
    model.compile(tf.train.adam(job["learning_rate"]), "categorical_crossentropy")
    return lambda: model.train_on_batch(x, y)


def main(runtime, folder):
    step = training_step(runtime, folder)
    losses = [step()]
    reply("ready")
    np.float32([*losses, step(), step()]).tofile(folder / "output0")
    reply(1)
    for seconds in sys.stdin:
        times = []
        end = time.perf_counter() + float(seconds)
        while (start := time.perf_counter()) < end or not times:
            step()
            times.append((time.perf_counter() - start) * 1000)
        reply(times)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
