"""Models and weights in the formats of other runtimes."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pytfjs.io import read_artifacts
from pytfjs.io.folders import local_path
from pytfjs.io.replacing import replace_file
from pytfjs.models.loading import load_model


def to_onnx(
    model: Any,
    path: str | os.PathLike[str],
    *,
    shapes: Mapping[str | int, Sequence[int | None]] | None = None,
    constants: Mapping[str, Any] | None = None,
) -> float:
    """Write a model, or what `tf.load_model` takes, as ONNX. Needs the extra `[onnx]`.

    Free sizes stay free, unless `shapes` fixes them, by an input's name or position. `constants`
    builds in the values of inputs. Nothing is written unless ONNX Runtime gives the model's own
    outputs for made-up inputs; the result is how far off it is, relative to their largest values.
    """
    from pytfjs.convert.onnx_export.exporting import export

    loaded = model if hasattr(model, "predict") else load_model(model)
    content, error = export(loaded, shapes or {}, constants or {})
    replace_file(local_path(path), lambda stream: stream.write(content))
    return error


def to_safetensors(model: Any, path: str | os.PathLike[str]) -> None:
    """Write the weights of a model, or of what `tf.load_model` takes, by name and unquantised.

    Needs the extra `[safetensors]`.
    """
    import safetensors.numpy

    weights = model.weights if hasattr(model, "predict") else read_artifacts(model).weights
    pairs = weights.items() if isinstance(weights, Mapping) else model.named_weights()
    arrays = {name: np.asarray(values, order="C") for name, values in pairs}
    if texts := [name for name, values in arrays.items() if values.dtype == object]:
        raise ValueError(f"safetensors cannot hold strings, such as the weight {texts[0]!r}")
    replace_file(local_path(path), lambda stream: stream.write(safetensors.numpy.save(arrays)))
