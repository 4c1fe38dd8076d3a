import io
import json
import os
import struct
import zipfile

import pytest

import pytfjs as tf

SPECS = [{"name": "w", "shape": [2], "dtype": "float32"}]
CONTENT = struct.pack("<2f", 1, 2)
MANIFEST = [{"paths": ["./weights.bin"], "weights": SPECS}]
DOCUMENT = {"modelTopology": {"node": []}, "weightsManifest": MANIFEST}
FILES = {"model.json": json.dumps(DOCUMENT), "weights.bin": CONTENT}


def weight_of(source):
    return tf.io.load_weights(source)["w"].array()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def manifest(*groups):
    return [
        {"paths": paths, "weights": [{**SPECS[0], "name": name} for name in names]}
        for paths, names in groups
    ]


@pytest.mark.parametrize("place", ["model.json", "My Net.JSON", "unpacked/net.json"])
def test_a_folder_gives_the_one_model_in_it(write_model, tmp_path, place):
    write_model(SPECS, CONTENT, (tmp_path / place).parent, (tmp_path / place).name)
    (tmp_path / "package.json").write_text("{}")
    assert weight_of(tmp_path) == weight_of(f"file://{tmp_path / place}") == [1, 2]


def test_a_folder_with_no_model_or_several_says_so(write_model, tmp_path):
    with pytest.raises(tf.ModelError, match=r"holds no model\.json"):
        tf.load_model(tmp_path)
    for name in ("a.json", "b.json"):
        write_model(SPECS, CONTENT, name=name)
    with pytest.raises(tf.ModelError, match=r"several models.*a\.json.*b\.json"):
        tf.load_model(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_from_a_windows_editor_loads(encoding):
    text = json.dumps(DOCUMENT, indent=1).replace("\n", "\r\n")
    assert weight_of({**FILES, "model.json": text.encode(encoding)}) == [1, 2]


@pytest.mark.parametrize("prefix", ["", "my model/", "a\\b\\"])
def test_a_zip_loads_whoever_made_it(tmp_path, prefix):
    files = {"__MACOSX/._net.json": '"modelTopology"', prefix + "metadata.json": "{}"}
    files |= {prefix + "net.json": FILES["model.json"], prefix + "weights.bin": CONTENT}
    (tmp_path / "download").write_bytes(zipped(files))
    assert weight_of(tmp_path / "download") == [1, 2]
    assert tf.io.read_artifacts(tmp_path / "download").side_files == {"metadata.json": b"{}"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped(FILES)[:-30], "zip cannot be read"),
        (zipped(FILES, zipfile.ZIP_STORED).replace(CONTENT, bytes(8)), "CRC"),
        (zipped(FILES, zipfile.ZIP_BZIP2), "unpack it first"),
        (zipped({"model.json": FILES["model.json"]}), r"weights\.bin: No such file"),
        (zipped({"keras_model.h5": "", "labels.txt": ""}), "export the model for TensorFlow.js"),
    ],
    ids=["cut off", "damaged", "bzip2", "no shard", "another export"],
)
def test_a_faulty_zip_is_refused(content, cause):
    with pytest.raises(tf.ModelError, match=cause):
        tf.load_model(content)


def test_a_zip_bomb_is_refused():
    with pytest.raises(tf.ModelError, match="zip_ratio"):
        tf.load_model(zipped({"model.json": b" " * (65 << 20)}))


def test_memory_loads_in_every_form():
    sources = [
        FILES,
        {"model.json": DOCUMENT, "weights.bin": bytearray(CONTENT)},
        zipped(FILES),
        io.BytesIO(zipped(FILES)),
        tf.io.from_memory({"node": []}, SPECS, CONTENT),
        tf.io.from_memory(DOCUMENT, weight_data=[CONTENT[:3], CONTENT[3:]]),
        tf.io.from_memory({"modelTopology": {}, "weightSpecs": SPECS, "weightData": CONTENT}),
    ]
    assert [weight_of(source) for source in sources] == [[1, 2]] * len(sources)


def test_a_bare_manifest_gives_the_named_weights():
    files = {"m.json": manifest((["a"], "vw")), "a": bytes(8) + CONTENT}
    assert list(tf.io.load_weights(files, weight_names=["w"])) == ["w"]
    with pytest.raises(tf.ModelError, match=r"no weights named \['x'\]"):
        tf.io.load_weights(files, weight_names=["x"])


def test_a_group_starts_at_its_own_shard():
    groups = manifest((["a"], "v"), (["b"], "w"))
    assert weight_of({"m.json": groups, "a": bytes(11), "b": CONTENT}) == [1, 2]


def test_a_group_may_begin_in_the_shard_of_the_one_before():
    groups = manifest((["a"], "v"), (["b"], "w"))
    assert weight_of({"m.json": groups, "a": bytes(8) + CONTENT[:5], "b": CONTENT[5:]}) == [1, 2]


def test_shards_out_of_order_are_read_as_listed_with_a_warning(write_model):
    path = write_model(SPECS, {"g-shard2of2": CONTENT[:4], "g-shard1of2": CONTENT[4:]})
    with pytest.warns(UserWarning, match="lists 'g-shard2of2' before 'g-shard1of2'"):
        assert weight_of(path) == [1, 2]


@pytest.mark.parametrize(
    "path", ["../w", "a/../../w", "/w", "C:w", "..\\w", "%2e%2e/w", "file:///w", "w\0", "", 3]
)
def test_a_shard_outside_the_folder_is_refused(path):
    with pytest.raises(tf.ModelError, match=r"not within the model's folder|not the name of"):
        tf.load_model({"m.json": manifest(([path], "w"))})


def test_a_shard_listed_twice_is_refused():
    with pytest.raises(tf.ModelError, match="2 times"):
        tf.load_model({"m.json": manifest((["a", "./a?again"], "w")), "a": bytes(4)})


def test_a_hub_cache_of_links_loads(tmp_path):
    snapshot, blobs = tmp_path / "snapshots/main", tmp_path / "blobs"
    snapshot.mkdir(parents=True)
    blobs.mkdir()
    for digest, name, content in [
        ("1f", "model.json", FILES["model.json"].encode()),
        ("2e", "weights.bin", CONTENT),
    ]:
        (blobs / digest).write_bytes(content)
        (snapshot / name).symlink_to(f"../../blobs/{digest}")
    assert weight_of(snapshot) == [1, 2]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda shard: shard.symlink_to("../private"), "leads out of the model's folder"),
        (lambda shard: shard.symlink_to(shard), "symbolic links"),
        (lambda shard: os.mkfifo(shard), "not a regular file"),
    ],
)
def test_a_shard_must_be_a_file_of_the_model(write_model, tmp_path, make, cause):
    (tmp_path / "private").write_bytes(CONTENT)
    shard = write_model(SPECS, CONTENT, tmp_path / "model").with_name("weights.bin")
    shard.unlink()
    make(shard)
    with pytest.raises(tf.ModelError, match=cause):
        tf.load_model(tmp_path / "model")
