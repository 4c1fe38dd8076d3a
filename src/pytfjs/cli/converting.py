"""`pytfjs convert`."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

import pytfjs as tf
from pytfjs.io.printing import printable

_KERAS = (".keras", ".h5", ".hdf5")
_OTHER_FORMATS = (*_KERAS, ".tflite", ".pb", ".pt", ".pth", ".npz", ".mlmodel")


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
        raise click.UsageError(
            "quantising in place would lose the exact weights: name another TARGET"
        )
    if suffix == ".onnx":
        error = tf.convert.to_onnx(artifacts, target, shapes=shapes, constants=constants)
        done = f"{target}; under ONNX Runtime it gives the same outputs, to {error:.0e}"
    elif suffix == ".safetensors":
        tf.convert.to_safetensors(artifacts, target)
        done = str(target)
    elif is_keras:
        done = str(tf.convert.to_tfjs(artifacts, target, **options))
    else:
        done = str(tf.io.write_artifacts(artifacts, target, **options))
    click.echo(printable(f"wrote {done}"))


def _is_in_place(source: Path, target: Path) -> bool:
    written = target / "model.json" if target.is_dir() else target
    # A zip is among the parents of the model in it.
    holders = filter(Path.exists, [source, *source.parents])
    return written.exists() and any(map(written.samefile, holders))
