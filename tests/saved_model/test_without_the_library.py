import os
import subprocess
import sys

import pytest

import pytfjs as tf


def error_of_starting(setup="", **environment):
    program = f"import sys, pytfjs as tf\n{setup}\ntf.set_backend('tensorflow')"
    command, environment = [sys.executable, "-c", program], {**os.environ, **environment}
    return subprocess.run(command, capture_output=True, text=True, env=environment).stderr


def test_a_missing_library_gives_the_install_command():
    error = error_of_starting("sys.modules['tensorflow'] = None", PYTFJS_TENSORFLOW_LIBRARY="")
    assert "BackendError" in error
    assert 'pip install "pytfjs[tensorflow]"' in error


def test_a_file_that_is_no_library_is_named(tmp_path):
    (tmp_path / "libtensorflow.so").write_text("text")
    error = error_of_starting(PYTFJS_TENSORFLOW_LIBRARY=str(tmp_path / "libtensorflow.so"))
    assert "libtensorflow.so is no usable TensorFlow C library" in error


def test_a_tfjs_model_is_pointed_to_the_right_loader(tmp_path):
    (tmp_path / "model.json").write_text("{}")
    with pytest.raises(tf.ModelError, match=r"is no SavedModel.*tf\.load_model"):
        tf.load_saved_model(tmp_path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "holds no graph"), (b"\x12\x09abc", "ends in the middle"), (b"<html>", "no protocol")],
)
def test_a_damaged_file_is_a_model_error(tmp_path, content, cause):
    (tmp_path / "saved_model.pb").write_bytes(content)
    with pytest.raises(tf.ModelError, match=rf"saved_model\.pb.*{cause}"):
        tf.get_meta_graphs_from_saved_model(tmp_path)
