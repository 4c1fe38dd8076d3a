import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import pytfjs as tf
from pytfjs.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def pytfjs(tmp_path, monkeypatch):
    """Runs a command line in a folder that holds the examples and the test's own files."""
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        result = CliRunner().invoke(main, line, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def records(pytfjs):
    """Runs `predict`, and gives its JSON Lines."""

    def run(line, status=0):
        result = pytfjs(f"predict {line} --format jsonl", status)
        return [json.loads(record) for record in result.stdout.splitlines()]

    return run


@pytest.fixture
def save_echo(pytfjs):
    """Saves a model whose output `y` is its input, which shows what a file was turned into."""

    def save(shape, dtype="float32", **metadata):
        inputs = {"x": tf.TensorInfo("x", shape, dtype)}
        tf.save_graph_model(lambda x: {"y": x}, "echo", inputs, metadata=metadata)

    return save


@pytest.fixture
def save_picture():
    def save(name, pixels):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(tf.io.encode_png(np.atleast_3d(np.uint8(pixels))))

    return save
