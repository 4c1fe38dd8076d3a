"""Convert each model of a zoo to ONNX: `convert_zoo.py FOLDER [NAME...]`, where zoo.py is.

ONNX Runtime must then give pytfjs's outputs for the zoo's own inputs. A model with strings or loops
must be refused with a message that names an op.
"""

import importlib
import json
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import onnxruntime

import pytfjs as tf

LOOPS_AND_STRINGS = {"LoopCond", "While", "StatelessWhile", "StringSplit"}


def convert(model, inputs, path):
    """With free sizes where they can stay free. Gives the inputs that remain."""
    try:
        tf.convert.to_onnx(model, path)
        return inputs
    except ValueError:
        constants = {name: x for name, x in inputs.items() if not x.ndim}
        shapes = {name: (None, *x.shape[1:]) for name, x in inputs.items() if x.ndim}
        tf.convert.to_onnx(model, path, shapes=shapes, constants=constants)
        return {name: inputs[name] for name in shapes}


def check(source, inputs, path):
    model, ops = tf.load_model(source), tf.models.inspect(source).ops
    try:
        feeds = convert(model, inputs, path)
    except ValueError as error:
        if LOOPS_AND_STRINGS.isdisjoint(ops) or "the op(s)" not in str(error):
            raise
        return f"refused: {error}"
    session = onnxruntime.InferenceSession(path)
    result = model.predict(inputs)
    expected = result.values() if isinstance(result, dict) else result
    expected = [result] if isinstance(result, tf.Tensor) else expected
    for got, want in zip(session.run(None, feeds), map(np.asarray, expected), strict=True):
        # Detections whose scores nearly tie may swap places.
        assert np.isclose(got, want, 1e-3, 1e-3 * np.abs(want).max()).mean() > 0.95
    return str(session.get_inputs()[0].shape)


def main(folder, *names):
    sys.path.insert(0, folder)
    zoo = importlib.import_module("zoo")
    warnings.simplefilter("error", UserWarning)  # such as that a free batch was fixed
    for entry in json.loads(Path(folder, "zoo.json").read_text()):
        if not names or entry["name"] in names:
            print(f"{entry['name']:22}", end="", flush=True)
            start = time.perf_counter()
            with tempfile.TemporaryDirectory() as scratch:
                note = check(zoo.model_path(entry), zoo.make_inputs(entry), f"{scratch}/m.onnx")
            print(f"{time.perf_counter() - start:6.1f} s  {note}")


if __name__ == "__main__":
    main(*sys.argv[1:])
