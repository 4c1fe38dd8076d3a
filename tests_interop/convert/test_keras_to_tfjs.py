"""Keras saves a model, `pytfjs convert` converts it, and TF.js must predict what Keras did."""

import json
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
import tf_keras
from click.testing import CliRunner
from support import assert_close, normal

from pytfjs.cli import main

pytestmark = pytest.mark.filterwarnings("ignore")

TOKENS = np.array([[3, 1, 4, 0, 0], [2, 2, 1, 5, 1]], np.int32)


def convolutional(k):
    layers = [
        k.layers.Rescaling(0.5, 1),
        k.layers.Conv2D(4, 3, activation="relu"),
        k.layers.BatchNormalization(),
        k.layers.SeparableConv2D(3, 2, activation="hard_sigmoid"),
        k.layers.MaxPooling2D(),
        k.layers.Flatten(),
        k.layers.Dropout(0.5),
        k.layers.Dense(3, "softmax"),
    ]
    return k.Sequential([k.Input((8, 8, 2)), *layers]), normal(2, 8, 8, 2)


def transfer(k):
    """Equal shapes throughout, so that only the right binding of weights gives the right result."""
    x = k.Input((4,))
    base = k.Model(x, k.layers.BatchNormalization()(k.layers.Dense(4, name="z")(x)), name="base")
    base.layers[1].trainable = False
    x = k.Input((4,))
    y = k.layers.Dense(4, "tanh", name="b")(base(x)) + x
    return k.Model(x, k.layers.Dense(4, name="a")(y)), normal(2, 4)


def recurrent(k):
    layers = [k.layers.Embedding(6, 4), k.layers.Bidirectional(k.layers.LSTM(3)), k.layers.Dense(2)]
    return k.Sequential([k.Input((5,), dtype="int32"), *layers]), TOKENS


def attention(k):
    x = k.Input((5, 4))
    y = k.layers.LayerNormalization()(k.layers.MultiHeadAttention(2, 2)(x, x))
    return k.Model(x, k.layers.GRU(3)(y)), normal(2, 5, 4)


FORMATS = {convolutional: "layers", transfer: "layers", recurrent: "layers", attention: "graph"}
WRITERS = [(keras, ".keras"), (keras, ".h5"), (tf_keras, ".h5")]
CASES = [(build, *writer) for build in FORMATS for writer in WRITERS]


def convert(*arguments):
    return CliRunner().invoke(main, ["convert", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folders, expected = [], []
    for build, k, suffix in CASES:
        folder = tmp_path_factory.mktemp(build.__name__)
        model, x = build(k)
        random = np.random.default_rng(0)
        for weight in model.weights:
            lowest = 0.5 if "variance" in weight.name else -0.5
            weight.assign(random.uniform(lowest, lowest + 1, weight.shape).astype(np.float32))
        model.compile("adam", "mse")
        model.optimizer.build(model.trainable_variables)
        model.save(folder / f"model{suffix}")
        result = convert(folder / f"model{suffix}", folder)
        (folder / "input.json").write_text(json.dumps(x.tolist()))
        folders.append(folder)
        expected.append((result, np.asarray(model(x))))
    printed = subprocess.check_output(["node", Path(__file__).with_name("predict.js"), *folders])
    results = json.loads(printed.splitlines()[-1])
    return dict(zip(CASES, zip(expected, results, strict=True), strict=True))


@pytest.mark.parametrize("case", CASES, ids=lambda c: f"{c[0].__name__}-{c[1].__name__}{c[2]}")
def test_tfjs_predicts_what_keras_does(outcomes, case):
    (command, expected), in_tfjs = outcomes[case]
    assert command.exit_code == 0, command.output
    assert isinstance(in_tfjs, dict), in_tfjs
    assert in_tfjs["format"] == f"{FORMATS[case[0]]}-model"
    assert ("loadGraphModel" in command.stderr) == (FORMATS[case[0]] == "graph")
    assert_close(in_tfjs["y"], expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_the_code_of_a_lambda_layer_is_never_run(tmp_path, suffix):
    marker = tmp_path / "ran"
    layer = keras.layers.Lambda(
        lambda x, path: [open(path, "w").close(), x][1], (2,), arguments={"path": str(marker)}
    )
    keras.Sequential([keras.Input((2,)), layer]).save(tmp_path / f"model{suffix}")
    marker.unlink(missing_ok=True)
    result = convert(tmp_path / f"model{suffix}", tmp_path / "out")
    assert result.exit_code == 1
    assert "lambda" in result.stderr.lower()
    assert not marker.exists()


def test_converting_imports_neither_keras_nor_tensorflow(tmp_path):
    transfer(keras)[0].save(tmp_path / "model.keras")
    code = "import sys; sys.modules.update(keras=None, tensorflow=None); import pytfjs.cli.__main__"
    command = [sys.executable, "-c", code, "convert", tmp_path / "model.keras", tmp_path / "out"]
    subprocess.run(command, check=True)
    assert (tmp_path / "out" / "model.json").exists()
