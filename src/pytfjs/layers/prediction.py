"""A model's compiled forward pass: checking its inputs, and cutting long ones into batches."""

from __future__ import annotations

import math
import sys
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

import pytfjs as tf
from pytfjs.core.cache import BoundedCache
from pytfjs.engine.convert import as_tensor
from pytfjs.engine.jit import jit_method
from pytfjs.engine.state import backend, per_thread
from pytfjs.engine.tensor import Tensor, from_host
from pytfjs.layers.symbolic import SymbolicTensor, alone_or_list, leaves_of, shapes_agree

if TYPE_CHECKING:
    from pytfjs.layers.model import LayersModel

# A batch's usual rows, and the size of its widest tensor up to which it takes more: the host wants
# its caches to hold that, and a device wants few launches.
_HOST_BATCH, _DEVICE_BATCH = (32, 2**18), (64, 2**24)
_MAX_ELEMENTS_PER_BATCH = 2**27


class Predictor:
    def __init__(self, model: LayersModel) -> None:
        self._model = cast("LayersModel", weakref.proxy(model))
        self._inputs = model.inputs
        self.compiled: Callable[..., Any] = jit_method(self._forward)
        self._usual_rows: BoundedCache[Any, int] = BoundedCache(64)
        # The models that `execute` has cut out of this one, by the names of their outputs.
        self.parts: BoundedCache[tuple[str, ...], LayersModel] = BoundedCache(8)

    def _forward(self, *inputs: Tensor) -> Any:
        checked = checked_inputs(inputs, self._inputs)
        self._model.watch_layers()
        try:
            return self._model.apply(checked, training=False)
        except ValueError as error:
            pairs = zip(self._inputs, inputs, strict=True)
            given = ", ".join(f"input {s.name!r} of shape {list(x.shape)}" for s, x in pairs)
            raise ValueError(f"the model cannot run on {given}: {error}") from error

    def in_batches(self, given: Sequence[Any], batch_size: int | None) -> Any:
        inputs = [x if isinstance(x, np.ndarray) else as_tensor(x) for x in given]
        key = (backend(), *[x.shape[1:] for x in inputs])
        rows = batch_size or self._usual_rows.get(key)
        if rows is None:
            rows = self._usual_rows.remember(key, self._rows_for(inputs))
        count = inputs[0].shape[0] if inputs[0].shape else 0
        # A gradient or a trace must see the whole computation.
        if count <= rows or per_thread.state.tapes or per_thread.state.tracer:
            return self.compiled(*inputs)
        checked_inputs(inputs, self._inputs)
        on_host = backend().data_type is np.ndarray
        whole = [np.asarray(x) for x in inputs] if on_host else inputs
        batches = [
            list(leaves_of(self.compiled(*[x[start : start + rows] for x in whole])))
            for start in range(0, count, rows)
        ]
        parts = zip(*batches, strict=True)
        return alone_or_list(
            [from_host(np.concatenate(y)) if on_host else tf.concat(y) for y in parts]
        )

    def _rows_for(self, inputs: Sequence[Any]) -> int:
        checked_inputs(inputs, self._inputs)
        if self._inputs[0].rank and (stated := self._inputs[0].shape[0]):
            return stated
        # Each row has a state of its own, which the next batch would take over.
        if any(getattr(layer, "stateful", False) for layer in self._model.layers_within()):
            return sys.maxsize
        # A free size is taken to stay what it is in the input.
        free = max(
            math.prod(x.shape[1:]) // max(wanted.known_size, 1)
            for x, wanted in zip(inputs, self._inputs, strict=True)
        )
        sizes = (y.known_size * (free if None in y.shape[1:] else 1) for y in _tensors(self._model))
        widest = max(1, *sizes)
        if not backend().gains_from_batches(widest, self._model.count_params()):
            return 1
        usual, filling = _HOST_BATCH if backend().data_type is np.ndarray else _DEVICE_BATCH
        rows = min(max(usual, filling // widest), max(_MAX_ELEMENTS_PER_BATCH // widest, 1))
        return 1 << (rows.bit_length() - 1)


def _tensors(model: LayersModel) -> list[SymbolicTensor]:
    models: list[Any] = [model, *(layer for layer in model.layers_within() if layer.is_model)]
    nodes = (node for inner in models if inner.built for node in inner.network.nodes)
    return [*model.inputs, *(y for node in nodes for y in node.outputs)]


def counted(given: Sequence[Any], wanted: Sequence[SymbolicTensor]) -> Sequence[Any]:
    if len(given) != len(wanted):
        names = [x.name for x in wanted]
        raise ValueError(f"the model's inputs are {names}, got {len(given)} of them")
    return given


def checked_inputs(given: Sequence[Any], inputs: Sequence[SymbolicTensor]) -> list[Any]:
    """The inputs in the shapes that the model wants. As in TF.js, `[n]` serves for `[n, 1]`."""
    checked = []
    for x, wanted in zip(counted(given, inputs), inputs, strict=True):
        if len(x.shape) == 1 and wanted.shape[1:] == (1,):
            x = x[:, None]
        if len(x.shape) != wanted.rank or not shapes_agree(x.shape[1:], wanted.shape[1:]):
            problem = f"needs shape {list(wanted.shape)}, got {list(x.shape)}"
            if shapes_agree(x.shape, wanted.shape[1:]):
                problem += " (the first axis is the batch: pass x[None] for one item)"
            raise ValueError(f"input {wanted.name!r} {problem}")
        if x.shape[:1] != given[0].shape[:1]:
            shapes = f"{list(x.shape)}, beside {list(given[0].shape)}"
            raise ValueError(f"input {wanted.name!r} has another number of rows: {shapes}")
        checked.append(x)
    return checked
