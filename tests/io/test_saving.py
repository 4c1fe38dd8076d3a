import errno
import io
import json
import os
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import normal

import pytfjs as tf


def artifacts(seed=0, **more):
    weights = {"kernel": normal(8, 5, seed=seed), "bias": normal(5, seed=seed)}
    return tf.io.ModelArtifacts(topology={"node": []}, **{"weights": weights, **more})


def assert_same_weights(source, expected):
    actual = tf.io.read_artifacts(source)
    for kind in ("weights", "optimizer_weights"):
        assert list(getattr(actual, kind)) == list(getattr(expected, kind))
        for name, values in getattr(expected, kind).items():
            np.testing.assert_array_equal(getattr(actual, kind)[name], values, strict=True)


def listing(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_everything_comes_back_from_shards_of_the_asked_size(tmp_path):
    saved = artifacts(
        weights={
            "flags": np.array([True, False, True]),
            "text": np.array([b"a\0", b"", "é".encode()], object),
            "empty": np.zeros([0, 2], np.float32),
            "transposed": normal(3, 2).T,
            "complex": np.array(1 + 2j, np.complex64),
        },
        optimizer_weights={"iter": np.array(7, np.int32)},
        fields={"modelInitializer": {"node": []}, "userDefinedMetadata": {"signature": {}}},
        side_files={"metadata.json": b"{}", "model_meta.json": b"[]"},
    )
    path = tf.io.write_artifacts(saved, tmp_path / "a/b", shard_size=10, metadata={"n": np.int8(1)})
    assert_same_weights(path, saved)
    assert sorted(shard.stat().st_size for shard in path.parent.glob("*.bin")) == [5] + [10] * 5
    loaded = tf.io.read_artifacts(path)
    assert loaded.side_files == saved.side_files
    assert loaded.fields["format"] == "graph-model"
    assert loaded.fields["modelInitializer"] == {"node": []}
    assert loaded.fields["userDefinedMetadata"] == {"signature": {}, "n": 1}


@pytest.mark.parametrize("name", ["folder", "net.json", "net.zip", "v1.2"])
def test_a_path_of_any_kind_loads_again(tmp_path, name):
    tf.io.write_artifacts(artifacts(), f"file://{tmp_path / name}")
    assert_same_weights(tmp_path / name, artifacts())


def test_a_browsers_own_target_is_not_taken_for_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="downloads:// is not supported"):
        tf.io.write_artifacts(artifacts(), "downloads://my-model")


def test_a_zip_unpacks_to_files_that_a_web_server_may_read():
    with zipfile.ZipFile(tf.io.write_artifacts(artifacts(), io.BytesIO())) as archive:
        assert {entry.external_attr >> 16 & 0o777 for entry in archive.infolist()} == {0o644}


def test_memory_is_a_target_too():
    assert_same_weights(tf.io.write_artifacts(artifacts(), {}), artifacts())
    assert_same_weights(tf.io.write_artifacts(artifacts(), io.BytesIO()).getvalue(), artifacts())
    handler = tf.io.with_save_handler(lambda saved: [saved])
    (saved,) = tf.io.write_artifacts(artifacts(), handler)
    assert_same_weights(tf.io.from_memory(saved), artifacts())


@pytest.mark.parametrize(("dtype", "steps"), [("uint8", 255), ("uint16", 65535), ("float16", 2048)])
def test_quantisation_is_off_by_half_a_step_and_keeps_zero(dtype, steps):
    saved = artifacts()
    kernel = saved.weights["kernel"]
    kernel[0, 0] = 0
    loaded = tf.io.read_artifacts(tf.io.write_artifacts(saved, {}, quantize=dtype))
    assert loaded.weight_specs[0].quantization.dtype == dtype
    assert np.abs(loaded.weights["kernel"] - kernel).max() <= np.ptp(kernel) / steps * 0.51 + 1e-6
    assert loaded.weights["kernel"][0, 0] == 0


@pytest.mark.parametrize("dtype", ["uint8", "float16"])
def test_quantisation_spares_what_it_would_ruin(dtype):
    saved = artifacts(
        weights={
            "variance": np.float32([[[1e-9, 300.1]]]),
            "mask": np.float32([[0.1, -np.inf], [np.nan, 1]]),
            "huge": np.float32([[0.1, -3e38], [2, 1]]),
            "indices": np.int32([[1, 70001], [3, 4]]),
            "constant": np.full([2, 2], 3, np.float32),
        },
        optimizer_weights={"kernel/v": normal(4, 4)},
    )
    assert_same_weights(tf.io.write_artifacts(saved, {}, quantize=dtype), saved)


