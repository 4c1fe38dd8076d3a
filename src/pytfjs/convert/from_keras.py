"""Keras's own files, read without Keras or TensorFlow."""

from __future__ import annotations

import io
import os
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np

from pytfjs.core.dtypes import NUMPY_DTYPES, HostArray, as_dtype
from pytfjs.core.errors import ModelError
from pytfjs.io import ModelArtifacts, Target, limits
from pytfjs.io.files import parse_json
from pytfjs.models.loading import load_model

_MALFORMED = (
    OSError,
    RuntimeError,
    KeyError,
    AttributeError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
)


def read_keras(path: str | os.PathLike[str]) -> ModelArtifacts:
    """Read a .keras or .h5 file into what `tf.load_model` takes. Needs the extra `[keras]`.

    No code in the file is run: `tf.load_model` refuses a Lambda layer unless it is given a function
    for it in `custom_objects`.
    """
    name = os.fspath(path)
    with Path(path).open("rb") as file:
        try:
            read = _read_archive if zipfile.is_zipfile(file) else _read_legacy
            version, config, weights = read(file, name)
        except ModelError:
            raise
        except _MALFORMED as error:
            raise ModelError(f"{name}: not a whole Keras model: {error}") from error
    return ModelArtifacts(name, {"keras_version": version, "model_config": config}, weights)


def to_tfjs(model: Any, target: Target, **options: Any) -> Any:
    """Save a layers model, or what `tf.load_model` takes, in a form that TF.js loads.

    That is a layers model if TF.js has the layers, and otherwise, with a warning, a graph model.
    `target`, the options and the result are those of `tf.io.write_artifacts`.
    """
    from pytfjs.graph_model.saving import save_graph_model
    from pytfjs.layers.portable import NotInTfjs

    loaded = model if hasattr(model, "predict") else load_model(model)
    try:
        return loaded.save(target, **options)
    except NotInTfjs as error:
        reasons = "; ".join(error.reasons)
    saved = save_graph_model(loaded, target, **options)
    advice = "so this is a graph model: load it with tf.loadGraphModel"
    warnings.warn(f"TF.js's layers cannot express it ({reasons}), {advice}", stacklevel=2)
    return saved


def _read_archive(file: IO[bytes], name: str) -> tuple[Any, Any, dict[str, HostArray]]:
    import h5py

    with zipfile.ZipFile(file) as archive:

        def member(path: str, limit: str) -> bytes:
            limits.check(limit, archive.getinfo(path).file_size, f"{name}: the size of {path}")
            return archive.read(path)

        metadata, config = (
            parse_json(member(path, "json_bytes"), f"{path} in {name}")
            for path in ("metadata.json", "config.json")
        )
        content = io.BytesIO(member("model.weights.h5", "weight_bytes"))
    with h5py.File(content) as store:
        datasets = {
            path: item
            for path, item in _contents(store).items()
            if isinstance(item, h5py.Dataset) and not path.startswith(("optimizer/", "metrics/"))
        }
        return metadata["keras_version"], config, _values(datasets, name)


def _read_legacy(file: IO[bytes], name: str) -> tuple[Any, Any, dict[str, HostArray]]:
    import h5py

    with h5py.File(file) as store:
        if "model_config" not in store.attrs:
            raise ModelError(f"{name}: holds only weights; write the whole model with model.save")
        config = parse_json(_text(store.attrs["model_config"]).encode(), name)
        items, datasets = _contents(store), {}
        for layer in _listed(items["model_weights"].attrs, "layer_names"):
            group = f"model_weights/{layer}"
            for weight in _listed(items[group].attrs, "weight_names"):
                scope = "" if f"/{layer}/" in f"/{weight}" else f"{layer}/"
                datasets[scope + weight.removesuffix(":0")] = items[f"{group}/{weight}"]
        return _text(store.attrs.get("keras_version", "")), config, _values(datasets, name)


def _listed(attrs: Any, key: str) -> list[str]:
    """Keras spreads a long list over numbered attributes, since each holds at most 64 KiB."""
    keys = [key] if key in attrs else [f"{key}{n}" for n in range(len(attrs))]
    return [_text(item) for part in keys if part in attrs for item in attrs[part]]


def _text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def _contents(store: Any) -> dict[str, Any]:
    """Groups and datasets by path. Unlike indexing, visiting follows no link to another file."""
    found: dict[str, Any] = {}
    store.visititems(found.__setitem__)
    return found


def _values(datasets: dict[str, Any], name: str) -> dict[str, HostArray]:
    total = sum((d.size or 0) * max(d.dtype.itemsize, 4) for d in datasets.values())
    limits.check("weight_bytes", total, f"{name}: the size of the weights")
    values = {}
    for path, dataset in datasets.items():
        if dataset.external or dataset.is_virtual:
            raise ModelError(f"{name}: the weight {path!r} points to another file")
        array = np.asarray(dataset[()])
        if _text(dataset.attrs.get("dtype", "")) == "bfloat16":
            array = (array.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
        if array.dtype.kind not in "biuf":
            raise ModelError(f"{name}: the weight {path!r} holds {array.dtype}, not numbers")
        values[path] = array.astype(NUMPY_DTYPES[as_dtype(array.dtype)], order="C", copy=False)
    return values
