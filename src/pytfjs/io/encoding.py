"""From arrays to the bytes of shards."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from pytfjs.core.dtypes import DTYPE_OF_NUMPY, HostArray
from pytfjs.engine.convert import as_tensor
from pytfjs.io.manifest import STRING_LENGTH, Quantization, WeightSpec


def encode(
    name: str, weight: Any, group: str | None = None, quantize: str | None = None
) -> tuple[WeightSpec, memoryview]:
    is_ready = isinstance(weight, np.ndarray) and weight.dtype in DTYPE_OF_NUMPY
    values = weight if is_ready and weight.dtype != object else np.asarray(as_tensor(weight))
    dtype, quantization, stored = DTYPE_OF_NUMPY[values.dtype], None, values.ravel()
    if dtype == "string":
        pieces = (len(text).to_bytes(STRING_LENGTH.itemsize, "little") + text for text in stored)
        stored = np.frombuffer(b"".join(pieces), np.uint8)
    elif quantize and _tolerates(values, quantize):
        quantization, stored = _quantized(stored, quantize)
    return WeightSpec(name, values.shape, dtype, quantization, group), stored.view(np.uint8).data


def _tolerates(values: HostArray, quantize: str) -> bool:
    # Biases, variances and epsilons take little room, and rounding them can ruin a model.
    if values.dtype != np.float32 or sum(size > 1 for size in values.shape) < 2 or not values.size:
        return False
    largest = np.finfo(np.float16).max if quantize == "float16" else 1e30
    return bool(-largest <= values.min() and values.max() <= largest)


def _quantized(values: HostArray, dtype: str) -> tuple[Quantization, HostArray]:
    if dtype == "float16":
        return Quantization(dtype), values.astype(np.float16)
    low, high, steps = float(values.min()), float(values.max()), np.iinfo(dtype).max
    scale = (high - low) / steps or 1.0
    if low < 0 <= high:
        # Zero stays exact, so that pruned weights stay pruned.
        low = round(low / scale) * scale
    levels = np.subtract(values, low, dtype=np.float64)
    levels /= scale
    return Quantization(dtype, scale, low), levels.round(out=levels).clip(0, steps).astype(dtype)


def cut(buffers: Iterable[memoryview], size: int) -> Iterator[bytes]:
    """The bytes of all buffers, in pieces of `size`; only the last may be smaller."""
    pieces, room = [], size
    for buffer in buffers:
        while buffer:
            piece, buffer = buffer[:room], buffer[room:]
            pieces.append(piece)
            room -= len(piece)
            if not room:
                yield b"".join(pieces)
                pieces, room = [], size
    if pieces:
        yield b"".join(pieces)
