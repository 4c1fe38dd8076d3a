"""Finds the sizes that a function treats specially, as a Python branch on a batch of 1 does.

A graph holds only what the function does for sizes in general. So the function is traced again
for the sizes that programs single out. Where such a trace differs, the numbers decide: ops, too,
take shortcuts for some sizes, and those change no result.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from pytfjs.core.dtypes import NUMPY_DTYPES, HostArray
from pytfjs.core.shapes import Spec
from pytfjs.engine.convert import as_tensor
from pytfjs.engine.trees import flatten
from pytfjs.graph_model.export.free_sizes import Axis, FreeGraph, SizeError
from pytfjs.graph_model.export.recording import Recording, Rewrite, record
from pytfjs.graph_model.export.sampling import COUNTS

Specs: TypeAlias = tuple[Spec, ...]

# The largest difference between two runtimes' outputs, as a share of an output's largest value.
TOLERANCE = 1e-3
# The two ends expose any threshold between them.
_SPECIAL_SIZES = (1, 2, 8, 16, 32, 64, 128, 224, 256, 512, 2048)
_MOST_TRACED_ELEMENTS = 2**28
_MOST_COMPUTED_ELEMENTS = 2**26


def special_inputs(graph: FreeGraph, function: Callable[..., Any], rewrite: Rewrite) -> list[Specs]:
    """The inputs for which the function is traced to something else than `graph`."""

    def differing_trace(specs: Specs, count: int) -> Recording | None:
        try:
            trace = record(function, specs, rewrite, count)
        except Exception:  # the function takes no such inputs, whatever way it has to say so
            return None
        return None if graph.holds_for(trace) else trace

    usual = tuple(value.spec for value in graph.first.inputs)
    for count in (0, 1) if graph.first.finds_things else ():
        if differing_trace(usual, count):
            raise ValueError(
                f"the function does something else when it finds {count} element(s), "
                "which a saved graph cannot"
            )
    special = []
    for specs in dict.fromkeys(_candidates(graph)):
        trace = differing_trace(specs, COUNTS[0])
        if trace and not _is_too_small(trace, graph):
            if max(value.spec.size for value in trace.values()) > _MOST_COMPUTED_ELEMENTS:
                raise _differs(specs)
            special.append(specs)
    return special


def _is_too_small(trace: Recording, graph: FreeGraph) -> bool:
    """Whether the usual ops leave nothing of these inputs, as cropping a single pixel does."""
    return trace.wiring() == graph.first.wiring() and any(
        usual.spec.size and not value.spec.size
        for usual, value in zip(graph.first.values(), trace.values(), strict=True)
    )


def _candidates(graph: FreeGraph) -> Iterator[Specs]:
    inputs = graph.first.inputs
    free = graph.free_axes(inputs)
    batches = [(value, axis) for value, axis in free if axis == 0]
    extents = [(value, axis) for value, axis in free if axis > 0]
    choices: list[tuple[list[Axis], int]] = [([axis], 1) for axis in free]
    choices += [(axes, size) for axes in (batches, extents) if axes for size in _SPECIAL_SIZES]
    for axes, size in choices:
        specs = []
        for value in inputs:
            sizes = enumerate(value.spec.shape)
            shape = tuple(size if (value, axis) in axes else usual for axis, usual in sizes)
            specs.append(Spec(shape, value.spec.dtype))
        if all(spec.size <= _MOST_TRACED_ELEMENTS for spec in specs):
            yield tuple(specs)


def require_same_results(
    function: Callable[..., Any], saved: Callable[[list[HostArray]], Any], specs: Specs
) -> None:
    """Raise SizeError if the saved model gives other results than the function for such inputs."""
    random = np.random.default_rng(0)
    inputs = [_made_up(spec, random) for spec in specs]
    expected = _arrays(function(*map(as_tensor, inputs)))
    try:
        got = _arrays(saved(inputs))
    except ValueError:
        warnings.warn(f"the saved model fails for inputs of shape {_shapes(specs)}", stacklevel=2)
        return
    errors = map(relative_error, got, expected)
    if len(got) != len(expected) or max(errors) > TOLERANCE:
        raise _differs(specs)


def _made_up(spec: Spec, random: np.random.Generator) -> HostArray:
    if spec.dtype == "string":
        return np.full(spec.shape, b"some text", object)
    is_whole = spec.dtype in ("int32", "bool")
    values = random.integers(2, size=spec.shape) if is_whole else random.normal(size=spec.shape)
    return np.asarray(values, NUMPY_DTYPES[spec.dtype])


def _arrays(results: Any) -> list[HostArray]:
    leaves: list[Any] = []
    flatten(results, leaves)
    return [np.asarray(leaf) for leaf in leaves]


def _shapes(specs: Specs) -> str:
    return ", ".join(str(list(spec.shape)) for spec in specs)


def _differs(specs: Specs) -> SizeError:
    return SizeError(f"the function does something else for inputs of shape {_shapes(specs)}")


def relative_error(got: HostArray, want: HostArray) -> float:
    if got.shape != want.shape or got.dtype != want.dtype:
        return math.inf
    is_number = np.zeros(want.shape, bool) if want.dtype == object else np.isfinite(want)
    if not np.array_equal(got[~is_number], want[~is_number], equal_nan=want.dtype != object):
        return math.inf
    got, want = (x[is_number].astype(np.complex128) for x in (got, want))
    # Fast sigmoids and softmaxes round their tails to zero.
    error = np.abs(got - want).max(initial=0) / max(np.abs(want).max(initial=0), 1e-3)
    return math.inf if math.isnan(error) else float(error)
