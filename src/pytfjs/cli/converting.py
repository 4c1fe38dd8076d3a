"""`pytfjs convert`."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

import pytfjs as tf
from pytfjs.cli.messages import printable

_KERAS = (".keras", ".h5", ".hdf5")
_OTHER_FORMATS = (*_KERAS, ".tflite", ".pb", ".pt", ".pth", ".npz", ".mlmodel")
# What the library's advice is called on the command line.
_OPTION_FOR = {
    "in place of None": "with --shape NAME=?,256,256,3",
    "give its shape": "give --shape NAME=1,256,256,3, or --constant NAME=VALUE",
    "as a constant": "with --constant NAME=VALUE",
}


def convert_model(
    source: str,
    target: Path,
    quantize: str | None,
    shard_size: float | None,
    shapes: Mapping[Any, Any],
    constants: Mapping[str, Any],
) -> None:
    suffix = "" if target.is_dir() else target.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise click.UsageError("TARGET must be .onnx, .safetensors, or a folder or .zip for TF.js")
    if suffix != ".onnx" and (shapes or constants):
        raise click.UsageError("--shape and --constant apply only to ONNX")
    if suffix in (".onnx", ".safetensors") and (quantize or shard_size):
        raise click.UsageError("--quantize and --shard-size apply only to TF.js models")
    options: dict[str, Any] = {"quantize": quantize}
    if shard_size is not None:
        options["shard_size"] = round(shard_size * 2**20)
    is_keras = Path(source).suffix.lower() in _KERAS
    artifacts = tf.convert.read_keras(source) if is_keras else tf.io.read_artifacts(source)
    if quantize and _is_in_place(Path(artifacts.name), target):
        raise click.UsageError("quantising in place would lose the exact weights: name another")
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always", UserWarning)
        if suffix == ".onnx":
            error = _to_onnx(artifacts, target, shapes=shapes, constants=constants)
            done = f"{target}; under ONNX Runtime it gives the same outputs, to {error:.0e}"
        elif suffix == ".safetensors":
            tf.convert.to_safetensors(artifacts, target)
            done = str(target)
        elif is_keras:
            done = str(tf.convert.to_tfjs(artifacts, target, **options))
        else:
            done = str(tf.io.write_artifacts(artifacts, target, **options))
    for note in notes:
        click.echo(printable(str(note.message)), err=True)
    click.echo(printable(f"wrote {done}"))


def _to_onnx(artifacts: tf.io.ModelArtifacts, target: Path, **options: Any) -> float:
    try:
        return tf.convert.to_onnx(artifacts, target, **options)
    except ValueError as error:
        for advice, option in _OPTION_FOR.items():
            if advice in str(error):
                raise ValueError(str(error).replace(advice, option)) from error
        raise


def _is_in_place(source: Path, target: Path) -> bool:
    written = target / "model.json" if target.is_dir() else target
    return written.exists() and any(
        p.exists() and written.samefile(p) for p in (source, source.parent)
    )
