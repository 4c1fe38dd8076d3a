import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pytfjs as tf


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "modèle"
    python = os.environ.get("PYTFJS_PEER_PYTHON", sys.executable)
    script = Path(__file__).with_name("make_saved_models.py")
    done = subprocess.run([python, script, folder], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder


def test_signatures_are_listed_with_shapes_and_both_dtypes(saved):
    [graph] = tf.get_meta_graphs_from_saved_model(saved)
    assert graph.tags == ["serve"]
    assert list(graph.signature_defs) == ["lookup", "pick", "serving_default"]
    inputs = graph.signature_defs["lookup"].inputs + graph.signature_defs["pick"].inputs
    assert [(x.name, x.shape, x.dtype, x.tensorflow_dtype) for x in inputs] == [
        ("offset", (), "int32", "int64"),
        ("words", (None,), "string", "string"),
        ("row", None, "int32", "uint8"),
    ]


@pytest.mark.parametrize("backend", ["cpu", "tensorflow"])
def test_predict_takes_one_input_in_any_form(saved, backend):
    tf.set_backend(backend)
    model, x = tf.load_saved_model(saved / "saved_model.pb"), [[1, 1]]
    assert (model.inputs[0].shape, model.outputs[0].shape) == ((None, 2), (None, 3))
    for given in (x, np.float64(x), tf.tensor(x) + 0, [tf.tensor(x)]):
        assert model.predict(given).array() == [[5, 7, 9]]
    assert model.predict({"x": x})["y"].array() == [[5, 7, 9]]


def test_tables_strings_and_other_widths_work(saved):
    model = tf.load_saved_model(saved, "serve", "lookup")
    ids, loud = model.predict([10, ["dog", "eel"]])
    assert (ids.dtype, ids.array(), loud.array()) == ("int32", [12, 9], ["DOG", "EEL"])
    row = tf.load_saved_model(saved, signature="pick").predict(1)
    assert (row.dtype, row.array()) == ("float32", [4, 5, 6])


@pytest.mark.parametrize(
    ("signature", "inputs", "message"),
    [
        ("serving_default", [1, 2], r"'x' must have shape \[None, 2\], got \[2\]"),
        ("serving_default", {"z": [[1, 2]]}, r"takes the inputs \['x'\], and got \['z'\]"),
        ("serving_default", [["a", "b"]], "'x': the values must be float32, got string"),
        ("lookup", [1], r"takes 2 input\(s\)"),
        ("lookup", [1.5, ["cat"]], "'offset': the values must be int64"),
        ("lookup", [2**40, ["cat"]], "does not fit int32"),
        ("pick", 256, "256 does not fit uint8"),
        ("pick", 2, r"is not in \[0, 2\)"),
    ],
)
def test_a_bad_input_is_an_error_that_names_the_cause(saved, signature, inputs, message):
    with pytest.raises((ValueError, TypeError), match=message):
        tf.load_saved_model(saved, signature=signature).predict(inputs)


def test_unknown_tags_and_signatures_list_the_known_ones(saved):
    with pytest.raises(tf.ModelError, match=r"no graph with the tags \['train'\].*\['serve'\]"):
        tf.load_saved_model(saved, ["train"])
    with pytest.raises(tf.ModelError, match=r"no signature 'guess'.*'lookup'"):
        tf.load_saved_model(saved, signature="guess")


def test_damaged_variables_are_a_model_error(saved, tmp_path):
    folder = shutil.copytree(saved, tmp_path / "copy")
    next((folder / "variables").glob("*.data-*")).write_bytes(b"")
    with pytest.raises(tf.ModelError, match="copy"):
        tf.load_saved_model(folder)


def test_results_and_pickled_copies_outlive_a_disposed_model(saved):
    model = tf.load_saved_model(saved)
    y, copy = model.predict([[1, 0]]), pickle.loads(pickle.dumps(model))
    model.dispose()
    assert y.array() == copy.predict([[1, 0]]).array() == [[1, 2, 3]]
    with pytest.raises(ValueError, match="disposed"):
        model.predict([[1, 0]])
