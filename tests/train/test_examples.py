import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pytfjs as tf

EXAMPLES = Path(__file__).parents[2] / "examples"


def bar(position, is_upright):
    pixels = np.full([28, 28], 255, np.uint8)
    pixels[position : position + 3, 4:24] = 0
    return Image.fromarray(pixels.T if is_upright else pixels)


@pytest.mark.parametrize("is_graph", [False, True])
def test_transfer_learning_teaches_the_digits_model_new_classes(is_graph, tmp_path, monkeypatch):
    for name in ("flat", "upright"):
        (tmp_path / "pictures" / name).mkdir(parents=True)
        for position in range(4, 24, 2):
            bar(position, name == "upright").save(tmp_path / "pictures" / name / f"{position}.PNG")
    base, options = EXAMPLES / "digits", []
    if is_graph:
        base = tf.save_graph_model(tf.load_model(base), tmp_path / "graph")
        features = [name for name, op in tf.load_model(base).nodes.items() if "Conv" in op][-1]
        options = ["--features", features, "--value-range", "0", "1"]
    paths = base, tmp_path / "pictures", tmp_path / "trained"
    monkeypatch.setattr(sys, "argv", ["transfer_learning.py", *map(str, paths), *options])
    tf.set_seed(0)
    runpy.run_path(str(EXAMPLES / "transfer_learning.py"), run_name="__main__")
    trained = tf.load_pipeline(tmp_path / "trained")
    assert [next(iter(trained(bar(13, turn)))) for turn in (False, True)] == ["flat", "upright"]
