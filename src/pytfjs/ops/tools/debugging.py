"""Debug mode, which stops at the kernel that makes a NaN."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from pytfjs.core.graph import Subgraph
from pytfjs.core.registry import Attrs, Kernel
from pytfjs.engine.state import eagerly, per_thread, selection
from pytfjs.engine.tensor import Tensor
from pytfjs.engine.tracer import replay_graph

if TYPE_CHECKING:
    from pytfjs.engine.state import Execute

__all__ = ["enable_debug_mode", "enable_prod_mode"]


def enable_debug_mode() -> None:
    """Raise FloatingPointError, with its name, when a kernel makes a NaN from inputs without one.

    It holds for this thread and those started later. Compiled functions and models run op by op
    meanwhile, so the traceback leads to the line.

    >>> tf.enable_debug_mode()
    >>> tf.log([1, -1])
    Traceback (most recent call last):
    FloatingPointError: Log made a NaN at [1], from float32[2] in [-1, 1]
    >>> tf.enable_prod_mode()
    """
    _set_checks(True)


def enable_prod_mode() -> None:
    """Leave debug mode. Arguments and indices are checked in either.

    >>> tf.enable_prod_mode()
    """
    _set_checks(False)


def _set_checks(is_on: bool) -> None:
    state = per_thread.state
    selection.observers = (_check,) if is_on else ()
    others = (observer for observer in state.observers if observer is not _check)
    state.update(observers=(*others, *selection.observers))


def _has_nan(tensor: Tensor) -> bool:
    return tensor.dtype in ("float32", "complex64") and bool(np.isnan(np.asarray(tensor)).any())


def _described(tensor: Tensor) -> str:
    if tensor.dtype != "float32" or not tensor.size:
        return str(tensor.spec)
    values = np.asarray(tensor)
    return f"{tensor.spec} in [{values.min():g}, {values.max():g}]"


def _check(
    execute: Execute, kernel: Kernel, inputs: Sequence[Tensor], attrs: Attrs
) -> list[Tensor]:
    outputs = execute(kernel, inputs, attrs)
    spoiled = next(filter(_has_nan, outputs), None)
    is_asked_for = any(isinstance(value, float) and math.isnan(value) for value in attrs.values())
    if spoiled is None or is_asked_for or any(map(_has_nan, inputs)):
        return outputs
    if kernel.name == "Scan":
        with eagerly():
            _step_through(inputs, **attrs)
    place = np.argwhere(np.isnan(np.asarray(spoiled)))[0].tolist()
    sources = " and ".join(map(_described, inputs)) or str(dict(attrs))
    raise FloatingPointError(f"{kernel.name} made a NaN at {place}, from {sources}")


def _step_through(
    tensors: Sequence[Tensor],
    body: Subgraph,
    carries: int,
    sequences: int,
    steps: int,
    reverse: bool,
) -> None:
    """Run a loop again, op by op, so that the check meets the op within it."""
    states, sliced = tensors[:carries], tensors[carries : carries + sequences]
    for step in range(steps)[:: -1 if reverse else 1]:
        rows = [sequence[step] for sequence in sliced]
        try:
            results = replay_graph(body.graph, [*states, *rows, *tensors[carries + sequences :]])
        except FloatingPointError as error:
            raise FloatingPointError(f"{error}, in step {step} of a scan") from None
        states = results[:carries]
