import json
import shutil

import numpy as np
import pytest

import pytfjs as tf


def test_tfjs_decodes_the_weights_that_we_save(in_tfjs, tmp_path):
    weights = {
        "flags": np.array([True, False, True]),
        "text": np.array(["é".encode(), b""], object),
        "kernel": np.random.default_rng(0).standard_normal([9, 7], np.float32),
        "steps": np.array(16777217, np.int32),
    }
    artifacts = tf.io.ModelArtifacts(topology={"node": []}, weights=weights)
    for quantize in (None, "float16", "uint16", "uint8"):
        tf.io.write_artifacts(artifacts, tmp_path / str(quantize), quantize=quantize, shard_size=33)
    theirs = in_tfjs("weights", tmp_path)
    assert len(theirs) == 4
    for name, values in theirs.items():
        assert values == {key: w.array() for key, w in tf.io.load_weights(tmp_path / name).items()}


def test_a_teachable_machine_export_gives_the_scores_of_tfjs(in_tfjs, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, [16, 25, 3])
    export = tmp_path / "export"
    export.mkdir()
    (export / "pixels.json").write_text(json.dumps(pixels[:, 4:20].tolist()))
    expected = in_tfjs("teachable", export)
    pipeline = tf.load_pipeline(shutil.make_archive(tmp_path / "download", "zip", export))
    assert pipeline(tf.io.encode_png(pixels)) == pytest.approx(expected, rel=1e-4)
