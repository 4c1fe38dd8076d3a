"""`pytfjs predict`: from files to a table."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray
from PIL import Image

import pytfjs as tf
from pytfjs.cli.messages import explain, mistakes, printable


def predict_files(
    source: str, files: Sequence[Path], top_k: int, value_range: tuple[float, float] | None
) -> None:
    model = tf.load_model(source)
    if len(model.inputs) != 1:
        raise ValueError(f"{source} has {len(model.inputs)} inputs, and a file gives only one")
    side_file = (Path(source) if Path(source).is_dir() else Path(source).parent) / "metadata.json"
    metadata = json.loads(side_file.read_bytes()) if side_file.is_file() else {}
    failed = False
    for file in files:
        try:
            if file.suffix.lower() == ".npy":
                x = np.load(file)
                x = x[None] if x.ndim + 1 == len(model.inputs[0].shape or ()) else x
            else:
                x = _read_picture(file, model.inputs[0], value_range or metadata.get("valueRange"))
            result = model.predict(x)
        except (*mistakes(), EOFError) as error:
            click.echo(f"{printable(str(file))}: {explain(error)}", err=True)
            failed = True
            continue
        tensors = list(result.values()) if isinstance(result, dict) else result
        for tensor in [tensors] if isinstance(tensors, tf.Tensor) else tensors:
            for line in _describe(tensor.numpy(), metadata.get("labels", ()), top_k):
                click.echo(printable(f"{file}  {line}"))
    if failed:
        raise SystemExit(1)


def _read_picture(file: Path, port: Any, value_range: Sequence[float] | None) -> NDArray[Any]:
    if len(port.shape or ()) != 4 or port.shape[3] not in (1, 3, 4):
        raise ValueError(f"input {port.name!r} of shape {port.shape} takes no picture")
    if value_range is None and port.dtype == "float32":
        raise ValueError("the model does not say what range it wants pixels in: give --range")
    _, height, width, channels = port.shape
    pixels = tf.io.decode_image(file, channels, expand_animations=False).numpy().astype(np.uint8)
    picture = Image.fromarray(pixels[..., 0] if channels == 1 else pixels)
    picture = picture.resize((width or picture.width, height or picture.height))
    low, high = value_range or (0, 255)
    x = low + np.atleast_3d(picture) * ((high - low) / 255)
    return np.asarray(x[None], port.dtype)


def _describe(output: NDArray[Any], labels: Sequence[str], top_k: int) -> list[str]:
    if output.ndim != 2 or output.dtype != np.float32:
        return [f"{output.dtype}{list(output.shape)}  {output.ravel()[:6]}"]
    names = labels if len(labels) == output.shape[1] else range(output.shape[1])
    return [
        "  ".join(f"{names[i]} {scores[i]:.4f}" for i in np.argsort(-scores)[:top_k])
        for scores in output
    ]