def test_saving_over_a_model_removes_its_shards_and_nothing_else(tmp_path, write_model):
    spec = {"name": "w", "shape": [2], "dtype": "float32"}
    write_model([spec], {"old.bin": bytes(4), "thesis.txt": b"mine"})
    (tmp_path / "other.bin").write_bytes(b"mine")
    tf.io.write_artifacts(artifacts(), tmp_path, shard_size=50)
    tf.io.write_artifacts(artifacts(seed=1), tmp_path)
    (shard,) = json.loads((tmp_path / "model.json").read_text())["weightsManifest"][0]["paths"]
    assert set(listing(tmp_path)) == {"model.json", shard, "other.bin", "thesis.txt"}


def test_saving_the_same_weights_again_keeps_their_shard(tmp_path):
    for _ in range(2):
        tf.io.write_artifacts(artifacts(), tmp_path)
    assert_same_weights(tmp_path, artifacts())


def test_saves_to_one_folder_at_once_leave_one_whole_model(tmp_path):
    def save_and_load(number):
        tf.io.read_artifacts(tf.io.write_artifacts(artifacts(seed=number % 2), tmp_path))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(save_and_load, range(60)))
    assert len(listing(tmp_path)) == 2


def test_a_shard_that_another_model_uses_is_kept(tmp_path):
    path = tf.io.write_artifacts(artifacts(), tmp_path)
    (tmp_path / "backup.json").write_bytes(path.read_bytes())
    tf.io.write_artifacts(artifacts(seed=1), tmp_path)
    assert_same_weights(tmp_path / "backup.json", artifacts())


@pytest.mark.parametrize(("name", "target"), [("app.json", "app.json"), ("metadata.json", "")])
def test_a_file_that_is_not_a_models_is_not_replaced(tmp_path, name, target):
    (tmp_path / name).write_text('{"mine": 1}')
    with pytest.raises(FileExistsError, match=name):
        tf.io.write_artifacts(artifacts(side_files={"metadata.json": b"{}"}), tmp_path / target)
    assert listing(tmp_path) == {name: b'{"mine": 1}'}


@pytest.mark.parametrize("name", ["model.json", "model.zip"])
def test_a_full_disk_leaves_the_folder_as_it_was(tmp_path, monkeypatch, name):
    tf.io.write_artifacts(artifacts(), tmp_path / name)
    before = listing(tmp_path)

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        tf.io.write_artifacts(artifacts(seed=1), tmp_path / name)
    assert listing(tmp_path) == before


def test_the_old_model_is_whole_until_the_new_one_is(tmp_path, monkeypatch):
    tf.io.write_artifacts(artifacts(), tmp_path, shard_size=50)
    replace, renamed = os.replace, []

    def checked_replace(source, target):
        assert_same_weights(tmp_path, artifacts())
        renamed.append(target.name)
        replace(source, target)

    monkeypatch.setattr(os, "replace", checked_replace)
    tf.io.write_artifacts(artifacts(seed=1), tmp_path, shard_size=50)
    assert renamed[4:] == ["model.json"]
    assert_same_weights(tmp_path, artifacts(seed=1))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"quantize": "int4"}, "quantize must be"),
        ({"shard_size": 0}, "shard_size must be"),
        ({"metadata": {"loss": float("nan")}}, "a browser could not read"),
        ({"metadata": {"set": {1}}}, "JSON cannot hold"),
    ],
)
def test_a_bad_option_is_named_and_writes_nothing(tmp_path, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        tf.io.write_artifacts(artifacts(), tmp_path, **options)
    assert listing(tmp_path) == {}


def test_labels_outlive_training_but_are_set_aside_for_another_network(tmp_path):
    tf.io.write_artifacts(artifacts(), tmp_path)
    (tmp_path / "metadata.json").write_bytes(labels := b'{"labels": ["cat"]}')
    tf.io.write_artifacts(artifacts(seed=1), tmp_path)
    assert tf.io.read_artifacts(tmp_path).side_files == {"metadata.json": labels}
    with pytest.warns(UserWarning, match="described the model that was saved over"):
        tf.io.write_artifacts(artifacts(weights={"kernel": normal(3, 5)}), tmp_path)
    assert tf.io.read_artifacts(tmp_path).side_files == {}
    assert [path.read_bytes() for path in tmp_path.glob("metadata.json.*.old")] == [labels]


def test_a_load_that_a_save_overtakes_gives_the_new_model(tmp_path, monkeypatch):
    tf.io.write_artifacts(artifacts(), tmp_path)

    def parse_then_save(content):
        monkeypatch.undo()
        tf.io.write_artifacts(artifacts(seed=1), tmp_path)
        return json.loads(content)

    monkeypatch.setattr(json, "loads", parse_then_save)
    assert_same_weights(tmp_path, artifacts(seed=1))
