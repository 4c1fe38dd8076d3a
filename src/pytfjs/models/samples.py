"""Made-up inputs, for timing a model or checking a conversion of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pytfjs.core.dtypes import DType, HostArray
from pytfjs.graph_model.signature import TensorInfo

# It can be halved five times, as networks for pictures need.
_FREE_SIZE = 96


def with_shapes(
    inputs: Sequence[Any], shapes: Mapping[str | int, Sequence[int | None]]
) -> list[TensorInfo]:
    """A model's `inputs`, with other shapes for some, given by name or by position."""
    names = [port.name for port in inputs]
    if unknown := shapes.keys() - {*names, *range(len(names))}:
        raise ValueError(
            f"there is a shape for input {unknown.pop()!r}, but the inputs are {names}"
        )
    shaped = []
    for position, port in enumerate(inputs):
        shape = shapes.get(port.name, shapes.get(position, port.shape))
        dtype: DType = port.dtype or "float32"
        shaped.append(TensorInfo(port.name, None if shape is None else tuple(shape), dtype))
    return shaped


def sample_inputs(inputs: Sequence[Any], batch_size: int = 1, seed: int = 0) -> list[HostArray]:
    """Random values for a model's `inputs`: floats from 0 to 1, pixels, or indices 0 and 1.

    >>> [x.shape for x in tf.models.sample_inputs([tf.input(shape=[3])], batch_size=2)]
    [(2, 3)]
    """
    random = np.random.default_rng(seed)

    def sample(port: Any) -> HostArray:
        sizes = enumerate(port.shape or ())
        shape = [(_FREE_SIZE if axis else batch_size) if n is None else n for axis, n in sizes]
        if port.dtype == "string":
            return np.full(shape, "some text to try", object)
        if port.dtype in ("int32", "bool"):
            return random.integers(256 if len(shape) == 4 else 2, size=shape).astype(port.dtype)
        return np.asarray(random.random(shape), port.dtype or "float32")

    return [sample(port) for port in inputs]
