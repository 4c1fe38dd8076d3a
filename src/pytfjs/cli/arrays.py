"""Arrays: from NumPy files, to a model's inputs, and from its outputs."""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

import pytfjs as tf
from pytfjs.cli.outcomes import Array


def load_arrays(path: str, names: Sequence[str]) -> list[Array]:
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            if len(names) > 1:
                raise TypeError(f"the model has the inputs {names}: give them in an .npz file")
            return [np.asarray(loaded)]
        with loaded:
            keys = loaded.files if len(loaded.files) == len(names) == 1 else names
            if not set(keys) <= set(loaded.files):
                raise TypeError(f"it holds {loaded.files}, and the model's inputs are {names}")
            return [np.asarray(loaded[key]) for key in keys]
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        # NumPy takes whatever it does not recognise for a pickle, and advises loading it so.
        cause = "pickles are never loaded" if "pickle" in str(error).lower() else error
        raise ValueError(f"not a whole NumPy file of numbers or text ({cause})") from None


def check_shape(x: Array, port: Any, is_single: bool) -> None:
    if not port.shape:
        return
    sizes = zip(x.shape[1:], port.shape[1:], strict=False)
    if x.ndim != len(port.shape) or any(wanted not in (None, size) for size, wanted in sizes):
        given = list(x.shape[is_single:])
        raise ValueError(f"input {port.name!r} needs shape {list(port.shape)}, got {given}")


def as_input(x: Array, port: Any) -> Array:
    is_text = x.dtype.kind in "OSUT"
    if is_text != (port.dtype == "string") or (x.dtype.kind == "c") != (port.dtype == "complex64"):
        raise ValueError(f"input {port.name!r} needs {port.dtype} values, got {x.dtype}")
    with np.errstate(invalid="ignore", over="ignore"):
        converted = x.astype(object if is_text else port.dtype or np.float32, copy=False)
    if converted.dtype.kind in "ib" and not np.array_equal(converted, x):
        raise ValueError(f"input {port.name!r} needs {port.dtype} values, and not all of these are")
    return converted


def named_outputs(model: Any, result: Any) -> dict[str, Array]:
    """What `predict` gave, be it a tensor, a list or a dict."""
    if not isinstance(result, dict):
        tensors = [result] if isinstance(result, tf.Tensor) else result
        result = dict(zip((port.name for port in model.outputs), tensors, strict=True))
    return {name: tensor.numpy() for name, tensor in result.items()}
