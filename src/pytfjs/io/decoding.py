"""From the bytes of shards to arrays."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing

import numpy as np

from pytfjs.core.dtypes import NUMPY_DTYPES, HostArray
from pytfjs.core.errors import ModelError
from pytfjs.io.bounds import limits
from pytfjs.io.files import StoredFile
from pytfjs.io.manifest import STRING_LENGTH, Quantization, WeightSpec
from pytfjs.io.shards import ShardReader

# Quantised weights are expanded in pieces that stay in the cache, which also bounds the scratch.
PIECE = 1 << 15


def decode(
    specs: Sequence[WeightSpec], shards: Sequence[StoredFile], manifest: str
) -> Iterator[tuple[WeightSpec, HostArray]]:
    with closing(ShardReader(shards, manifest)) as reader:
        reader.require(sum(spec.stored_bytes for spec in specs))
        for spec in specs:
            values = np.empty(spec.shape, NUMPY_DTYPES[spec.dtype])
            try:
                _fill(values.reshape(-1), spec, reader, manifest)
            except FloatingPointError:
                raise ModelError(
                    f"{manifest}: the quantization of weight {spec.name!r} overflows {spec.dtype}"
                ) from None
            yield spec, values


def _fill(values: HostArray, spec: WeightSpec, reader: ShardReader, manifest: str) -> None:
    if spec.dtype == "string":
        total, subject = 0, f"{manifest}: the size of weight {spec.name!r} in bytes"
        for position in range(values.size):
            length = int.from_bytes(reader.read(STRING_LENGTH.itemsize), "little")
            total += length
            limits.check("weight_bytes", total, subject)
            values[position] = reader.read(length)
    elif spec.quantization:
        _dequantize(values, spec.quantization, reader)
    else:
        stored = values.view(np.uint8)
        reader.fill(stored.data)
        if spec.dtype == "bool":
            # Compiled code takes any byte but 0 and 1 for undefined.
            np.minimum(stored, 1, out=stored)


def _dequantize(values: HostArray, quantization: Quantization, reader: ShardReader) -> None:
    scratch = np.empty(min(values.size, PIECE), quantization.dtype)
    for start in range(0, values.size, PIECE):
        piece = values[start : start + PIECE]
        stored = scratch[: piece.size]
        reader.fill(stored.view(np.uint8).data)
        if quantization.dtype == "float16":
            piece[:] = stored
            continue
        # In float64, with halves rounded up, as JavaScript computes it.
        with np.errstate(over="raise", invalid="raise"):
            exact = stored.astype(np.float64)
            exact *= quantization.scale
            exact += quantization.min
            piece[:] = np.floor(exact + 0.5) if piece.dtype == np.int32 else exact
