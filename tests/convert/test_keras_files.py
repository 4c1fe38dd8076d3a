import json
import zipfile

import h5py
import numpy as np
import pytest

import pytfjs as tf

DENSE = {"name": "dense", "units": 1, "use_bias": False, "batch_input_shape": [None, 2]}
CONFIG = {
    "class_name": "Sequential",
    "config": {"layers": [{"class_name": "Dense", "config": DENSE}]},
}


@pytest.fixture
def write_h5(tmp_path):
    def write(add_kernel):
        with h5py.File(tmp_path / "model.h5", "w") as file:
            file.attrs.update(model_config=json.dumps(CONFIG), keras_version="2.15.0")
            layer = file.create_group("model_weights/dense")
            layer.parent.attrs["layer_names"] = [b"dense"]
            layer.attrs["weight_names"] = [b"kernel:0"]
            add_kernel(layer, "kernel:0")
        return tmp_path / "model.h5"

    return write


def test_an_h5_file_loads_with_its_weights(write_h5):
    path = write_h5(lambda layer, name: layer.create_dataset(name, data=[[2.0], [3.0]]))
    assert tf.load_model(tf.convert.read_keras(path)).predict(np.ones([1, 2])).array() == [[5]]


def test_a_weight_that_points_to_another_file_is_refused(write_h5, tmp_path):
    (tmp_path / "private").write_bytes(bytes(8))
    with h5py.File(tmp_path / "other.h5", "w") as other:
        other["kernel"] = np.ones([2, 1], np.float32)

    def stored_outside(layer, name):
        layer.create_dataset(name, (2, 1), "f4", external=[(tmp_path / "private", 0, 8)])

    def linked(layer, name):
        layer[name] = h5py.ExternalLink(tmp_path / "other.h5", "kernel")

    for add_kernel in (stored_outside, linked):
        with pytest.raises(tf.ModelError, match=r"model\.h5.*kernel"):
            tf.convert.read_keras(write_h5(add_kernel))


def test_a_weight_that_claims_terabytes_is_refused_before_it_is_read(write_h5):
    path = write_h5(lambda layer, name: layer.create_dataset(name, (2**20, 2**20), "f4"))
    with pytest.raises(tf.ModelError, match="size of the weights"):
        tf.convert.read_keras(path)


def test_files_that_are_no_whole_model_are_named(tmp_path):
    h5py.File(tmp_path / "weights.h5", "w").close()
    (tmp_path / "text.keras").write_text("hello")
    zipfile.ZipFile(tmp_path / "empty.keras", "w").close()
    causes = {"weights.h5": "only weights", "text.keras": "not a", "empty.keras": "metadata.json"}
    for name, cause in causes.items():
        with pytest.raises(tf.ModelError, match=f"{name}: .*{cause}"):
            tf.convert.read_keras(tmp_path / name)
