import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import safetensors.numpy
from support import assert_close

import pytfjs as tf


def test_help_loads_no_backend_model_code_or_extra():
    code = "import sys, pytfjs.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"llvmlite", "PIL", "rich", "onnx", "ray", "pytfjs.layers"} & set(loaded)


@pytest.mark.parametrize("command", ["", "predict", "inspect", "bench", "convert", "backends"])
def test_help_has_examples(pytfjs, command):
    assert f"  pytfjs {command}" in pytfjs(f"{command} --help").stdout


@pytest.mark.parametrize(
    "line", ["predict absent seven.png", "inspect absent", "bench absent", "convert absent.h5 out"]
)
def test_a_missing_model_is_named_without_a_traceback(pytfjs, line):
    assert pytfjs(line, status=1).stderr.startswith("Error: absent")


def test_a_warning_is_one_plain_line(pytfjs):
    tf.sequential([tf.layers.dense(units=1, input_shape=[1])]).save("other")
    (line,) = pytfjs("convert other digits").stderr.splitlines()
    assert line.startswith(f"{Path('digits/metadata.json')} described the model")


def test_inspect_gives_the_facts_as_text_and_as_json(pytfjs):
    pytfjs("convert digits small --quantize uint8")
    report = json.loads(pytfjs("inspect small --json").stdout)
    assert report["inputs"][0]["shape"] == [None, 28, 28, 1]
    assert report["parameters"] == tf.load_model("digits").count_params()
    assert report["quantization"] == ["uint8"]
    assert report["ops"]["Conv2D"] == 2
    assert "float32 [?, 28, 28, 1]" in pytfjs("inspect digits").stdout


def test_inspect_names_what_is_unsupported_and_keeps_it_text():
    nodes = [{"name": "x", "op": "Placeholder"}, {"name": "y", "op": "<b>\x1b", "input": ["x"]}]
    report = tf.models.inspect(tf.io.ModelArtifacts(topology={"node": nodes}))
    assert report.unsupported == ["<b>\x1b"]
    assert "\x1b" not in str(report)
    assert "&lt;b&gt;" in report._repr_html_()
    assert "<b>" not in report._repr_html_()


def test_inspect_names_an_unknown_layer(pytfjs):
    path = Path("digits/model.json")
    path.write_text(path.read_text().replace('"Flatten"', '"Squash"'))
    assert tf.models.inspect("digits").unsupported == ["layer 'Squash'"]


def test_bench_gives_latency_throughput_and_kernels(pytfjs):
    figures = json.loads(pytfjs("bench digits --seconds 0 --json").stdout)
    assert figures["runs"] == 3
    assert any("Conv2D" in kernel["name"] for kernel in figures["kernels"])
    assert "examples a second" in pytfjs("bench digits --seconds 0 --kernels 1").stdout


def test_bench_asks_for_free_sizes(pytfjs, save_echo):
    save_echo([None, None])
    assert "--shape" in pytfjs("bench echo", status=1).stderr
    assert "x [2, 5]" in pytfjs("bench echo --shape x=2,5 --seconds 0").stdout


def test_backends_says_why_one_is_missing(pytfjs, monkeypatch):
    def refuse():
        raise tf.BackendError("plug it in")

    monkeypatch.setattr("pytfjs.backends.FACTORIES", {"cpu": None, "toaster": refuse})
    monkeypatch.setattr(tf, "backend_names", lambda: ["cpu", "toaster"])
    lines = [line.split(maxsplit=2) for line in pytfjs("backends").stdout.splitlines()]
    assert lines[0][:2] == ["cpu", "works"]
    assert lines[1] == ["toaster", "missing", "plug it in"]


def test_convert_reshards_and_keeps_the_labels(pytfjs):
    pytfjs("convert digits parts --shard-size 0.02")
    assert len(list(Path("parts").glob("*.bin"))) > 1
    assert tf.load_pipeline("parts")("seven.png") == tf.load_pipeline("digits")("seven.png")


def test_convert_does_not_quantise_in_place(pytfjs):
    assert "lose" in pytfjs("convert digits digits --quantize uint8", status=2).stderr
    zipped = Path(shutil.make_archive("wrapped", "zip", ".", "digits")).name
    assert "lose" in pytfjs(f"convert {zipped} {zipped} --quantize uint8", status=2).stderr


def test_convert_writes_safetensors(pytfjs):
    pytfjs("convert digits weights.safetensors")
    saved = safetensors.numpy.load_file("weights.safetensors")
    weights = tf.io.load_weights("digits")
    assert saved.keys() == weights.keys()
    for name, weight in weights.items():
        assert_close(saved[name], weight, rtol=0, atol=0)
