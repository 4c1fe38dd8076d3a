"""Run one model in a Python runtime: `worker.py RUNTIME FOLDER`. `Worker` in compare.py drives it.

Imports are few and late, because the time to the first result is measured.
"""

import json
import os
import sys
import time

import numpy as np


def pytfjs(job, backend=""):
    import pytfjs as tf

    if backend:
        tf.set_backend(backend)
    model = tf.load_model(job["model"])
    if not job["outputs"]:
        return lambda x: [model.predict(x).numpy()]

    def run(x):
        result = model.execute({job["input"]: x}, job["outputs"])
        return [y.numpy() for y in (result if isinstance(result, list | tuple) else [result])]

    return run


def onnxruntime(job):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = job["threads"]
    path = os.path.join(job["converted"], "model.onnx")
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    feed = f"{job['input']}:0"
    return lambda x: session.run(None, {feed: x})


def openvino(job):
    import openvino

    config = {
        "INFERENCE_NUM_THREADS": job["threads"],
        "INFERENCE_PRECISION_HINT": "f32",  # the default is bfloat16 where the processor has it
        "PERFORMANCE_HINT": "LATENCY",
    }
    path = os.path.join(job["converted"], "model.xml")
    request = openvino.Core().compile_model(path, "CPU", config).create_infer_request()
    return lambda x: request.infer([x], share_inputs=True).to_tuple()


def reply(value):
    print("reply", json.dumps(value), flush=True)


def main(runtime, folder):
    with open(os.path.join(folder, "job.json")) as file:
        job = json.load(file)
    x = np.fromfile(os.path.join(folder, "input"), job["dtype"]).reshape(job["shape"])
    name, *backend = runtime.split(":")
    run = {f.__name__: f for f in (pytfjs, onnxruntime, openvino)}[name](job, *backend)
    outputs = run(x)
    reply("ready")
    for number, output in enumerate(outputs):
        output.astype(np.float32).tofile(os.path.join(folder, f"output{number}"))
    reply(len(outputs))
    for seconds in sys.stdin:
        times = []
        end = time.perf_counter() + float(seconds)
        while (start := time.perf_counter()) < end or not times:
            run(x)
            times.append((time.perf_counter() - start) * 1000)
        reply(times)


if __name__ == "__main__":
    main(*sys.argv[1:])
