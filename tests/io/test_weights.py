import struct

import numpy as np
import pytest

import pytfjs as tf


def spec(name="w", shape=(2,), dtype="float32", **more):
    return {"name": name, "shape": shape, "dtype": dtype, **more}


def values_of(path):
    return {name: weight.array() for name, weight in tf.io.load_weights(path).items()}


def test_every_dtype_is_read_from_unaligned_offsets(write_model):
    specs = [
        spec("flags", [3], "bool"),
        spec("text", [2], "string"),
        spec("real", [1, 2]),
        spec("empty", [0, 3]),
        spec("whole", [], "int32"),
        spec("complex", [1], "complex64"),
    ]
    content = b"\0\1\7" + b"\2\0\0\0hi\0\0\0\0" + struct.pack("<2fi2f", 0.5, -2, 16777217, 1, 2)
    assert list(values_of(write_model(specs, content)).items()) == [
        ("flags", [False, True, True]),
        ("text", ["hi", ""]),
        ("real", [[0.5, -2]]),
        ("empty", []),
        ("whole", 16777217),
        ("complex", [1 + 2j]),
    ]


def test_a_weight_may_span_shards_and_extra_bytes_are_ignored(write_model):
    content = struct.pack("<2f", 1, 2)
    shards = {"./a": content[:3], "empty": b"", "sub/b": content[3:] + b"extra"}
    assert values_of(write_model([spec()], shards)) == {"w": [1, 2]}


@pytest.mark.parametrize(
    ("dtype", "quantization", "content", "expected"),
    [
        ("float32", {"dtype": "uint8", "scale": 0.5, "min": -1}, b"\0\xff", [-1, 126.5]),
        ("float32", {"dtype": "uint16", "scale": 2, "min": 1}, b"\1\0\0\1", [3, 513]),
        ("float32", {"dtype": "float16"}, struct.pack("<2e", 1.5, -np.inf), [1.5, -np.inf]),
        ("int32", {"dtype": "uint8", "scale": 1, "min": -1.5}, b"\0\4", [-1, 3]),
    ],
)
def test_quantised_weights_are_expanded(write_model, dtype, quantization, content, expected):
    path = write_model([spec(dtype=dtype, quantization=quantization)], content)
    assert values_of(path) == {"w": expected}


def test_a_large_quantised_weight_is_expanded_whole(write_model):
    stored = np.arange(100_001).astype(np.uint8)
    quantization = {"dtype": "uint8", "scale": 0.1, "min": -3.0}
    path = write_model([spec(shape=stored.shape, quantization=quantization)], stored.tobytes())
    assert np.array_equal(tf.io.load_weights(path)["w"], np.float32(stored * 0.1 - 3.0))


def test_optimizer_weights_and_other_fields_are_kept_apart(write_model):
    specs = [spec(), spec("iter", [], "int32", group="optimizer")]
    artifacts = tf.io.read_artifacts(write_model(specs, struct.pack("<2fi", 1, 2, 3), format="x"))
    assert list(artifacts.weights) == ["w"]
    assert artifacts.optimizer_weights == {"iter": 3}
    assert artifacts.fields == {"format": "x"}


def test_a_name_may_repeat_only_with_the_same_values(write_model):
    specs = [spec(shape=[]), spec(shape=[])]
    assert values_of(write_model(specs, struct.pack("<2f", 1, 1))) == {"w": 1}
    with pytest.raises(tf.ModelError, match="two different weights are named 'w'"):
        values_of(write_model(specs, struct.pack("<2f", 1, 2)))


def test_a_short_shard_is_named_with_both_byte_counts(write_model):
    path = write_model([spec(shape=[6])], {"a": bytes(8), "b": bytes(5), "c": bytes(8)})
    with pytest.raises(tf.ModelError, match=r"b: too short.* need 24 bytes.* hold 21"):
        tf.load_model(path)


def test_a_missing_shard_is_named(write_model, tmp_path):
    path = write_model([spec()], bytes(8))
    (tmp_path / "weights.bin").unlink()
    with pytest.raises(tf.ModelError, match=r"weights\.bin: No such file"):
        tf.load_model(path)


def test_a_git_lfs_pointer_is_recognised(write_model):
    path = write_model([spec(shape=[100])], b"version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(tf.ModelError, match="git lfs pull"):
        tf.load_model(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not valid JSON"),
        (b'{"modelTopology": {', "not valid JSON"),
        (b"\xff\xff\xff", "not valid JSON"),
        (b"<!DOCTYPE html>", "web page"),
        (b'{"name": "a package"}', "not a TF.js model"),
        (b'{"modelTopology": 3}', "modelTopology must be an object"),
        (b'{"weightsManifest": {}}', "weightsManifest must be a list"),
        (b'{"weightsManifest": [{"paths": "a"}]}', "a list of paths"),
        (b'{"weightsManifest": []}', "tf.io.load_weights"),
        (b"[" * 300 + b"]" * 300, "json_depth"),
        pytest.param(b"[" * 200_000, "nested too deeply", id="endless nesting"),
    ],
)
def test_a_malformed_file_is_named_with_the_cause(tmp_path, content, cause):
    (tmp_path / "model.json").write_bytes(content)
    with pytest.raises(tf.ModelError, match=rf"model\.json: .*{cause}"):
        tf.load_model(tmp_path / "model.json")


@pytest.mark.parametrize(
    ("weight", "cause"),
    [
        (spec(shape=[-1]), "impossible shape"),
        (spec(shape=[1.5]), "impossible shape"),
        (spec(shape=[0, 2**40]), "impossible shape"),
        (spec(shape=[2**20, 2**20]), "impossible shape"),
        (spec(shape=[2**30]), "too short"),
        (spec(dtype="float16"), "dtype 'float16'"),
        (spec(shape=[1], dtype="string"), "too short"),
        (spec(quantization={"dtype": "uint8"}), "scale and min"),
        (spec(quantization={"dtype": "uint8", "scale": 1e300, "min": 0}), "overflows float32"),
        (spec(dtype="int32", quantization={"dtype": "float16"}), "cannot have the quantization"),
        ({"shape": [1]}, "needs a name"),
    ],
)
def test_an_impossible_weight_is_refused(write_model, weight, cause):
    with pytest.raises(tf.ModelError, match=cause):
        tf.load_model(write_model([weight], b"\xff" * 8))


def test_a_limit_says_how_to_raise_it(write_model, monkeypatch):
    monkeypatch.setattr(tf.io.limits, "weight_bytes", 7)
    with pytest.raises(tf.ModelError, match=r"raise tf\.io\.limits\.weight_bytes"):
        tf.load_model(write_model([spec()], bytes(8)))


def test_the_converters_unsigned_constants_become_int32(write_model):
    weight = tf.io.load_weights(write_model([spec(dtype="uint8")], b"\1\xff"))["w"]
    assert (weight.dtype, weight.array()) == ("int32", [1, 255])
